// Preloaded, this makes an Arm CPU deny its AES and SHA instructions, as a Raspberry Pi 4 does.
// Each of qemu's models has some of them.
#include <dlfcn.h>
#include <sys/auxv.h>

#include <cstdint>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's name is reserved.
extern "C" uint64_t getauxval(uint64_t type) noexcept {
  constexpr uint64_t kFloatingPointAndNeon = 3;
  const uint64_t value =
      reinterpret_cast<decltype(&getauxval)>(dlsym(RTLD_NEXT, "getauxval"))(type);
  return type == AT_HWCAP ? value & kFloatingPointAndNeon : value;
}
