# shellcheck shell=bash
# Sourced after setup.sh: the system's own packages, for what conda-forge lacks.

# debian_package NAME [DEPENDENCY]: prints the folder in the cache into which it has unpacked the
# package, and that dependency if the package has it. This takes no root and starts no service.
# Without apt the folder is not there.
debian_package() {
  local folder=$CACHE/env/$1
  if [[ ! -e $folder/.complete ]] && command -v apt-get >/dev/null; then
    mkdir -p "$folder"
    (
      flock 9
      [[ -e $folder/.complete ]] && exit
      echo "keygrove: unpacking $1 into $folder (once)"
      mkdir -p "$folder/apt/lists/partial" && cd "$folder/apt" || exit
      local apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
      "${apt[@]}" update && "${apt[@]}" download "$1" || exit
      if [[ -n ${2:-} ]] && dpkg-deb --field "$1"_*.deb Depends | grep -qw "$2"; then
        "${apt[@]}" download "$2" || exit
      fi
      for package in *.deb; do dpkg-deb --extract "$package" "$folder" || exit; done
      rm -rf "$folder/apt" && touch "$folder/.complete"
    ) >&2 9>"$folder/.lock" || echo "keygrove: apt could not get $1" >&2
  fi
  echo "$folder"
}
