#!/bin/sh
# Moves this bundle's homes to /var/lib/sotto, and installs their units. It overwrites nothing.
set -eu
prefix='{prefix}'
chains='{chains}'
own_key='{own_key}'
bundle=$(dirname "$0")

fail() {{
  echo "error: $1" >&2
  exit 1
}}

[ "$(id -u)" = 0 ] || fail "run this as root"
[ -x /usr/local/bin/sotto ] || fail "/usr/local/bin/sotto is missing: see README.md"
for chain in $chains; do
  for path in "/var/lib/sotto/$prefix-$chain" "/etc/systemd/system/$prefix-$chain.service"; do
    [ ! -e "$path" ] || fail "$path exists, and is never overwritten"
  done
  [ -f "$bundle/$chain/config.toml" ] || fail "$bundle/$chain is missing: was it installed before?"
done
if [ -n "$own_key" ]; then
  [ $# = 1 ] && [ -f "$1" ] && [ "$(basename "$1")" = signing.key ] ||
    fail "give the path of the signing.key that 'sotto deploy keygen' made"
  found=$(/usr/local/bin/sotto deploy keygen --out "$(dirname "$1")" 2>&1) || fail "$found"
  case $found in
    *"$own_key"*) ;;
    *) fail "$1 is not the key that the topology names, $own_key" ;;
  esac
else
  [ $# = 0 ] || fail "this bundle takes no key of yours"
fi

id sotto >/dev/null 2>&1 || useradd --system --user-group --shell /usr/sbin/nologin sotto
umask 022
mkdir -p /var/lib/sotto
for chain in $chains; do
  home="/var/lib/sotto/$prefix-$chain"
  [ -z "$own_key" ] || cp -p "$1" "$bundle/$chain/signing.key"
  chmod -R go= "$bundle/$chain"
  mv "$bundle/$chain" "$home"
  chown -R sotto:sotto "$home"
  cp "$bundle/$prefix-$chain.service" /etc/systemd/system/
  echo "Installed $home"
done
