#!/usr/bin/env bash
# The bundle for every kind of card must fit its limit, and fail with a report that says why where no
# card can be used. Linked with the simulated card, it must pass if that is healthy and fail if not.
set -euo pipefail
# shellcheck source=tools/toolchain/setup.sh
source "$(dirname "$0")/../toolchain/setup.sh"
# shellcheck source=tools/gpu/bundle.sh
source "$CHECKOUT/tools/gpu/bundle.sh"
use_toolchain
build_for_all_cards
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# expect BUNDLE SETTINGS OUTCOME [FLAGS]: OUTCOME is a pattern for the run's verdict and its stages
# that were not skipped, as in "failed: unpack passed, devices failed (REASON)".
expect() {
  local bundle=$scratch/$1 settings=$2 wanted=$3 status=0 found
  shift 3
  # The limit is long because the interpreter is slow, and shares the cores with the other checks.
  # shellcheck disable=SC2086 # One word for each setting.
  env -i PATH=/usr/bin:/bin "TMPDIR=$scratch" "KEYGROVE_SIMULATED_CODE=$scratch/code" $settings \
    "$bundle/gpu-check" --seconds 20000 "$@" "$scratch/report.json" &>"$scratch/log" || status=$?
  found=$("$(environment check)/bin/python" -c '
import json, sys
report = json.load(sys.stdin)
ran = [(name, stage) for name, stage in report["stages"].items() if stage["verdict"] != "skipped"]
words = ["{} {verdict} ({reason})".format(name, **stage).removesuffix(" ()") for name, stage in ran]
print(report["verdict"] + ":", ", ".join(words))' <"$scratch/report.json")
  echo "${settings:-a healthy card}: exit $status, $found"
  # shellcheck disable=SC2053 # It is a pattern.
  if [[ $found != $wanted || ! $status$found =~ ^(0passed|1failed) ]]; then
    cat "$scratch/log"
    echo "expected $wanted"
    exit 1
  fi
}

"$CHECKOUT/tools/gpu-check" --bundle "$scratch/real"
no_card='failed: unpack passed, devices failed (cuda* cannot be used: '
expect real CUDA_VISIBLE_DEVICES=-1 "$no_card?*)"

bazel build //tests/simulated_card:{keygrove,keygroved,card_test,gpu,machine_code}
write_bundle "$scratch/simulated" "$OUTPUTS"/bin/tests/simulated_card/{keygrove,keygroved,card_test,gpu}
install -D -m 644 -t "$scratch/code" "$OUTPUTS"/bin/tests/simulated_card/machine_code/*.sm_90.{cubin,sass}
fault=KEYGROVE_SIMULATED_FAULT
second_card='KEYGROVE_SIMULATED_CARDS=2 KEYGROVE_SIMULATED_FAULTY_CARD=1'
awake='unpack passed, devices passed'

expect simulated $fault=init-error "$no_card?*)"
expect simulated $fault=wrong "$no_card*self-test*)"
expect simulated "$second_card $fault=wrong" "failed: unpack passed, devices failed (cuda:1*)" --only devices
expect simulated $fault=wrong-later "failed: $awake, server failed (*)" --only server
expect simulated "" "passed: $awake, server passed" --only server
if [[ -n ${KEYGROVE_FULL:-} ]]; then
  # The other stages make more keys than an interpreter has time for.
  expect simulated "" "passed: $awake, commands passed, gen passed, provision passed" \
    --only commands,gen,provision --keys 4
  expect simulated $fault=wrong-later "failed: $awake, commands failed (*), gen failed (*), provision failed (*)" \
    --only commands,gen,provision --keys 4
  expect simulated "$second_card $fault=sticky" "failed: $awake, gen failed (*cuda:1*)" --only gen --keys 16
fi
