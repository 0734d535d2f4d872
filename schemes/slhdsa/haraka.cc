#include "schemes/slhdsa/haraka.h"

#include <algorithm>
#include <cstring>

#include "absl/log/check.h"
#include "schemes/slhdsa/aes_round.h"

namespace keygrove {
namespace {

constexpr size_t kSpongeRate = 32;

// Word i of a round's output is word kWordSources[i] of its input.
constexpr int kWordSources[] = {3, 11, 7, 15, 8, 0, 12, 4, 9, 1, 13, 5, 2, 10, 6, 14};

// The halves of 16-byte blocks that Haraka512 keeps.
constexpr int kKeptOffsets[] = {8, 24, 32, 48};

}  // namespace

absl::Status CheckCpuHasAes() {
  if (CpuHasAes()) return absl::OkStatus();
  return absl::UnavailableError("Haraka needs the AES instructions, which this CPU lacks");
}

Haraka::Haraka(ByteView public_seed) {
  std::memcpy(constants_.data(), kHarakaConstants, constants_.size());
  decltype(constants_) derived;
  Add(public_seed);
  Finish(absl::MakeSpan(derived));
  constants_ = derived;
}

KG_USES_AES void Haraka::Permute(State& state) const {
  AesWords blocks[4];
  std::memcpy(blocks, state.data(), sizeof(blocks));
  const uint8_t* constant = constants_.data();
  for (int round = 0; round < 5; ++round) {
    AesWords mixed[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      mixed[i] = AesRound(AesRound(blocks[i], constant), constant + sizeof(blocks));
      constant += sizeof(AesWords);
    }
    constant += sizeof(blocks);
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) {
      blocks[i / 4][i % 4] = mixed[kWordSources[i] / 4][kWordSources[i] % 4];
    }
  }
  std::memcpy(state.data(), blocks, sizeof(blocks));
}

void Haraka::Short(Node& result, int n, std::initializer_list<ByteView> parts) {
  Wiped<State> input;
  size_t size = 0;
  for (const ByteView part : parts) {
    CHECK_LE(size + part.size(), input.value.size());
    std::ranges::copy(part, input.value.begin() + size);
    size += part.size();
  }
  Wiped<State> output;
  output.value = input.value;
  Permute(output.value);
  result = {};
  for (int i = 0; i < n; ++i) {
    const int at = kKeptOffsets[i / 8] + i % 8;
    result.bytes[i] = input.value[at] ^ output.value[at];
  }
}

void Haraka::Add(ByteView part) {
  while (!part.empty()) {
    const size_t count = std::min(part.size(), kSpongeRate - absorbed_);
    for (size_t i = 0; i < count; ++i) sponge_.value[absorbed_ + i] ^= part[i];
    part.remove_prefix(count);
    absorbed_ = (absorbed_ + count) % kSpongeRate;
    if (absorbed_ == 0) Permute(sponge_.value);
  }
}

// SHAKE's padding.
void Haraka::Finish(absl::Span<uint8_t> output) {
  sponge_.value[absorbed_] ^= 0x1f;
  sponge_.value[kSpongeRate - 1] ^= 0x80;
  for (size_t at = 0; at < output.size(); at += kSpongeRate) {
    Permute(sponge_.value);
    std::copy_n(sponge_.value.begin(), std::min(kSpongeRate, output.size() - at), &output[at]);
  }
  Wipe(&sponge_.value, sizeof(sponge_.value));
  absorbed_ = 0;
}

}  // namespace keygrove
