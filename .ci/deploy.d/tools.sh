# Installs the programs that the suites need, and makes base images from Debian's packages.

install_tools() {
  docker info >/dev/null || fail "Docker Engine is not running"
  tools="$HOME/.cache/sotto-deploy-tools"
  if [ ! -e "$tools/complete" ]; then
    rm -rf "$tools"
    quietly micromamba create --yes --prefix "$tools" --channel conda-forge \
      'kubernetes-server=1.34' 'kubernetes-client=1.34' etcd 'docker-compose>=2'
    touch "$tools/complete"
  fi

  quietly apt-get -o Acquire::Retries=3 update
  local pair missing=()
  for pair in curl jq openssl docker-compose systemd-analyze:systemd; do
    [ -x "/usr/bin/${pair%:*}" ] || missing+=("${pair#*:}")
  done
  [ ${#missing[@]} = 0 ] ||
    quietly env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${missing[@]}"

  # Unpacked and not installed, since installing Prometheus would start it.
  quietly apt-get -o Acquire::Retries=3 download libc6 libgcc-s1 busybox-static prometheus
  local package applet
  umask 022
  for package in libc6 libgcc-s1 busybox-static; do
    dpkg-deb --extract "$package"_*.deb base
  done
  dpkg-deb --extract prometheus_*.deb prometheus
  for applet in $(base/bin/busybox --list); do
    [ -e "base/bin/$applet" ] || ln -s busybox "base/bin/$applet"
  done
  rm -r base/usr/share base/usr/lib/*/gconv
  import_image "$name-base" base

  install -D prometheus/usr/bin/prometheus base/bin/prometheus
  install -d -o 65534 -g 65534 base/prometheus
  import_image "$name-prometheus" base --change 'USER 65534' --change 'ENTRYPOINT ["/bin/prometheus"]'
}

import_image() {
  tar --create --file image.tar --directory "$2" .
  quietly docker import "${@:3}" image.tar "$1"
  base_images+=("$1")
}

promtool() { "$work/prometheus/usr/bin/promtool" "$@"; }
