#!/usr/bin/env bash
# Asks Bazel's graph whether each folder uses only what docs/architecture.md allows, and whether the
# small libraries stay small.
set -euo pipefail
# shellcheck source=tools/toolchain/setup.sh
source "$(dirname "$0")/../toolchain/setup.sh"
use_toolchain

# A folder, then those that it may use. It may also use whatever they may.
declare -A may_use=(
  [proto]=""
  [base]=""
  [base/flags]="base"
  [schemes/core]="base"
  [schemes/lms]="schemes/core"
  [schemes/xmss]="schemes/core"
  [schemes/slhdsa]="schemes/core"
  [schemes/gmss]="schemes/core"
  [schemes/k2sn]="schemes/core"
  [schemes]="schemes/gmss schemes/k2sn schemes/lms schemes/slhdsa schemes/xmss"
  [kernels/core]="schemes"
  [kernels/hash]=""
  [kernels/algorithms]="kernels/core kernels/hash"
  [kernels/lanes]="kernels/core kernels/hash"
  [kernels/cpu_portable]="kernels/algorithms kernels/lanes"
  [kernels/cpu_avx2]="kernels/algorithms kernels/lanes"
  [kernels/cpu_avx512]="kernels/algorithms kernels/lanes"
  [kernels/cpu]="kernels/cpu_portable kernels/cpu_avx2 kernels/cpu_avx512"
  [kernels/cuda]="kernels/algorithms"
  [engine]="kernels/cpu kernels/cuda"
  [keys/private]="schemes proto"
  [keys/public]="keys/private"
  [keys/formats]="keys/public"
  [keys/sealing]="base proto"
  [rpc]="keys/sealing"
  [service]="engine keys/formats rpc base/flags"
  [client/signing]="engine keys/public"
  [client/c]="client/signing"
  [client/provider]="client/c"
  [client/remote]="rpc keys/formats"
  [client/fleet]="client/remote"
  [client]="client/fleet client/signing service"
)
failed=0

query() { bazel query --noimplicit_deps --noshow_progress "$@"; }

allowed_for() {
  local folder
  echo "$1"
  for folder in ${may_use[$1]}; do allowed_for "$folder"; done
}

# refuse WHAT FOUND: fails the check unless FOUND is empty.
refuse() {
  if [[ -n $2 ]]; then
    echo "$1: ${2//$'\n'/ }"
    failed=1
  fi
}

# The manual has client/client.h in //client/remote too. It only declares what that folder defines.
shared='//tools/...:* + //client:header + //client:client.h'
folders=$(query --output=package '//... except (//bench/... + //tests/... + //tools/... + //:*)')
for folder in $folders; do
  if [[ ! -v may_use[$folder] ]]; then
    refuse "this check has no rule for" "$folder"
    continue
  fi
  used=$(query --output=package "deps(//$folder:*) intersect (//...:* except ($shared))")
  refuse "$folder must not use" "$(comm -23 <(sort -u <<<"$used") <(allowed_for "$folder" | sort -u))"
done

# reaches_none_of TARGET OTHERS
reaches_none_of() {
  local found
  found=$(query "deps($1) intersect ($2)")
  refuse "$1 must not reach" "$found"
}

heavy='@conda//:grpc + //service:* + //kernels/cuda:* + @conda//:cuda_runtime + @conda//:cli11'
reaches_none_of //client/signing:signer "$heavy"
reaches_none_of //client/signing:verifier "$heavy + //engine:* + @conda//:openmp"
reaches_none_of //client/provider:keygrove.so "$heavy + @conda//:sqlite"
reaches_none_of //client/c:verify "$heavy + @conda//:sqlite + //engine:* + @conda//:openmp"
reaches_none_of //client/remote '//service:* + //engine:* + //kernels/...:* + @conda//:cli11'

# //proto is in no group that a library is shown to, apart from the public.
released='set(//client //client/remote //client/signing //client/signing:signer //client/signing:verifier
  //engine //client:keygrove //service:keygroved)'
hidden=$(query "$released except visible(//proto:key_file, $released)")
refuse "released labels are not public" "$hidden"
query 'set(//:programs //bench:cpu //bench:gpu //bench:signing //bench:load //bench:keygrove_peer)' >/dev/null
exit "$failed"
