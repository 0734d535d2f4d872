#!/usr/bin/env bash
# Holds the rules of the layout, and asks Bazel's graph whether the small libraries stay small.
set -euo pipefail
# shellcheck source=tools/toolchain/setup.sh
source "$(dirname "$0")/../toolchain/setup.sh"
use_toolchain

cd "$CHECKOUT"
failed=0
"$(environment check)/bin/python" tools/checks/layout.py . || failed=1

query() { bazel query --noimplicit_deps --noshow_progress "$@"; }

# refuse WHAT FOUND: fails the check unless FOUND is empty.
refuse() {
  if [[ -n $2 ]]; then
    echo "$1: ${2//$'\n'/ }"
    failed=1
  fi
}

# reaches_none_of TARGET OTHERS
reaches_none_of() {
  local found
  found=$(query "deps($1) intersect ($2)")
  refuse "$1 must not reach" "$found"
}

heavy='@conda//:grpc + //service:* + //kernels/cuda:* + @conda//:cuda_runtime + @conda//:cli11 + @conda//:openmp'
reaches_none_of //client/signing:signer "$heavy"
reaches_none_of //client/signing:verifier "$heavy + //engine:*"
reaches_none_of //client/provider:keygrove.so "$heavy + @conda//:sqlite"
reaches_none_of //client/pkcs11:keygrove.so "$heavy + @conda//:sqlite"
reaches_none_of //client/c:verify "$heavy + @conda//:sqlite + //engine:*"
reaches_none_of //tools/programs:keygrove-signing "($heavy) - @conda//:cli11"
reaches_none_of //client/remote '//service:* + //engine:* + //kernels/...:* + @conda//:cli11'

# //proto is in no group that a library is shown to, apart from the public.
released='set(//client //client/remote //client/signing //client/signing:signer //client/signing:verifier
  //engine //client:keygrove //service:keygroved)'
hidden=$(query "$released except visible(//proto:key_file, $released)")
refuse "released labels are not public" "$hidden"
query 'set(//:programs //bench:cpu //bench:gpu //bench:signing //bench:load //bench:keygrove_peer)' >/dev/null
exit "$failed"
