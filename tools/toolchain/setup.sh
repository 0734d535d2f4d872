# shellcheck shell=bash
# Sourced by ./keygrove and the scripts in tools/: installs the pinned toolchain
# into a cache outside the checkout, and runs Bazel on it.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
CACHE=$(realpath -m "${KEYGROVE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/keygrove}")

HOST_CPU=$(uname -m)

digest() { sha256sum | cut -c1-12; }

# Each checkout has its own outputs; they share the toolchain and Bazel's disk cache.
OUTPUTS=$CACHE/checkouts/$(digest <<<"$CHECKOUT")

die() {
  echo "keygrove: $*" >&2
  exit 5
}

# Prints the path of a conda tool. Without one on the PATH, PyPI's py-rattler
# (the conda project's installer library) brings micromamba.
conda_tool() {
  command -v micromamba || command -v mamba || command -v conda || {
    local home=$CACHE/bootstrap
    if [[ ! -x $home/env/bin/micromamba ]]; then
      local pip=(python3 -m pip)
      if ! "${pip[@]}" --version &>/dev/null; then
        python3 -m venv "$home/venv" >&2 ||
          die "the set-up needs one of micromamba, mamba, conda, or python3 with pip"
        pip=("$home/venv/bin/python" -m pip)
      fi
      "${pip[@]}" install --quiet --upgrade --target "$home/python" py-rattler==0.30.0 >&2 ||
        die "could not install py-rattler from PyPI"
      PYTHONPATH=$home/python RATTLER_CACHE_DIR=$home/cache \
        python3 "$CHECKOUT/tools/toolchain/install_micromamba.py" "$home/env" >&2 ||
        die "could not install micromamba from conda-forge"
    fi
    echo "$home/env/bin/micromamba"
  }
}

# environment LIST [PLATFORM]: prints the prefix that holds the packages of the named list, after
# installing them if need be. A changed pin makes a new prefix. The platform is by default this machine's.
environment() {
  local packages prefix tool list=$CHECKOUT/tools/toolchain/$1
  [[ -z ${2:-} ]] || local -x CONDA_SUBDIR=$2 CONDA_OVERRIDE_GLIBC=2.28
  [[ ! -e $list.$HOST_CPU.txt ]] || list+=.$HOST_CPU
  mapfile -t packages < <(grep -v '^#' "$list.txt")
  prefix=$CACHE/env/$1-$(digest <<<"${packages[*]}")
  if [[ ! -e $prefix/.complete ]]; then
    mkdir -p "$CACHE/env" || die "cannot create $CACHE; set KEYGROVE_CACHE to a writable folder"
    (
      flock 9
      [[ -e $prefix/.complete ]] && exit
      echo "keygrove: installing the $1 tools into $prefix (once)" >&2
      tool=$(conda_tool) || exit
      rm -rf "$prefix"
      MAMBA_ROOT_PREFIX=$CACHE/mamba CONDA_PKGS_DIRS=$CACHE/mamba/pkgs \
        "$tool" create --yes --quiet --prefix "$prefix" --override-channels \
        --channel conda-forge "${packages[@]}" >&2 </dev/null ||
        die "could not install the $1 tools from conda-forge"
      touch "$prefix/.complete"
    ) 9>"$CACHE/env/.lock" || exit 5
  fi
  echo "$prefix"
}

