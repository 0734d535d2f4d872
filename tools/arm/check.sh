#!/usr/bin/env bash
# Builds for Arm, and checks the result under qemu. tools/test runs the first part, and with --full all.
#
#   check.sh kernels                       the kernels' known answers, exports and instruction budgets
#   check.sh model                         the chain steps' shares of the ceiling, by llvm-mca
#   check.sh tests [VERDICTS [FLAGS]]      the C++ tests of the schemes and kernels, with Bazel's FLAGS
#   check.sh programs [VERDICTS [FLAGS]]   the release, alone and with x86-64's, with pytest's FLAGS
#
# The last two add a line for each test case to the file VERDICTS.
set -euo pipefail
# shellcheck source=tools/toolchain/setup.sh
source "$(dirname "$0")/../toolchain/setup.sh"
# shellcheck source=tools/toolchain/debian.sh
source "$CHECKOUT/tools/toolchain/debian.sh"
# shellcheck source=tools/toolchain/python.sh
source "$CHECKOUT/tools/toolchain/python.sh"

part=${1:-}
verdicts=$(realpath -ms "${2:-/dev/stdout}")
flags=("${@:3}")
python=$(environment check)/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PYTHONDONTWRITEBYTECODE=1
cd "$CHECKOUT"

use_arm() {
  KEYGROVE_TARGET=aarch64
  use_toolchain
  use_emulator
}

# check_code FLAGS...
check_code() {
  # Bazel leaves a cached archive in its cache unless it is asked for by name.
  bazel build //tests/arm:all //kernels/cpu_arm:all
  "$python" tools/arm/kernel_checks.py --objdump "${TOOL}objdump" --probe "$OUTPUTS/bin/tests/arm/probe" \
    --without-crypto "$OUTPUTS/bin/tests/arm/without_crypto.so" "$@" -- "${ON_TARGET[@]}"
}

# run_tests MODEL FILTER: on that model of qemu's, or on this machine's CPU if it is Arm.
# With QEMU_EXECVE a death test can start its program again.
run_tests() {
  local status=0 under=() pattern patterns
  ((${#ON_TARGET[@]} == 0)) || under=("--run_under=env QEMU_CPU=$1 QEMU_EXECVE=${ON_TARGET[-1]@Q} ${ON_TARGET[*]@Q}")
  bazel test --keep_going --nocache_test_results --build_event_json_file="$scratch/events" "${under[@]}" \
    "--test_env=KEYGROVE_SHARED=$(realpath -m "${KEYGROVE_SHARED:-../shared}")" --test_env=KEYGROVE_FULL=1 \
    --test_timeout=86400 "--test_filter=$2" //tests:{hashing,long,slhdsa,experimental}_test "${flags[@]}" ||
    status=$?
  "$python" tools/checks/tally.py cases "$scratch/events" "$1" | tee "$scratch/cases" >>"$verdicts"
  # A test that is renamed must not drop out unseen.
  IFS=: read -ra patterns <<<"$2"
  for pattern in "${patterns[@]}"; do
    grep -q " ${pattern//\*/.*} ($1)" "$scratch/cases" || die "no test of Arm's matches $pattern"
  done
  return "$status"
}

# qemu is slow, so these are the vectors up to height 10 and the tests whose results could depend on the CPU.
OTHER_TESTS='SignVectors.*:VerifyVectors.*:SlhDsaVerifying.*:Text.*:PemText.*:PublicKeys.*'

# tests_of BACKEND: prints a filter.
tests_of() {
  local tests=({CpuKernels,Experimental,OnEachInstructionSet,SlhDsaVectors}'.*' '*.AllVectorsOfHeight*')
  (IFS=: && echo "${tests[*]/%//$1}")
}

check_with_cpp_tests() {
  if [[ ! -e $(debian_package googletest)/.complete ]]; then
    echo "skipped Arm's C++ tests: they need GoogleTest's sources, which apt could not get" >>"$verdicts"
    return
  fi
  local status=0
  # The Cortex-A53 has nothing newer than the SHA-256 instructions, and traps all else.
  run_tests cortex-a53 "$(tests_of portable):$(tests_of arm_sha2):$OTHER_TESTS" || status=$?
  run_tests neoverse-v1 "$(tests_of arm_sha3):UnknownSet.*" || status=$?
  return "$status"
}

check_programs() {
  local status=0
  KEYGROVE_TARGET=$HOST_CPU
  use_toolchain
  use_programs
  tools/package --for aarch64 "$scratch"/keygrove.{tar.gz,whl}
  python tools/checks/manylinux.py "$scratch"/*_aarch64.whl || status=$?
  tar --extract --file "$scratch/keygrove.tar.gz" --directory "$scratch"
  use_arm
  bazel build //tests/arm:without_crypto.so
  KEYGROVE_ARM_TREE=$scratch/keygrove KEYGROVE_ARM_QEMU=${ON_TARGET[*]@Q} \
  KEYGROVE_ARM_WHEEL=$(echo "$scratch"/*.whl) KEYGROVE_ARM_PYTHON=$(environment arm_python linux-aarch64)/bin/python \
  KEYGROVE_ARM_OPENSSL=$PREFIX/bin/openssl KEYGROVE_ARM_WITHOUT_CRYPTO=$OUTPUTS/bin/tests/arm/without_crypto.so \
    pytest --quiet -p no:cacheprovider --junitxml="$scratch/report.xml" "${flags[@]}" \
    tests/programs/release/test_arm.py || status=$?
  "$python" tools/checks/tally.py report "$scratch/report.xml" arm >>"$verdicts"
  return "$status"
}

case $part in
  kernels)
    use_arm
    check_code
    tools/checks/instruction_sets.sh "${TOOL}nm" "$OUTPUTS/bin"
    ;;
  model)
    use_arm
    check_code --mca "$(environment mca)/bin/llvm-mca"
    ;;
  tests)
    use_arm
    check_with_cpp_tests
    ;;
  programs) check_programs ;;
  *)
    echo "usage: tools/arm/check.sh kernels|model|tests|programs [VERDICTS [FLAGS]]" >&2
    exit 2
    ;;
esac
