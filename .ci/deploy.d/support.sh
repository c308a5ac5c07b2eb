# Waiting, reporting, cleaning up, and the chain that every suite deploys.

# Far beyond anything that a loaded machine needs.
PATIENCE_SECONDS=240
VALIDATORS=(virginia oregon frankfurt tokyo)
NODES=("${VALIDATORS[@]}" gateway)

passed=0
# What the current suite has started. `release` ends exactly these.
processes=() containers=() networks=() images=() base_images=()

open_workspace() {
  work=$(mktemp -d)
  name="sotto-ci-$(od -An -N4 -tx4 /dev/urandom | tr -d ' ')"
  trap close_workspace EXIT
  trap 'exit 130' INT TERM HUP
  trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
  cd "$work"
  export SOTTO_HOME="$work/wallet" SOTTO_PASSWORD=test
  unset SOTTO_RPC
}

close_workspace() {
  local status=$? id
  set +e
  trap - ERR
  if [ "$status" != 0 ]; then
    for id in "${containers[@]}" $(compose_containers); do
      docker inspect --format '==> {{.Name}} {{.Config.Hostname}} <==' "$id" && docker logs --tail 20 "$id"
    done
    find "$work" -maxdepth 1 -name '*.log' -exec tail -v -n 20 {} +
  fi >&2
  release
  [ ${#base_images[@]} = 0 ] || docker rmi "${base_images[@]}" >/dev/null
  rm -rf "$work"
  exit "$status"
}

release() {
  local id
  for id in "${processes[@]}"; do
    { kill -KILL "$id" && wait "$id"; } 2>/dev/null || true
  done
  [ ${#containers[@]} = 0 ] || docker rm --force --volumes "${containers[@]}" >/dev/null
  release_compose
  [ ${#networks[@]} = 0 ] || docker network rm "${networks[@]}" >/dev/null
  [ ${#images[@]} = 0 ] || docker rmi "${images[@]}" >/dev/null
  processes=() containers=() networks=() images=()
}

sotto() { "$program" "$@"; }

pass() {
  passed=$((passed + 1))
  echo "ok (${SECONDS} s): $1"
}

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

# Shows a command's output only if it fails.
quietly() {
  "$@" >"$work/last.out" 2>&1 || fail "$* said: $(cat "$work/last.out")"
}

# refuses WORDS COMMAND..: the command must fail, and say the words.
refuses() {
  local said
  if said=$("${@:2}" 2>&1); then fail "${*:2} succeeded: $said"; fi
  [[ $said == *"$1"* ]] || fail "${*:2} said: $said"
}

same() { [ "$1" = "$2" ] || fail "expected '$2', and got '$1'"; }

# Bash ignores `set -e` in a condition, so a function given here joins its steps with &&.
eventually() {
  local deadline=$((SECONDS + PATIENCE_SECONDS))
  until "$@" >"$work/last.out" 2>&1; do
    [ "$SECONDS" -lt "$deadline" ] || fail "never true: $*: $(cat "$work/last.out")"
    sleep 0.5
  done
}

get() { curl --silent --show-error --fail --max-time 20 "$@"; }

new_network() {
  network=$(docker network create --internal "$name")
  networks+=("$network")
}

# Makes a container on `network`, which asks no outside name server, and sets `container`.
new_container() {
  container=$(docker create --network "$network" --dns 127.0.0.1 "$@" 2>"$work/docker.log")
  containers+=("$container")
}

# url_of CONTAINER [PORT]. It fails, and gives nothing, for a container without an address.
url_of() {
  local ip
  ip=$(docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$1") &&
    [[ $ip =~ ^[0-9.]+$ ]] && echo "http://$ip:${2:-7400}"
}

# Whether the nodes in these containers are ready and linked, and agree.
are_well() {
  local id urls=()
  for id in "$@"; do
    urls+=(--rpc "$(url_of "$id")") || return
  done
  sotto status "${urls[@]}"
}

# deploy TARGET BACKENDS [FLAG..] deals the shipped example into ./TARGET. Alice has money, tokyo
# has its own key, and blocks are small, so that keys are quick to deal.
deploy() {
  [ -d wallet ] || for key in alice bob; do quietly sotto wallet new "$key"; done
  local own_key
  own_key=$(sotto deploy keygen --out operator 2>keygen.log)
  sotto deploy example | sed -e "s/^name = \"sotto\"/name = \"$name\"/" \
    -e "s/^backends = .*/backends = $2/" -e 's/^\(max_block_envelopes =\).*/\1 16/' \
    -e "s/^# key = .*/$own_key/" -e 's/example\.org/test/' >topology.toml
  printf '[[accounts]]\naddress = "%s"\nbalance = "1000"\n' "$(sotto wallet address alice)" >>topology.toml
  # The strictest umask must not keep other users from the public files.
  (umask 077 && quietly sotto deploy "$1" --topology topology.toml --out "$1" "${@:3}")
  quietly sotto wallet pin "$(jq -r '.chains[0].chain_id' "$1/deployment.json")"
  paid=0
}

# Alice pays Bob one token through the node in a container, and waits for the receipt.
pay() {
  local rpc
  # A node that is behind would suggest a used nonce.
  eventually has_all_payments "$1"
  rpc=$(url_of "$1")
  quietly sotto wallet send --rpc "$rpc" --from alice --to bob --amount 1 \
    --timeout "$PATIENCE_SECONDS" --expires-in "$PATIENCE_SECONDS"
  paid=$((paid + 1))
}

# Whether the node in a container has executed every payment so far, each once.
has_all_payments() {
  local rpc
  rpc=$(url_of "$1") &&
    get "$rpc/v1/accounts/$(sotto wallet address bob)" | holds ".balance == \"$paid\""
}

# Unlike jq's own exit status, it fails when there is no input.
holds() { jq --null-input --exit-status "input | $1" "${@:2}"; }
