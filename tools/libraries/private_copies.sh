# shellcheck shell=bash
# Sourced with PREFIX set: makes binaries use Keygrove's private copies of its libraries.
#
# libkeygrove is loaded into other people's processes, which have a libcrypto, a libstdc++ or an Abseil
# of their own. So what it needs is installed under other file names, and with a prefix on every
# symbol. The dynamic loader then cannot take one side's copy for the other's, whichever comes first.

private_name() { echo "libkeygrove-${1#lib}"; }

# find_private LIBKEYGROVE PROVIDER MAP: sets `private` to the libraries that get such a copy, and writes
# their symbols' old and new names to MAP. libgcc_s is not one, because glibc loads it by name.
find_private() {
  local name
  mapfile -t private < <(ldd "$1" "$2" | grep -F " => $PREFIX/" | awk '!/libgcc_s/ {print $1}' | sort -u)
  for name in "${private[@]}"; do
    "$PREFIX/bin/x86_64-conda-linux-gnu-nm" --dynamic --defined-only --without-symbol-versions "$PREFIX/lib/$name"
  done | awk '$2 != "A" {print $3, "kg_" $3}' | sort -u >"$3"
}

# redirect MAP RPATH FILE...: changes the files in place.
redirect() {
  local map=$1 rpath=$2 name replacements=()
  shift 2
  for name in "${private[@]}"; do replacements+=(--replace-needed "$name" "$(private_name "$name")"); done
  "$PREFIX/bin/patchelf" --rename-dynamic-symbols "$map" "$@"
  "$PREFIX/bin/patchelf" "${replacements[@]}" "$@"
  "$PREFIX/bin/patchelf" --force-rpath --set-rpath "$rpath" "$@"
}
