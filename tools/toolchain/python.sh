# shellcheck shell=bash
# Sourced after setup.sh: a virtual environment with the Python package and all that it needs.

# Prints the environment's folder. It holds the package as it is in this checkout.
python_environment() {
  local base folder stamp
  base=$(environment check) || exit 5
  folder=$OUTPUTS/python-$({ echo "$base" && cat "$CHECKOUT/tools/toolchain/python.txt"; } | digest)
  stamp=$(cd "$CHECKOUT" && find client/python proto -type f -not -name '*.pyc' -print0 | sort -z | xargs -0 cat | digest)
  mkdir -p "$OUTPUTS"
  (
    flock 9
    [[ $(cat "$folder/stamp" 2>/dev/null) == "$stamp" ]] && exit
    echo "keygrove: installing the Python package into $folder" >&2
    if [[ ! -e $folder/stamp ]]; then
      "$base/bin/python" -m venv "$folder" &&
        "$folder/bin/pip" install --quiet --requirement "$CHECKOUT/tools/toolchain/python.txt" || exit
    fi
    "$folder/bin/pip" install --quiet --no-deps --force-reinstall "$CHECKOUT/client/python" || exit
    echo "$stamp" >"$folder/stamp"
  ) >&2 9>"$OUTPUTS/python.lock" || die "could not install the Python packages from PyPI"
  echo "$folder"
}

# Puts the built programs, the Python package and Temporal on the PATH.
use_programs() {
  local python temporal
  "$CHECKOUT/keygrove" --version >/dev/null || exit
  python=$(python_environment) || exit 5
  temporal=$(environment temporal) || exit 5
  PATH=$OUTPUTS/programs:$python/bin:$temporal/bin:$PATH
}
