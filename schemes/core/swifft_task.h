// One call of SWIFFT, as K2SN-MSS makes it. Like tree.h, it is free of library headers.
#pragma once

#include <cstdint>

#include "schemes/core/tree.h"

namespace keygrove {

inline constexpr int kSwifftModulus = 257;
inline constexpr int kSwifftRoot = 42;  // Of order 128.
inline constexpr int kSwifftRows = 16;
inline constexpr int kSwifftDegree = 64;
inline constexpr int kSwifftKeySize = kSwifftRows * kSwifftDegree;
inline constexpr int kSwifftInputSize = kSwifftKeySize / 8;
inline constexpr int kSwifftOutputSize = 9 * kSwifftDegree / 8;

inline constexpr int kKsnComponents = 262;  // Of a one-time key.

// Where the tree's key takes in a task's level. Its index goes into the first four bytes.
inline constexpr int kSwifftKeyLevelAt = 512;

constexpr int PowerOfSwifftRoot(int exponent) {
  int power = 1;
  for (exponent %= 2 * kSwifftDegree; exponent > 0; --exponent) {
    power = power * kSwifftRoot % kSwifftModulus;
  }
  return power;
}

struct SwifftTask {
  uint8_t input[kSwifftInputSize];  // The lowest bit of each byte comes first.
  uint32_t index;
  uint8_t level;
  Node* result;
};

}  // namespace keygrove
