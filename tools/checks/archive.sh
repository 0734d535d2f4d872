#!/usr/bin/env bash
# The release archive and the wheel must each generate, sign, verify, serve and build the manual's C
# examples with neither the checkout nor the cache in reach.
# With --from-clone they are the CPU-only ones of this repository's HEAD: the archive is built from a
# clone, and pip builds the wheel from a git URL.
set -euo pipefail
# shellcheck source=tools/toolchain/setup.sh
source "$(dirname "$0")/../toolchain/setup.sh"
# shellcheck source=tools/toolchain/python.sh
source "$CHECKOUT/tools/toolchain/python.sh"
# shellcheck source=tools/checks/wheel.sh
source "$CHECKOUT/tools/checks/wheel.sh"

# example N: prints the manual's Nth C program.
example() {
  awk -v wanted="$1" '/^```/ {inside = $0 == "```c" && ++seen == wanted; next} inside' \
    keygrove/share/keygrove/docs/guide/libraries.md
}

# run_examples FOLDER: runs the two programs in it, and has the command check their work.
run_examples() (
  cd "$1"
  if ldd sign verify | grep -F "$CACHE"; then exit 1; fi
  ./sign
  ./verify example.pub firmware.sig firmware
  if ./verify example.pub firmware.sig malware; then exit 1; fi
  keygrove verify --pub example.pub --in <(printf firmware) --sig firmware.sig
)

# shellcheck disable=SC2046 # pkg-config prints several words.
use_libraries() {
  local strict=(-std=c99 -pedantic -Wall -Wextra -Werror)
  mkdir with-pkg-config with-cmake
  example 1 >sign.c
  example 2 >verify.c
  export PKG_CONFIG_PATH=$PWD/keygrove/lib/pkgconfig
  cc "${strict[@]}" sign.c $(pkg-config --cflags --libs keygrove) -o with-pkg-config/sign
  cc "${strict[@]}" verify.c $(pkg-config --cflags --libs keygrove-verify) -o with-pkg-config/verify
  run_examples with-pkg-config
  cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.13)
project(examples C)
find_package(Keygrove 0.1 REQUIRED)
add_executable(sign sign.c)
target_link_libraries(sign Keygrove::keygrove)
add_executable(verify verify.c)
target_link_libraries(verify Keygrove::verify)
END
  cmake -S . -B with-cmake -DCMAKE_PREFIX_PATH="$PWD/keygrove" >/dev/null
  cmake --build with-cmake >/dev/null
  run_examples with-cmake
  local provider=(-provider-path keygrove/lib/ossl-modules -provider keygrove -provider default)
  openssl req "${provider[@]}" -x509 -key keygrove:here/key-000000.key -subj /CN=Root -out root.pem
  openssl verify "${provider[@]}" -check_ss_sig -CAfile root.pem root.pem
}

use_installation() {
  export PATH=$PWD/keygrove/bin:/usr/bin:/bin
  if ldd keygrove/bin/keygrove{,d} keygrove/{libexec,lib/pkcs11}/* | grep -F "$CACHE"; then exit 1; fi
  if ldd keygrove/libexec/keygrove-signing | grep -E 'grpc|gomp|sqlite'; then exit 1; fi
  # Each must find itself through a link too.
  ln -s "$PWD/keygrove/bin/keygrove" command
  ./command --version
  ln -s "$PWD/keygrove/bin/keygroved" keygrove-server
  ./keygrove-server init config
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
  if command -v pkcs11-tool >/dev/null; then
    KEYGROVE_TOKEN_DIR=here pkcs11-tool --module keygrove/lib/pkcs11/keygrove.so -O | grep key-000000
  else
    echo "skipped listing the PKCS #11 token: this system has no pkcs11-tool"
  fi
  local tool
  for tool in cc pkg-config cmake make openssl; do
    if ! command -v $tool >/dev/null; then
      echo "skipped the C examples and the provider: this system has no $tool"
      return
    fi
  done
  use_libraries
}

# unaided FOLDER FUNCTION ARGUMENTS...: runs it in that folder, with the checkout and the cache hidden.
unaided() (
  cd "$1"
  shift
  export -f example run_examples use_libraries use_installation sign_from_python use_pipx_installation
  export CACHE CHECKOUT KEYGROVE_STATE_DIR=$PWD/account
  unset KEYGROVE_LIBRARY PYTHONPATH
  # shellcheck disable=SC2016 # The inner shell expands these.
  hide='mount -t tmpfs none "$CACHE" && mount -t tmpfs none "$CHECKOUT"'
  if unshare --map-root-user --mount bash -c "$hide" 2>/dev/null; then
    unshare --map-root-user --mount bash -euc "$hide; \"\$@\"" bash "$@"
  else
    echo "this machine cannot hide the cache, so only ldd shows that it is not used"
    bash -euc '"$@"' bash "$@"
  fi
)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
if [[ $* == --from-clone ]]; then
  export KEYGROVE_CONFIG=cpu
  git clone --quiet "file://$CHECKOUT" clone
  clone/tools/package keygrove.tar.gz
  rm -rf clone
else
  "$CHECKOUT/tools/package" keygrove.tar.gz keygrove.whl
fi
size=$(stat -c %s keygrove.tar.gz)
echo "the archive has $size bytes"
((size < 30 << 20))
mkdir archive
tar -xf keygrove.tar.gz -C archive
"$(environment check)/bin/python" "$CHECKOUT/tools/checks/links.py" archive/keygrove/share/keygrove
for package in libgrpc openssl libgomp cli11; do grep -q "^$package [0-9]" archive/keygrove/share/keygrove/NOTICES; done
grep -q 'Copyright.*Niels Lohmann' archive/keygrove/share/keygrove/NOTICES
unaided archive use_installation

# Not the toolchain's Python, which is hidden with the cache.
if ! python=$(python3 -c 'import ensurepip, sys; assert sys.version_info >= (3, 10); print(sys.executable)'); then
  echo "skipped the wheel and the archive's Python package: this system has no Python 3.10 with venv"
  exit
fi
unaided archive sign_from_python "PYTHONPATH=$PWD/archive/keygrove/lib/python3/site-packages" "$python"
if [[ $* == --from-clone ]]; then
  check_pip "$python" archive/keygrove "git+file://$CHECKOUT"
else
  wheel=$(echo "$PWD"/keygrove-*.whl)
  echo "the wheel has $(stat -c %s "$wheel") bytes"
  "$(python_environment)/bin/python" "$CHECKOUT/tools/checks/manylinux.py" "$wheel"
  check_pip "$python" archive/keygrove --no-index "$wheel"
  check_pipx "$python" "$wheel"
fi
