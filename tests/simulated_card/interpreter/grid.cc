#include "tests/simulated_card/interpreter/grid.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/interpreter/warp.h"

namespace keygrove::simulated {
namespace {

// What is not written here cannot be read, so a kernel that wants more from the driver is stopped.
std::vector<Region> ConstantBanks(const Kernel& kernel, const Grid& grid) {
  constexpr size_t kBankBytes = 64 << 10;
  std::vector<Region> banks;
  while (banks.size() <= 4) banks.emplace_back(kBankBytes);
  const auto put = [&](int bank, uint32_t offset, std::string_view bytes) {
    CHECK_OK(
        banks[bank].Write(offset, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}));
  };
  const auto put_word = [&](uint32_t offset, uint32_t word) {
    put(0, offset, {reinterpret_cast<const char*>(&word), sizeof(word)});
  };
  const DriverConstants& where = kernel.architecture.constants;
  put_word(where.block_size, grid.block_size);
  put_word(where.grid_size, grid.blocks);
  put_word(where.stack_top, kernel.facts.stack_bytes);
  put_word(where.memory_descriptor, 0);
  put_word(where.memory_descriptor + 4, 0);
  for (size_t i = 0; i < grid.arguments.size(); ++i) {
    put(0, kernel.facts.first_parameter + kernel.facts.parameters[i].offset, grid.arguments[i]);
  }
  put(2, 0, kernel.facts.literals);
  put(3, 0, kernel.cubin.Constants());
  put(4, 0, kernel.cubin.AddressesOfVariables(grid.variables));
  return banks;
}

std::vector<Lanes> LiteralValues(const Kernel& kernel, const std::vector<Region>& banks) {
  std::vector<Lanes> values;
  for (const Literal& literal : kernel.program.literals) {
    uint32_t word = literal.value;
    const absl::Span<uint8_t> bytes(reinterpret_cast<uint8_t*>(&word), sizeof(word));
    if (literal.bank.has_value() &&
        (*literal.bank >= banks.size() || !banks[*literal.bank].Read(literal.value, bytes).ok())) {
      Stop(absl::StrCat("unknown constant c[0x", absl::Hex(*literal.bank), "][0x",
                        absl::Hex(literal.value), "] in ", kernel.name));
    }
    values.emplace_back().fill(word);
  }
  return values;
}

void RunBlock(Block& block, uint32_t threads, std::mt19937& random, Trace& longest) {
  std::vector<std::unique_ptr<Warp>> warps;
  for (uint32_t first = 0; first < threads; first += kLanes) {
    warps.push_back(
        std::make_unique<Warp>(block, first, std::min<uint32_t>(threads - first, kLanes)));
  }
  // Each turn takes every warp to the block's barrier, which does not wait for those that exit.
  while (!warps.empty()) {
    std::ranges::shuffle(warps, random);
    for (const auto& warp : warps) {
      warp->Run();
      if (warp->HasExited() && warp->trace().size() > longest.size()) longest = warp->trace();
    }
    std::erase_if(warps, [](const auto& warp) { return warp->HasExited(); });
  }
}

}  // namespace

Trace RunGrid(const Kernel& kernel, const Grid& grid, DeviceMemory& memory, bool traces) {
  const std::vector<Region> banks = ConstantBanks(kernel, grid);
  const std::vector<Lanes> literals = LiteralValues(kernel, banks);
  std::mt19937 random(grid.blocks);
  std::vector<uint32_t> order(grid.blocks);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  Trace longest;
  for (const uint32_t index : order) {
    Block block = {kernel,
                   banks,
                   literals,
                   memory,
                   Region(kernel.facts.shared_bytes),
                   index,
                   traces && index == 0};
    RunBlock(block, grid.block_size, random, longest);
  }
  return longest;
}

}  // namespace keygrove::simulated
