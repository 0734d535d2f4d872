#include "schemes/k2sn/swifft.h"

#include "base/secret.h"

namespace keygrove {
namespace {

constexpr int kCoordinateBits = 9;

// What input p of a row is multiplied by for coordinate i. The order of the exponents is that of
// the authors' program.
constexpr auto kPowers = [] {
  std::array<std::array<int16_t, kSwifftDegree>, kSwifftDegree> powers = {};
  std::array<int16_t, size_t{2} * kSwifftDegree> of_root = {};
  for (int e = 0; e < 2 * kSwifftDegree; ++e)
    of_root[e] = static_cast<int16_t>(PowerOfSwifftRoot(e));
  for (int i = 0; i < kSwifftDegree; ++i) {
    for (int p = 0; p < kSwifftDegree; ++p) {
      powers[i][p] = of_root[(2 * i + 1) * (4 * (p % 16) + p / 16) % (2 * kSwifftDegree)];
    }
  }
  return powers;
}();

}  // namespace

Node PackCoordinates(const Coordinates& coordinates) {
  Node node;
  for (int i = 0; i < kSwifftDegree; ++i) {
    const int bit = kCoordinateBits * i;
    node.bytes[bit / 8] |= coordinates[i] << bit % 8 & 0xff;
    node.bytes[bit / 8 + 1] |= coordinates[i] >> (8 - bit % 8);
  }
  return node;
}

Coordinates Swifft(SwifftKey key, uint32_t index, uint8_t level, const SwifftInput& input) {
  for (int i = 0; i < 4; ++i) key[i] ^= index >> 8 * i & 0xff;
  key[kSwifftKeyLevelAt] ^= level;
  Coordinates coordinates = {};
  for (int i = 0; i < kSwifftDegree; ++i) {
    uint64_t total = 0;
    for (int row = 0; row < kSwifftKeySize; row += kSwifftDegree) {
      int sum = 0;
#pragma GCC unroll 8
      for (int p = 0; p < kSwifftDegree; ++p) sum += input[row + p] * kPowers[i][p];
      total += uint64_t{key[row + i]} * sum;
    }
    coordinates[i] = static_cast<int>(total % kSwifftModulus);
  }
  return coordinates;
}

void RunPlainSwiffts(const SwifftKey& key, absl::Span<const SwifftTask> tasks) {
  Wiped<SwifftInput> bits;
  for (const SwifftTask& task : tasks) {
    for (int at = 0; at < kSwifftInputSize; ++at) {
#pragma GCC unroll 8
      for (int bit = 0; bit < 8; ++bit) {
        bits.value[8 * at + bit] = static_cast<int16_t>(task.input[at] >> bit & 1);
      }
    }
    *task.result = PackCoordinates(Swifft(key, task.index, task.level, bits.value));
  }
}

std::optional<Coordinates> UnpackCoordinates(const Node& node) {
  Coordinates coordinates = {};
  for (int i = 0; i < kSwifftDegree; ++i) {
    const int bit = kCoordinateBits * i;
    const int window = node.bytes[bit / 8] | node.bytes[bit / 8 + 1] << 8;
    coordinates[i] = window >> bit % 8 & ((1 << kCoordinateBits) - 1);
    if (coordinates[i] >= kSwifftModulus) return std::nullopt;
  }
  return coordinates;
}

}  // namespace keygrove
