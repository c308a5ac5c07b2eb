#!/bin/sh
# Usage: start.sh CHAIN NODE. Links a node's files into its volume, and runs it.
set -eu
home=/var/lib/sotto
ln -sf "/usr/share/sotto/$1"/* /etc/sotto/* "$home"

# Only a volume that has never held a node gets an empty journal.
if [ ! -e "$home/data" ] && [ -e "/etc/sotto-first-start/$2" ]; then
  mkdir -p "$home/data.new"
  cat "/etc/sotto-first-start/$2" >"$home/data.new/journal"
  sync "$home/data.new/journal"
  mv "$home/data.new" "$home/data"
fi
exec /usr/local/bin/sotto node --home "$home" ${SOTTO_FOLLOW:+--follow}
