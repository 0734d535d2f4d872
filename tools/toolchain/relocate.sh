# shellcheck shell=bash
# Sourced after setup.sh: copies built programs out of the cache with the libraries they need.

# relocate DIR PROGRAM...: fills DIR/bin and DIR/lib. Only glibc is left to the system.
relocate() {
  local target=$1 program library
  shift
  mkdir -p "$target/bin" "$target/lib"
  for program in "$@"; do
    install -m 755 "$program" "$target/bin/"
    # shellcheck disable=SC2016 # The dynamic loader expands $ORIGIN.
    "$PREFIX/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib' "$target/bin/$(basename "$program")"
  done
  ldd "$@" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | grep -F "$CACHE/env/" | xargs -d '\n' realpath -s | sort -u |
    while read -r library; do
      "$PREFIX/bin/x86_64-conda-linux-gnu-strip" --strip-unneeded -o "$target/lib/$(basename "$library")" "$library"
    done
}
