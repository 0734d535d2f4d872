// The instructions that touch memory. Their mode is the size of the access, in bytes.
#include <array>

#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/forms.h"
#include "tests/simulated_card/interpreter/warp.h"

namespace keygrove::simulated {
namespace {

// Each kind of memory has a name, the type of its addresses, and a way to find a lane's.
struct Global {
  static constexpr char kName[] = "global";
  using Pointer = uint64_t;
  static DeviceMemory& Of(const Instruction&, Warp& warp, int) {
    return warp.block().global_memory;
  }
};
struct Shared {
  static constexpr char kName[] = "shared";
  using Pointer = uint32_t;
  static Region& Of(const Instruction&, Warp& warp, int) { return warp.block().shared_memory; }
};
struct Local {
  static constexpr char kName[] = "local";
  using Pointer = uint32_t;
  static Region& Of(const Instruction&, Warp& warp, int lane) { return warp.stack(lane); }
};
struct Constant {
  static constexpr char kName[] = "constant";
  using Pointer = uint32_t;
  static const Region& Of(const Instruction& in, Warp& warp, int) {
    if (in.address.bank >= warp.block().constant_banks.size()) warp.Fail("unknown constant bank");
    return warp.block().constant_banks[in.address.bank];
  }
};

using Access = std::array<uint32_t, 4>;  // The widest has four words.

uint32_t WordsOf(const Instruction& in) { return (in.mode + 3) / 4; }

// Calls `transfer(memory, address, bytes)` for one lane, and stops at any fault.
template <class Space, class Transfer>
void AccessOnce(const Instruction& in, Warp& warp, int lane, std::string_view verb, Access& words,
                Transfer transfer) {
  const Address& parts = in.address;
  const uint64_t base = parts.base_is_wide ? warp.Wide(parts.base, lane) : warp[parts.base][lane];
  const auto address = static_cast<typename Space::Pointer>(
      base * parts.scale + warp.Wide(parts.uniform, lane) + parts.offset);
  const absl::Status status =
      (address & (in.mode - 1)) != 0
          ? absl::InvalidArgumentError("it is misaligned")
          : transfer(Space::Of(in, warp, lane), address,
                     absl::MakeSpan(reinterpret_cast<uint8_t*>(words.data()), in.mode));
  if (status.ok()) return;
  warp.Fail(absl::StrCat("thread ", warp.first_thread() + lane, " ", verb, " ", in.mode,
                         " bytes of ", Space::kName, " memory at 0x", absl::Hex(address), ", but ",
                         status.message()));
}

template <class Space>
void LoadFrom(const Instruction& in, Warp& warp) {
  std::array<Access, kLanes> loaded = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    if (!Has(warp.active(), lane)) continue;
    AccessOnce<Space>(in, warp, lane, "reads", loaded[lane],
                      [](auto& memory, uint64_t at, auto bytes) { return memory.Read(at, bytes); });
  }
  for (uint32_t word = 0; word < WordsOf(in); ++word) {
    warp.Write(in.destination + word, [&](int lane) { return loaded[lane][word]; });
  }
}

template <class Space>
void StoreTo(const Instruction& in, Warp& warp) {
  for (int lane = 0; lane < kLanes; ++lane) {
    if (!Has(warp.active(), lane)) continue;
    Access words = {};
    for (uint32_t word = 0; word < WordsOf(in); ++word) {
      words[word] = warp[static_cast<Slot>(in.sources[0].slot + word)][lane];
    }
    AccessOnce<Space>(in, warp, lane, "writes", words, [](auto& memory, uint64_t at, auto bytes) {
      return memory.Write(at, bytes);
    });
  }
}

}  // namespace

std::vector<Form> LoadAndStoreForms() {
  struct Size {
    std::string modifier;
    std::string bits;  // Of the registers, as a pattern has them.
    uint32_t bytes;
  };
  const Size sizes[] = {
      {".U8", "", 1}, {".U16", "", 2}, {"", "", 4}, {".64", "64", 8}, {".128", "128", 16}};
  std::vector<Form> forms;
  for (const auto& [size, bits, bytes] : sizes) {
    const auto load = [&](const std::string& mnemonic, const char* address, Execute execute) {
      forms.push_back({mnemonic, absl::StrCat("d", bits, " ", address), execute, bytes});
    };
    const auto store = [&](const std::string& mnemonic, const char* address, Execute execute) {
      forms.push_back({mnemonic, absl::StrCat(address, " a", bits), execute, bytes});
    };
    // There are no caches here, so the modifiers that steer them change nothing.
    for (const char* caching : {"", ".SYS", ".STRONG.SYS", ".CONSTANT", ".CONSTANT.SYS"}) {
      load(absl::StrCat("LDG.E", size, caching), "[64]", LoadFrom<Global>);
      store(absl::StrCat("STG.E", size, caching), "[64]", StoreTo<Global>);
    }
    load("LDS" + size, "[32]", LoadFrom<Shared>);
    load("LDS.U" + size, "[32]", LoadFrom<Shared>);
    store("STS" + size, "[32]", StoreTo<Shared>);
    load("LDL" + size, "[32]", LoadFrom<Local>);
    store("STL" + size, "[32]", StoreTo<Local>);
    load("LDC" + size, "c[]", LoadFrom<Constant>);
    load("LDCU" + size, "c[]", LoadFrom<Constant>);
  }
  return forms;
}

}  // namespace keygrove::simulated
