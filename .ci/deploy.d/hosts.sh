# The bundles, each installed on a container of its own. No systemd runs there: it checks the
# units, and the test runs their commands.

test_hosts() {
  local node unit command
  local -A host
  deploy hosts '["btx", "plaintext"]'
  mkdir -p machine/etc/systemd/system
  echo 'sotto:x:999:999::/:/bin/false' >machine/etc/passwd
  echo 'sotto:x:999:' >machine/etc/group
  new_network
  for node in "${NODES[@]}"; do
    new_container --network-alias "$node.test" --user 0 --volume "$program:/usr/local/bin/sotto:ro" \
      --volume "$work/hosts/nodes/$node:/bundle" --volume "$work/operator:/operator:ro" \
      "$name-base" sleep 3600
    host[$node]=$container
    docker cp machine/etc "$container:/"
    docker start "$container" >/dev/null
  done

  quietly sotto deploy keygen --out hosts/nodes/tokyo/other
  refuses "give the path" docker exec "${host[tokyo]}" /bundle/install.sh
  refuses "is not the key" docker exec "${host[tokyo]}" /bundle/install.sh /bundle/other/signing.key
  for node in "${NODES[@]}"; do
    quietly docker exec "${host[$node]}" /bundle/install.sh $([ "$node" != tokyo ] || echo /operator/signing.key)
    unit="/etc/systemd/system/$name-$node-btx.service"
    command=$(docker exec "${host[$node]}" sed -n 's/^ExecStart=//p' "$unit")
    docker exec --detach --user sotto "${host[$node]}" $command
  done
  refuses "never overwritten" docker exec "${host[oregon]}" /bundle/install.sh
  eventually are_well "${host[gateway]}"
  pay "${host[gateway]}"
  eventually docker exec "${host[tokyo]}" /usr/local/bin/sotto status --rpc 127.0.0.1:7400
  refuses "Connection refused" docker exec "${host[oregon]}" wget -qO- http://tokyo.test:7400/v1/health
  pass "installed bundles find each other by name, and keep validators' APIs private"

  # systemd insists that the program exists, and only warns of a misspelt setting.
  mkdir units
  for unit in hosts/nodes/*/*.service; do
    sed "s|^ExecStart=/usr/local/bin/sotto|ExecStart=/bin/true|" "$unit" >"units/${unit##*/}"
  done
  quietly systemd-analyze verify --man=no units/*
  if grep "$name" last.out; then fail "systemd has warnings about the units"; fi
  pass "systemd accepts every unit"
}
