# shellcheck shell=bash
# Sourced after needed.sh: makes binaries use Keygrove's private copies of its libraries.
#
# libkeygrove is loaded into other people's processes, which have a libcrypto, a libstdc++ or an Abseil
# of their own. So what it needs is installed under other file names, and with a prefix on every
# symbol. The dynamic loader then cannot take one side's copy for the other's, whichever comes first.

private_name() { echo "libkeygrove-${1#lib}"; }

# find_private LIBKEYGROVE PROVIDER MAP: sets `private` to the libraries that get such a copy, and writes
# their symbols' old and new names to MAP. libgcc_s is not one, because glibc loads it by name.
find_private() {
  local name needed
  needed=$(needed_libraries "$1" "$2")
  mapfile -t private < <(grep -v libgcc_s <<<"$needed")
  for name in "${private[@]}"; do
    "${TOOL}nm" --dynamic --defined-only --without-symbol-versions "$PREFIX/lib/$name"
  done | awk '$2 != "A" {print $3, "kg_" $3}' | sort -u >"$3"
}

# redirect MAP RPATH FILE...: changes the files in place.
redirect() {
  local map=$1 rpath=$2 name replacements=()
  shift 2
  for name in "${private[@]}"; do replacements+=(--replace-needed "$name" "$(private_name "$name")"); done
  "$TOOLS_PREFIX/bin/patchelf" --rename-dynamic-symbols "$map" "$@"
  "$TOOLS_PREFIX/bin/patchelf" "${replacements[@]}" "$@"
  "$TOOLS_PREFIX/bin/patchelf" --force-rpath --set-rpath "$rpath" "$@"
}
