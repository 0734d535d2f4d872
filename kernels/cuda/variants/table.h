// The one list of variants, which nvcc and the emulator both compile.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cuda/bodies.h"
#include "kernels/cuda/variants/lanes.h"
#include "kernels/cuda/variants/variants.h"

namespace keygrove {

inline constexpr int kAllRegisters = 255;

// `Wrap::Get<Body, registers>(block size)` makes a body launchable.
template <class Wrap>
class VariantTable {
 public:
  using Variant = KernelVariant<typename Wrap::Kernel>;

  static std::vector<Variant> List() {
    using Words32 = ThreadLanes<uint32_t>;
    constexpr LeafParams kXmss = {Scheme::kXmss, HashFunction::kSha256, 32, 4, ChainCount(32, 4)};
    return {
        Sha256<PlainSums>("lms-sha256/plain-sums"),
        Sha256<MultipliedShifts>("lms-sha256/multiplied-shifts"),
        Sha256<MultipliedRotation>("lms-sha256/multiplied-rotation"),
        Sha256<Words32, 96>("lms-sha256/96-registers"),
        Sha256<Words32>("lms-sha256/blocks-of-64", 64),
        Sha256<Words32>("lms-sha256/blocks-of-256", 256),
        Shake<MultipliedRho<9>>("lms-shake/9-multiplied-rotations"),
        Shake<MultipliedRho<18>>("lms-shake/18-multiplied-rotations"),
        Shake<KeccakLanes>("lms-shake/blocks-of-64", 64),
        Shake<KeccakLanes>("lms-shake/blocks-of-256", 256),
        {"xmss-sha256/not-abreast", kXmss, KernelKind::kAbreast, {}},
    };
  }

 private:
  template <class Lanes, int kRegisters = kAllRegisters>
  static Variant Sha256(const char* name, uint32_t block_size = kDeviceBlockSize) {
    return Lms<Sha2<Lanes>, kRegisters>(name, HashFunction::kSha256, block_size);
  }

  // Keccak has no variant with fewer registers: 168, the next step, makes it spill secrets.
  template <class Lanes>
  static Variant Shake(const char* name, uint32_t block_size = kDeviceBlockSize) {
    return Lms<Shake256<Lanes>, kAllRegisters>(name, HashFunction::kShake256, block_size);
  }

  template <class Hash, int kRegisters>
  static Variant Lms(const char* name, HashFunction hash, uint32_t block_size) {
    return {name,
            {Scheme::kLms, hash, 32, 4, ChainCount(32, 4)},
            KernelKind::kLeaves,
            Wrap::template Get<LeavesBody<LmsLanes<Hash, 32>>, kRegisters>(block_size)};
  }
};

}  // namespace keygrove
