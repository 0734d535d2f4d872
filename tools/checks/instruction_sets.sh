#!/usr/bin/env bash
# Code built for a newer instruction set must export one function and run nothing at start-up.
# A shared inline function could otherwise be linked in for callers on any CPU.
set -euo pipefail
nm=$1
bin=$2
if [[ ${nm##*/} == aarch64-* ]]; then
  libraries=(cpu_arm/lib{aes,sha2,sha3})
else
  libraries=(cpu_portable/libaes128 cpu_avx2/lib{avx2,sha_ni,aes256}
    cpu_avx512/lib{avx512,avx512_x2,avx512_sha,avx512_bw,aes512})
fi
for library in "${libraries[@]}"; do
  code=$("$nm" --defined-only --demangle "$bin/kernels/$library.a" | grep -E ' [TW] |_GLOBAL__sub_I')
  if [[ $code != *" T keygrove::"*"Kernel("* || $code == *$'\n'* ]]; then
    echo "$library exports more than its one entry point:"
    echo "$code"
    exit 1
  fi
done
