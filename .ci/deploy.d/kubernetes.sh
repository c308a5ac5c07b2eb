# The manifests, on a real control plane on loopback. It has no kubelet, so Docker then runs the
# pods from what the API server holds.

kubectl() { "$tools/bin/kubectl" --kubeconfig "$work/kubeconfig" --cache-dir "$work/kubectl" "$@"; }

test_kubernetes() {
  deploy kubernetes '["btx", "plaintext"]' --image "$name-pod"
  start_control_plane
  apply_manifests
  check_scheduling
  check_pods
}

start_daemon() {
  "$tools/bin/$1" "${@:2}" >"$work/$1.log" 2>&1 &
  processes+=($!)
}

start_control_plane() {
  # A loopback address of its own keeps the ports apart from any other run's.
  local ip="127.$((RANDOM % 250 + 1)).$((RANDOM % 250 + 1)).$((RANDOM % 250 + 1))" token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  quietly openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext "subjectAltName=IP:$ip" \
    -keyout tls.key -out tls.crt
  start_daemon etcd --data-dir etcd --unsafe-no-fsync \
    --listen-client-urls "http://$ip:2379" --advertise-client-urls "http://$ip:2379" \
    --listen-peer-urls "http://$ip:2380" --initial-advertise-peer-urls "http://$ip:2380" \
    --initial-cluster "default=http://$ip:2380"
  eventually get "http://$ip:2379/health"
  start_daemon kube-apiserver --etcd-servers "http://$ip:2379" --bind-address "$ip" \
    --advertise-address "$ip" --endpoint-reconciler-type none --token-auth-file tokens.csv \
    --tls-cert-file tls.crt --tls-private-key-file tls.key --service-account-issuer test \
    --service-account-key-file tls.key --service-account-signing-key-file tls.key \
    --service-cluster-ip-range 10.96.0.0/24 --disable-admission-plugins TaintNodesByCondition
  cat >kubeconfig <<YAML
{apiVersion: v1, kind: Config, current-context: test,
 clusters: [{name: test, cluster: {server: "https://$ip:6443", certificate-authority: tls.crt}}],
 users: [{name: test, user: {token: "$token"}}],
 contexts: [{name: test, context: {cluster: test, user: test, namespace: $name}}]}
YAML
  eventually kubectl get --raw /readyz
  local client=(--kubeconfig kubeconfig --secure-port 0 --leader-elect=false)
  start_daemon kube-controller-manager "${client[@]}" \
    --controllers statefulset,serviceaccount,persistentvolume-binder
  start_daemon kube-scheduler "${client[@]}"
}

apply_manifests() {
  local region volume strict=(--validate=strict --warnings-as-errors)
  for region in us-east-1 us-west-2 eu-central-1 ap-northeast-1 elsewhere; do
    echo "{apiVersion: v1, kind: Node, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 10}},
      metadata: {name: $region, labels: {topology.kubernetes.io/region: $region}}}"
  done | sed 's/^{/---\n{/' >cluster.yaml
  for volume in {1..10}; do
    echo "---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: v$volume},
  spec: {capacity: {storage: 50Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /unused}}}"
  done >>cluster.yaml
  quietly kubectl create -f cluster.yaml

  quietly kubectl apply --server-side "${strict[@]}" -f kubernetes/namespace.yaml
  eventually kubectl get serviceaccount default
  quietly kubectl create secret generic tokyo.signing --from-file=operator/signing.key
  quietly kubectl create "${strict[@]}" -f kubernetes/secrets -f kubernetes/first-start.yaml
  quietly kubectl apply --server-side "${strict[@]}" -f kubernetes/manifests
  refuses immutable kubectl patch secret oregon-btx --patch '{"data": {"share.key": "AAAA"}}'
  pass "the API server accepts every manifest, and lets no key be replaced"
}

are_scheduled() {
  kubectl get pods --output json >pods.json &&
    holds '[.items[].spec.nodeName | strings] | length == 10' <pods.json
}

