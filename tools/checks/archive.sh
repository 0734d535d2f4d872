#!/usr/bin/env bash
# The release archive must generate, sign, verify and serve with neither the checkout nor the cache in
# reach. With --from-clone it is the CPU-only one, built from a clone of this repository's HEAD.
set -euo pipefail
# shellcheck source=tools/toolchain/setup.sh
source "$(dirname "$0")/../toolchain/setup.sh"

use_installation() {
  export PATH=$PWD/keygrove/bin:/usr/bin:/bin
  if ldd keygrove/bin/* | grep -F "$CACHE"; then exit 1; fi
  keygroved init config
  keygroved add-caller alice --config config --out alice
  keygroved serve --config config --listen 127.0.0.1:0 2>log &
  trap 'kill %1' EXIT
  until grep -q '"listening"' log; do kill -0 %1 && sleep 0.1 || exit 1; done
  keygrove gen --params XMSS-SHA2_10_256 --out here
  keygrove gen --params XMSSMT-SHA2_20/2_256 --out there --identity alice \
    --server "$(grep -o '127.0.0.1:[0-9]*' log)"
  for keys in here there; do
    keygrove sign --key $keys/key-000000.key --in alice/ca.crt --out $keys/signature
    keygrove verify --pub $keys/key-000000.pub --in alice/ca.crt --sig $keys/signature
  done
  keygroved audit verify --config config
  bash -n keygrove/share/bash-completion/completions/keygrove
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
if [[ $* == --from-clone ]]; then
  git clone --quiet "file://$CHECKOUT" clone
  KEYGROVE_CONFIG=cpu clone/tools/package keygrove.tar.gz
  rm -rf clone
else
  "$CHECKOUT/tools/package" keygrove.tar.gz
fi
size=$(stat -c %s keygrove.tar.gz)
echo "the archive has $size bytes"
((size < 30 << 20))
tar -xf keygrove.tar.gz
"$(environment check)/bin/python" "$CHECKOUT/tools/checks/links.py" keygrove/share/keygrove

export -f use_installation
export CACHE CHECKOUT
# shellcheck disable=SC2016 # The inner shell expands these.
hide='mount -t tmpfs none "$CACHE" && mount -t tmpfs none "$CHECKOUT"'
if unshare --map-root-user --mount bash -c "$hide" 2>/dev/null; then
  unshare --map-root-user --mount bash -euc "$hide; use_installation"
else
  echo "this machine cannot hide the cache, so only ldd shows that it is not used"
  bash -euc use_installation
fi
