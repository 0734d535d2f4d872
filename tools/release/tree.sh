# shellcheck shell=bash
# Sourced after setup.sh: lays out the installation that every form of release is made from.
# shellcheck source=tools/toolchain/relocate.sh
source "$CHECKOUT/tools/toolchain/relocate.sh"
# shellcheck source=tools/libraries/private_copies.sh
source "$CHECKOUT/tools/libraries/private_copies.sh"

# The programs use libkeygrove's private copies too, so that the archive has each library once. What
# they alone need gets a folder of its own, where no other program's search path leads.
# shellcheck disable=SC2016 # The dynamic loader expands $ORIGIN.
install_programs() {
  local file name own=$1/lib/keygrove/programs work=$2/programs
  relocate "$work" "$OUTPUTS"/bin/tools/programs/keygrove{,-signing}
  # From the originals, since strip can break what patchelf has changed.
  for file in "$work"/bin/*; do
    "${TOOL}strip" -o "$file" "$OUTPUTS/bin/tools/programs/${file##*/}"
  done
  find_private "$OUTPUTS/bin/client/c/libkeygrove.so.1" "$OUTPUTS/bin/client/provider/keygrove.so" "$work/renamed"
  for file in "$work"/lib/*; do
    name=${file##*/}
    if [[ " ${private[*]} libgcc_s.so.1 " == *" $name "* ]]; then rm "$file"; fi
  done
  redirect "$work/renamed" '$ORIGIN:$ORIGIN/..' "$work"/lib/*
  redirect "$work/renamed" '$ORIGIN/../lib/keygrove:$ORIGIN/../lib/keygrove/programs' "$work"/bin/*
  install -D -t "$own" "$work"/lib/*
  install -D -t "$1/libexec" "$work"/bin/*
  install -D "$OUTPUTS/bin/tools/programs/launcher" "$1/bin/keygrove"
  "$TOOLS_PREFIX/bin/patchelf" --remove-rpath "$1/bin/keygrove"
  # Some file systems have no hard links.
  ln --force "$1"/{libexec/keygrove,bin/keygroved} 2>/dev/null || install "$1"/{libexec/keygrove,bin/keygroved}
}

# Prints the licences of the libraries that are copied, and of those that are compiled in.
print_notices() {
  local tools needed libraries
  tools=$(environment release)
  needed=$(needed_libraries "$OUTPUTS"/bin/{tools/programs/keygrove,client/{c/libkeygrove.so.1,provider/keygrove.so}})
  mapfile -t libraries <<<"$needed"
  "$tools/bin/python" -IB -X utf8 "$CHECKOUT/tools/release/notices.py" \
    --prefixes "$TOOLS_PREFIX" "$PKCS11_PREFIX" ${CUDA_PREFIX:+"$CUDA_PREFIX"} "$PREFIX" \
    --libraries "${libraries[@]/#/$PREFIX/lib/}" \
    --compiled-in cli11 nlohmann_json tomlplusplus p11-kit ${CUDA_PREFIX:+cuda-cudart-static}
}

# install_into DIR SCRATCH_DIR
install_into() {
  local program name share=$1/share
  build_for_all_cards
  use_emulator
  # Bazel leaves a cached library in its cache unless it is asked for by name.
  bazel build //tools/programs:all //tools/libraries //client/c:libkeygrove.so.1 //client/provider:keygrove.so
  mkdir -p "$1"
  tar --extract --touch --no-same-owner --force-local --directory "$1" \
    --file "$OUTPUTS/bin/tools/libraries/libraries.tar"
  install_programs "$1" "$2"
  mkdir -p "$share"/{keygrove,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
  cp -r "$CHECKOUT"/{CHANGELOG.md,LICENSE,README.md,deploy,docs,proto} "$share/keygrove/"
  print_notices >"$share/keygrove/NOTICES"
  for program in libexec/keygrove bin/keygroved; do
    name=${program#*/}
    "${ON_TARGET[@]}" "$1/$program" completions bash >"$share/bash-completion/completions/$name"
    "${ON_TARGET[@]}" "$1/$program" completions zsh >"$share/zsh/site-functions/_$name"
    "${ON_TARGET[@]}" "$1/$program" completions fish >"$share/fish/vendor_completions.d/$name.fish"
  done
}
