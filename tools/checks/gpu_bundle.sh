#!/usr/bin/env bash
# The bundle for every kind of card must fit its limit. Where no card can be used, it must fail with a
# report that says why.
set -euo pipefail
# shellcheck source=tools/toolchain/setup.sh
source "$(dirname "$0")/../toolchain/setup.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$CHECKOUT/tools/gpu-check" --bundle "$scratch/bundle"
status=0
env -i PATH=/usr/bin:/bin "TMPDIR=$scratch" CUDA_VISIBLE_DEVICES=-1 \
  "$scratch/bundle/gpu-check" "$scratch/report.json" || status=$?
((status == 1))
"$(environment check)/bin/python" - "$scratch/report.json" <<'END'
import json, sys
report = json.load(open(sys.argv[1]))
unpack, devices, *others = report["stages"].values()
assert (report["verdict"], unpack["verdict"], devices["verdict"]) == ("failed", "passed", "failed")
why = devices["details"][0]["reason"]
assert why and devices["reason"] == f"cuda cannot be used: {why}"
assert {stage["verdict"] for stage in others} == {"skipped"}
END