# Prepares to build for KEYGROVE_TARGET, which is by default this machine's CPU. It sets:
#
#   PREFIX          the target's libraries
#   TOOLS_PREFIX    the compiler and patchelf; TOOL starts the paths of GCC and its binutils
#   PROTOC_PREFIX   the generators that suit those libraries
#   CUDA_PREFIX     empty for Arm, and if KEYGROVE_CONFIG is "cpu"
#   BAZEL_PREFIX, PKCS11_PREFIX
use_toolchain() {
  local config=${KEYGROVE_CONFIG:-}
  [[ $config =~ ^(|cpu|sm90|all_cards)$ ]] ||
    die "KEYGROVE_CONFIG is \"$config\"; set it to cpu, sm90 or all_cards, or leave it empty"
  KEYGROVE_TARGET=${KEYGROVE_TARGET:-$HOST_CPU}
  case "$(uname -s) $HOST_CPU $KEYGROVE_TARGET" in
    "Linux x86_64 x86_64")
      PREFIX=$(environment build) || exit 5
      TOOLS_PREFIX=$PREFIX
      PROTOC_PREFIX=$PREFIX
      ;;
    "Linux x86_64 aarch64" | "Linux aarch64 aarch64")
      PREFIX=$(environment arm_libraries linux-aarch64) || exit 5
      TOOLS_PREFIX=$(environment arm_tools) || exit 5
      PROTOC_PREFIX=$(environment bazel) || exit 5
      OUTPUTS=${OUTPUTS%-aarch64}-aarch64
      config=cpu
      ;;
    *) die "$(uname -sm) cannot build for $KEYGROVE_TARGET; Linux on x86_64 builds for itself and aarch64, and on aarch64 for itself" ;;
  esac
  # shellcheck disable=SC2034 # For the caller.
  TOOL=$TOOLS_PREFIX/bin/$KEYGROVE_TARGET-conda-linux-gnu-
  BAZEL_PREFIX=$(environment bazel) || exit 5
  PKCS11_PREFIX=$(environment pkcs11) || exit 5
  CUDA_PREFIX=
  [[ $config == cpu ]] || CUDA_PREFIX=$(environment cuda) || exit 5
  CONFIG_FLAGS=(${config:+"--config=$config"})
}

# After use_toolchain: sets ON_TARGET to the words that go before a program of the target. They are
# qemu's, or none if this machine can run it. The last word is qemu's path.
use_emulator() {
  ON_TARGET=()
  [[ $KEYGROVE_TARGET != "$HOST_CPU" ]] || return 0
  local qemu
  qemu=$(environment qemu)/bin/qemu-execve-aarch64 || exit 5
  # shellcheck disable=SC2034 # For the caller.
  ON_TARGET=(env "QEMU_LD_PREFIX=$TOOLS_PREFIX/aarch64-conda-linux-gnu/sysroot" "$qemu")
}

# After use_toolchain, for a build that is to run on other machines.
build_for_all_cards() {
  ((${#CONFIG_FLAGS[@]} > 0)) || CONFIG_FLAGS=(--config=all_cards)
}

# Prints the flag that adds this machine's cards to .bazelrc's device code, if nvcc knows any.
own_cards_flag() {
  local cards
  cards=$(timeout 10 nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    sed 's/^/sm_/; s/\.//' | grep -Fxf <("$CUDA_PREFIX/bin/nvcc" --list-gpu-code) |
    grep -vx sm_90 | sort -u | paste -sd ,) || true
  [[ -z $cards ]] || echo "--define=cuda_code=compute_75,sm_90,$cards"
}

# bazel COMMAND ARGS...: conda's own wrapper loses quoting, so this calls bazel-real.
bazel() {
  local command=$1 install_base=("$BAZEL_PREFIX"/share/bazel/install/*/)
  local flags=("--disk_cache=$CACHE/actions" "--symlink_prefix=$OUTPUTS/" "${CONFIG_FLAGS[@]}")
  shift
  # The other commands refuse a build's flags.
  if [[ ! $command =~ ^(build|test|run|coverage|info|clean|cquery|aquery)$ ]]; then
    flags=()
  elif ((${#CONFIG_FLAGS[@]} == 0)); then
    mapfile -t -O "${#flags[@]}" flags < <(own_cards_flag)
  fi
  (
    cd "$CHECKOUT" &&
      JAVA_HOME=$BAZEL_PREFIX/lib/jvm KEYGROVE_PREFIX=$PREFIX KEYGROVE_CUDA_PREFIX=$CUDA_PREFIX \
        KEYGROVE_PKCS11_PREFIX=$PKCS11_PREFIX KEYGROVE_TOOLS_PREFIX=$TOOLS_PREFIX \
        KEYGROVE_PROTOC_PREFIX=$PROTOC_PREFIX KEYGROVE_TARGET=$KEYGROVE_TARGET \
        KEYGROVE_GOOGLETEST=$CACHE/env/googletest/usr/src/googletest \
        exec "$BAZEL_PREFIX/bin/bazel-real" \
        --nohome_rc --nosystem_rc --output_user_root="$CACHE/bazel" \
        --output_base="$OUTPUTS/bazel" --install_base="${install_base[0]%/}" "$command" \
        "${flags[@]}" "$@"
  )
}