check_scheduling() {
  eventually are_scheduled
  quietly holds '[.items[] | select(.metadata.labels["sotto/chain"] == "btx") | .spec.nodeName] ==
    ["eu-central-1", "us-east-1", "us-west-2", "ap-northeast-1", "us-east-1"]' <pods.json
  kubectl get poddisruptionbudget btx --output json >budget.json
  quietly holds '.spec | .minAvailable == 3 and (.selector.matchLabels as $wanted |
    [$pods[0].items[] | select(.metadata.labels | contains($wanted))] | length == 4)' \
    --slurpfile pods pods.json <budget.json
  pass "pods pass the restricted policy, get volumes, and are scheduled in their regions"
}

# Writes the files of a Secret or a ConfigMap into a folder.
project() {
  local file text
  kubectl get "$1" --output json | jq -r 'if .kind == "Secret" then .data else
    .binaryData // (.data | map_values(@base64)) end | to_entries[] | "\(.key) \(.value)"' |
    while read -r file text; do base64 --decode <<<"$text" >"$2/$file"; done
}

# Does a kubelet's work for one pod, and sets `container`.
create_pod() {
  local folder="$work/pods/$1" source flags
  jq ".items[] | select(.metadata.name == \"$1-0\") | .spec" pods.json >spec.json
  mkdir -p "$folder"/{home,files,first-start}
  for source in $(jq -r '.volumes[].projected.sources[]? | to_entries[] | "\(.key)/\(.value.name)"' spec.json); do
    project "$source" "$folder/files"
  done
  [ -n "${without_first_start-}" ] || project configmap/first-start "$folder/first-start"
  chgrp -R "$(jq .securityContext.fsGroup spec.json)" "$folder"
  chmod 770 "$folder/home"
  chmod "$(printf %o "$(jq '.volumes[].projected.defaultMode | numbers' spec.json)")" "$folder"/files/*
  mapfile -t flags < <(jq -r --arg folder "$folder" '
    (.securityContext | "--user=\(.runAsUser):\(.runAsGroup)"), (.containers[0] |
    (.volumeMounts[] | "--volume=\($folder)/\(.name):\(.mountPath)\(if .readOnly then ":ro" else "" end)"),
    "--entrypoint=\(.command[0])", .image, .command[1:][])' spec.json)
  new_container --network-alias "$1.$name.svc" --read-only --cap-drop ALL "${@:2}" "${flags[@]}"
}

check_pods() {
  local node path rpc
  local -A pod
  quietly docker build --tag "$name-pod" --build-arg "BASE_IMAGE=$name-base" --force-rm kubernetes/image
  images+=("$name-pod")
  same "$(find kubernetes/image -name '*.key')" ""
  new_network
  for node in "${NODES[@]}"; do
    create_pod "$node-btx"
    pod[$node]=$container
    docker start "$container" >/dev/null
  done
  eventually are_well "${pod[@]}"
  pay "${pod[gateway]}"
  rpc=$(url_of "${pod[tokyo]}")
  for path in $(jq -r '.containers[0] | .startupProbe, .livenessProbe, .readinessProbe | .httpGet.path' spec.json); do
    eventually get "$rpc$path"
  done
  docker restart "${pod[tokyo]}" >/dev/null
  eventually has_all_payments "${pod[tokyo]}"
  pass "the image, Secrets and ConfigMaps make a chain that executes a transfer"

  docker stop "${pod[oregon]}" >/dev/null
  rm -r pods/oregon-btx
  without_first_start=1 create_pod oregon-btx
  refuses "journal is missing" timeout "$PATIENCE_SECONDS" docker start --attach "$container"
  without_first_start=1 create_pod oregon-btx --env SOTTO_FOLLOW=1
  docker start "$container" >/dev/null
  eventually has_all_payments "$container"
  pass "a validator that lost its volume refuses to sign, and catches up as a follower"
}
