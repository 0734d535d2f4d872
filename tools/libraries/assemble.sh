#!/usr/bin/env bash
# Makes the archive of include/ and lib/ from what Bazel has built. BUILD has the arguments.
# shellcheck disable=SC2016 # The dynamic loader expands $ORIGIN.
set -euo pipefail
output=$1 PREFIX=$2 TOOLS_PREFIX=$3 TOOL=$4 library=$5 provider=$6 pkcs11=$7 kernels=$8 constructor=$9
shift 9
archives=("$@")
here=$(dirname "$0")
# shellcheck source=tools/libraries/needed.sh
source "$here/needed.sh"
# shellcheck source=tools/libraries/private_copies.sh
source "$here/private_copies.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
lib=$work/tree/lib
version=$(sed -n 's/^#define KEYGROVE_VERSION "\(.*\)"/\1/p' client/c/keygrove.h)

copy_stripped() {
  "${TOOL}strip" --strip-unneeded -o "$2" "$1"
  chmod 755 "$2"
}

install_shared() {
  local name
  for name in "${private[@]}"; do
    copy_stripped "$PREFIX/lib/$name" "$lib/keygrove/$(private_name "$name")"
  done
  copy_stripped "$kernels" "$lib/keygrove/libkeygrove-kernels.so"
  redirect "$work/renamed" '$ORIGIN' "$lib"/keygrove/*
  for name in "$lib"/keygrove/*; do "$TOOLS_PREFIX/bin/patchelf" --set-soname "${name##*/}" "$name"; done
  copy_stripped "$PREFIX/lib/libgcc_s.so.1" "$lib/keygrove/libgcc_s.so.1"
  copy_stripped "$library" "$lib/libkeygrove.so.1"
  redirect "$work/renamed" '$ORIGIN/keygrove' "$lib/libkeygrove.so.1"
  ln -s libkeygrove.so.1 "$lib/libkeygrove.so"
  copy_stripped "$provider" "$lib/ossl-modules/keygrove.so"
  copy_stripped "$pkcs11" "$lib/pkcs11/keygrove.so"
  redirect "$work/renamed" '$ORIGIN/..:$ORIGIN/../keygrove' "$lib"/{ossl-modules,pkcs11}/keygrove.so
}

# One object, in which only keygrove.h's names are global, and a linker script that names what it needs.
install_static() {
  local object=$work/keygrove-verify.o name roots=()
  for name in $("${TOOL}nm" --defined-only --just-symbols "${archives[@]}" | grep '^keygrove_'); do
    roots+=("--undefined=$name")
  done
  "${TOOL}ld" --relocatable --force-group-allocation --gc-sections "${roots[@]}" -o "$object" \
    --whole-archive "$constructor" --no-whole-archive \
    --start-group "${archives[@]}" "$("${TOOL}gcc" -print-libgcc-file-name)" --end-group
  # objcopy makes a C++ inline variable local only after it has been made weak.
  "${TOOL}nm" "$object" | awk '$2 == "u" {print $3}' >"$work/unique"
  "${TOOL}objcopy" --weaken-symbols="$work/unique" "$object"
  "${TOOL}objcopy" --wildcard --keep-global-symbol='keygrove_*' "$object"
  "${TOOL}objcopy" --redefine-syms="$work/renamed" --strip-unneeded "$object"
  "${TOOL}ar" rcsD "$lib/libkeygrove-verify.a" "$object"
  for name in "${private[@]}"; do
    echo "INPUT(AS_NEEDED($(private_name "$name")))"
  done >"$lib/keygrove/libkeygrove-runtime.so"
  echo "INPUT(libgcc_s.so.1 AS_NEEDED(-lpthread))" >>"$lib/keygrove/libkeygrove-runtime.so"
}

install_for_builds() {
  local file
  install -m 644 client/c/keygrove.h "$work/tree/include/"
  for file in pkgconfig/keygrove{,-verify}.pc cmake/Keygrove/KeygroveConfig{,Version}.cmake; do
    sed "s/@VERSION@/$version/" "$here/$(basename "$file")" >"$lib/$file"
  done
}

umask 022
mkdir -p "$work/tree/include" "$lib"/{keygrove,ossl-modules,pkcs11,pkgconfig,cmake/Keygrove}
find_private "$library" "$provider" "$work/renamed"
install_shared
install_static
install_for_builds
tar --create --file "$output" --sort=name --owner=0 --group=0 --numeric-owner --mtime=2020-01-01 \
  --directory "$work/tree" include lib
