# shellcheck shell=bash
# Sourced after setup.sh: Prometheus and promtool, for the tests of the metrics and the alert rules.

# Prints the folder that has them. conda-forge has no promtool, so they are the system's own packages,
# unpacked into the cache: that takes no root and starts no service. Without apt the folder is not
# there, and the tests use the PATH's or are skipped.
prometheus_folder() {
  local folder=$CACHE/env/prometheus
  if [[ ! -e $folder/.complete ]] && command -v apt-get >/dev/null; then
    mkdir -p "$folder"
    (
      flock 9
      [[ -e $folder/.complete ]] && exit
      echo "keygrove: unpacking Prometheus into $folder (once)"
      mkdir -p "$folder/apt/lists/partial" && cd "$folder/apt" || exit
      local apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
      "${apt[@]}" update && "${apt[@]}" download prometheus || exit
      # Later releases of Debian have it in a package of its own.
      dpkg-deb --field prometheus_*.deb Depends | grep -qw promtool && { "${apt[@]}" download promtool || exit; }
      for package in *.deb; do dpkg-deb --extract "$package" "$folder" || exit; done
      rm -rf "$folder/apt" && touch "$folder/.complete"
    ) >&2 9>"$folder/.lock" || echo "keygrove: apt could not get Prometheus" >&2
  fi
  echo "$folder/usr/bin"
}
