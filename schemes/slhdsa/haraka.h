// Haraka as SPHINCS+ 3.1 uses it (section 7.2.3), one block at a time. It needs the AES
// instructions, since a table in their place would be indexed by secrets.
#pragma once

#include <array>
#include <cstdint>

#include "absl/status/status.h"
#include "base/secret.h"
#include "schemes/core/haraka_constants.h"
#include "schemes/core/node.h"

namespace keygrove {

// Unavailable on a CPU on which nothing below may run.
absl::Status CheckCpuHasAes();

// Its state is wiped when it goes.
class Haraka {
 public:
  // With the round constants of the key that has this PK.seed.
  explicit Haraka(ByteView public_seed);

  // Haraka512 of up to 64 bytes, cut to n bytes.
  void Short(Node& result, int n, std::initializer_list<ByteView> parts);

  // HarakaS, the sponge. Finish makes it ready for another message.
  void Add(ByteView part);
  void Finish(absl::Span<uint8_t> output);

 private:
  using State = std::array<uint8_t, 64>;

  void Permute(State& state) const;

  std::array<uint8_t, sizeof(kHarakaConstants)> constants_ = {};
  Wiped<State> sponge_;
  size_t absorbed_ = 0;  // Into the present block.
};

}  // namespace keygrove
