# shellcheck shell=bash
# Sourced after setup.sh: packs the folder in which gpu-check travels to a machine with a card.

# shellcheck source=tools/toolchain/relocate.sh
source "$CHECKOUT/tools/toolchain/relocate.sh"

# write_bundle DIR KEYGROVE KEYGROVED CARD_TEST GPU: the programs must have these names.
write_bundle() (
  local bundle=$1 vectors=${KEYGROVE_SHARED:-$CHECKOUT/../shared}/vectors size
  shift
  tree=$(mktemp -d)
  trap 'rm -rf "$tree"' EXIT
  relocate "$tree" "$@"
  if [[ -d $vectors ]]; then
    install -D -m 644 -t "$tree/shared/vectors" "$vectors"/{lms,xmss}_keygen.jsonl
  else
    echo "gpu-check: there is no $vectors, so this bundle will skip the vectors" >&2
  fi

  # Each program holds the same device code. The long window lets the archive hold it once, and the
  # bundle has its own zstd because a bare system may have none.
  relocate "$bundle/zstd" "$PREFIX/bin/zstd"
  tar --create --directory "$tree" . |
    "$PREFIX/bin/zstd" --quiet --force --long=27 -T0 -6 -o "$bundle/programs.tar.zst"
  chmod 644 "$bundle/programs.tar.zst"
  install "$CHECKOUT/tools/gpu/check.sh" "$bundle/gpu-check"
  install "$CHECKOUT/tools/gpu/stages.sh" "$bundle/stages.sh"

  size=$(du -sbc "$bundle"/{gpu-check,stages.sh,programs.tar.zst,zstd} | tail -n 1 | cut -f1)
  ((size < 40 << 20)) || die "the bundle has $size bytes, and must stay under 40 MiB"
  echo "gpu-check: wrote a bundle of $size bytes to $bundle" >&2
)
