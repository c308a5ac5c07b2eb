# The Compose project, in real containers. Debian has no Grafana, so that service is not started.

is_project_up=
# The container of each node.
declare -A id_of

compose() { (cd "$work/compose" && /usr/bin/docker-compose -f compose.yaml -f isolated.yaml "$@"); }

compose_containers() { [ -z "$is_project_up" ] || compose ps --all --quiet; }

release_compose() {
  [ -z "$is_project_up" ] || compose down --volumes --timeout 0 >"$work/down.log" 2>&1
  is_project_up=
}

test_compose() {
  deploy compose '["btx"]'
  install -m 600 -o 10001 -g 10001 operator/signing.key compose/nodes/tokyo/btx
  check_published_ports
  start_project
  check_transfer
  check_queries
  check_partition
  check_rolling_restart
}

check_published_ports() {
  (cd compose && "$tools/bin/docker-compose" config --format json) >project.json
  quietly holds '.services as $services | $roster[0].chains[0].nodes | length == 5 and all(
    .rpc == ($services[.name + "-btx"].ports[0] | "http://\(.host_ip):\(.published)"))' \
    --slurpfile roster compose/deployment.json <project.json
  quietly holds '[.services[].ports[].host_ip] | unique == ["127.0.0.1"]' <project.json
  pass "a current Compose accepts the project, which publishes on loopback only"
}

start_project() {
  local node services=("${NODES[@]/%/-btx}" prometheus)
  {
    printf 'networks: {default: {internal: true}}\nservices:\n'
    printf '  %s: {dns: [127.0.0.1]}\n' "${services[@]}"
  } >compose/isolated.yaml
  export BASE_IMAGE="$name-base" PROMETHEUS_IMAGE="$name-prometheus"
  quietly compose build
  images+=("$name-node")
  is_project_up=1
  quietly compose up --detach "${services[@]}"
  for node in "${NODES[@]}"; do
    id_of[$node]=$(compose ps --quiet "$node-btx")
  done
  eventually are_well "${id_of[@]}"
}

is_healthy() { [ "$(docker inspect --format '{{.State.Health.Status}}' "$1")" = healthy ]; }

all_have_all_payments() {
  local id
  for id in "${id_of[@]}"; do eventually has_all_payments "$id"; done
  eventually are_well "${id_of[@]}"
}

check_transfer() {
  pay "${id_of[gateway]}"
  all_have_all_payments
  eventually is_healthy "${id_of[tokyo]}"
  same "$(docker exec "${id_of[tokyo]}" id -u)" 10001
  pass "a transfer through the follower executes on every container"
}

check_queries() {
  local prometheus query queries deadline=$((SECONDS + PATIENCE_SECONDS))
  prometheus=$(url_of "$(compose ps --quiet prometheus)" 9090)
  eventually get "$prometheus/-/ready"
  {
    jq -r '.panels[].targets[].expr | gsub("\\$chain"; "btx")' compose/monitoring/grafana/dashboards/sotto.json
    # The series that the rules record, and those that the alerts select from them.
    get "$prometheus/api/v1/rules" | jq -r '.data.groups[].rules[] |
      if .type == "recording" then .name else .query | gsub(" (>|<|==) [^a]+"; " ") end'
    echo 'sum(up{job="sotto"}) == 5'
  } >queries
  mapfile -t queries <queries
  [ ${#queries[@]} -ge 30 ] || fail "only ${#queries[@]} queries were found"
  for query in "${queries[@]}"; do
    until get --data-urlencode "query=$query" "$prometheus/api/v1/query" |
      holds 'any(.data.result[]; .value[1] != "NaN")' >/dev/null; do
      [ "$SECONDS" -lt "$deadline" ] || fail "no data for $query"
      # A rate needs traffic between two scrapes.
      pay "${id_of[virginia]}"
      sleep 1
    done
  done
  pass "Prometheus has data for all ${#queries[@]} queries of the dashboard and the alerts"
}

has_lost_a_peer() {
  local rpc
  rpc=$(url_of "$1") && get "$rpc/v1/status" | holds 'any(.peers[]; .connected | not)'
}

check_partition() {
  local cut=${id_of[oregon]} seen
  all_have_all_payments
  docker network disconnect "${name}_default" "$cut"
  pay "${id_of[virginia]}"
  pay "${id_of[tokyo]}"
  eventually has_lost_a_peer "${id_of[virginia]}"
  seen=$(docker exec "$cut" wget -qO- "http://127.0.0.1:7400/v1/accounts/$(sotto wallet address bob)")
  same "$(jq -r .balance <<<"$seen")" $((paid - 2))
  docker network connect --alias oregon-btx "${name}_default" "$cut"
  all_have_all_payments
  pass "a validator that is cut off misses transfers, then rejoins and catches up"
}

check_rolling_restart() {
  local node rpc height roots
  # With one validator down, the three that were restarted or cut off before must all vote.
  for node in "${VALIDATORS[@]}"; do
    docker stop --time "$PATIENCE_SECONDS" "${id_of[$node]}" >/dev/null 2>&1
    same "$(docker inspect --format '{{.State.ExitCode}}' "${id_of[$node]}")" 0
    pay "${id_of[gateway]}"
    # A new container, as after an upgrade.
    quietly compose up --detach --force-recreate "$node-btx"
    id_of[$node]=$(compose ps --quiet "$node-btx")
    eventually are_well "${id_of[@]}"
  done
  all_have_all_payments
  height=$(for node in "${NODES[@]}"; do
    rpc=$(url_of "${id_of[$node]}") && get "$rpc/v1/status"
  done | jq --slurp 'map(.executed_height) | min')
  roots=$(for node in "${NODES[@]}"; do
    rpc=$(url_of "${id_of[$node]}") && get "$rpc/v1/blocks/$height"
  done | jq --compact-output --slurp 'map(.state_root | strings) | [length, (unique | length)]')
  same "$roots" '[5,1]'
  pass "a rolling restart loses nothing"
}
