# shellcheck shell=bash
# Sourced after setup.sh: copies built programs out of the cache with the libraries they need.
# shellcheck source=tools/libraries/needed.sh
source "$CHECKOUT/tools/libraries/needed.sh"

# relocate DIR PROGRAM...: fills DIR/bin and DIR/lib. Only glibc is left to the system.
relocate() {
  local target=$1 program library needed
  shift
  mkdir -p "$target/bin" "$target/lib"
  for program in "$@"; do
    install -m 755 "$program" "$target/bin/"
    # shellcheck disable=SC2016 # The dynamic loader expands $ORIGIN.
    "$TOOLS_PREFIX/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib' "$target/bin/$(basename "$program")"
  done
  needed=$(needed_libraries "$@")
  for library in $needed; do
    "${TOOL}strip" --strip-unneeded -o "$target/lib/$library" "$PREFIX/lib/$library"
  done
}
