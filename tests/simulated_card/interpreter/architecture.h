// What differs between the seven kinds of card, apart from their instructions.
#pragma once

#include <cstdint>

namespace keygrove::simulated {

// The offsets in constant bank 0 at which the driver leaves these for a kernel.
struct DriverConstants {
  uint32_t block_size;
  uint32_t grid_size;
  uint32_t stack_top;
  uint32_t memory_descriptor;  // Two words, which only choose how global memory is cached.
};

// The limits are those of the CUDA C++ Programming Guide's table for each compute capability.
struct Architecture {
  int number;  // 90 for sm_90.
  int threads_per_multiprocessor;
  int shared_kib_per_multiprocessor;
  DriverConstants constants;

  // The part of a block's shared memory that the system keeps for itself.
  uint32_t ReservedSharedBytes() const { return number >= 80 ? 1024 : 0; }
  // From sm_90 on it comes first, and the compiler counts it in each kernel's size.
  uint32_t FirstSharedAddress() const { return number >= 90 ? ReservedSharedBytes() : 0; }
};

inline constexpr DriverConstants kConstantsFrom75 = {0x0, 0xc, 0x28, 0x118};
inline constexpr DriverConstants kConstantsFrom90 = {0x0, 0xc, 0x28, 0x208};
inline constexpr DriverConstants kConstantsFrom100 = {0x360, 0x370, 0x37c, 0x358};

inline constexpr Architecture kArchitectures[] = {
    {75, 1024, 64, kConstantsFrom75},    {80, 2048, 164, kConstantsFrom75},
    {86, 1536, 100, kConstantsFrom75},   {89, 1536, 100, kConstantsFrom75},
    {90, 2048, 228, kConstantsFrom90},   {100, 2048, 228, kConstantsFrom100},
    {120, 1536, 100, kConstantsFrom100},
};

}  // namespace keygrove::simulated
