#include "tests/simulated_card/interpreter/cycles.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

#include "absl/log/check.h"
#include "absl/strings/str_split.h"

namespace keygrove::simulated {
namespace {

struct ReplayedWarp {
  size_t done = 0;
  uint64_t free_at = 0;
  std::array<uint64_t, 8> scoreboards = {};

  uint64_t ReadyFor(const Timing& next) const {
    uint64_t cycle = free_at;
    for (size_t board = 0; next.awaits >> board != 0; ++board) {
      if ((next.awaits >> board & 1) != 0) cycle = std::max(cycle, scoreboards[board]);
    }
    return cycle;
  }
};

std::string_view MnemonicIn(std::string_view line) {
  const std::vector<std::string_view> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  return words.at(words.at(1).starts_with('@') ? 2 : 1);
}

}  // namespace

Timing Timing::Of(std::string_view line, std::string_view code) {
  uint64_t upper = 0;
  CHECK_EQ(code.size(), 2 * sizeof(upper));
  std::memcpy(&upper, &code[sizeof(upper)], sizeof(upper));
  Timing timing;
  timing.stall = std::max<uint8_t>(upper >> 41 & 15, 1);
  timing.writes = upper >> 46 & 7;
  timing.reads = upper >> 49 & 7;
  timing.awaits = upper >> 52 & 63;

  const std::string_view mnemonic = MnemonicIn(line);
  const auto is_any = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](auto start) { return mnemonic.starts_with(start); });
  };
  // Global memory is taken to be in the second cache, and all else in the first.
  timing.latency = is_any({"LDG", "LD."}) ? 270 : 35;
  if (is_any({"U", "LD", "ST", "S2", "R2U", "B", "WARPSYNC", "EXIT", "CALL", "RET", "NOP"})) {
    return timing;
  }
  // Each unit has sixteen lanes, and a product of 64 bits goes through twice.
  timing.unit = is_any({"IMAD", "HFMA2"}) ? kMultiplier : kLogic;
  timing.busy = is_any({"IMAD.WIDE", "IMAD.HI"}) ? 4 : 2;
  return timing;
}

uint64_t CyclesOf(absl::Span<const Timing> timings, const Trace& trace, int warps) {
  constexpr uint64_t kCyclesToJump = 8;
  constexpr uint64_t kCyclesToReadOperands = 10;
  std::vector<ReplayedWarp> running(trace.empty() ? 0 : warps);
  std::array<uint64_t, 3> unit_free_at = {};
  uint64_t now = 0;
  const auto issues_at = [&](const ReplayedWarp& warp) {
    const Timing& next = timings[trace[warp.done]];
    return std::max({now, warp.ReadyFor(next), unit_free_at[next.unit]});
  };
  // The scheduler stays with a warp while it can, and then takes the one that is furthest behind.
  for (auto last = running.begin(); !running.empty();) {
    last = std::ranges::min_element(running, {}, [&](const ReplayedWarp& warp) {
      return std::tuple(issues_at(warp), &warp != &*last, warp.done);
    });
    const uint64_t cycle = issues_at(*last);
    const uint32_t place = trace[last->done++];
    const Timing& issued = timings[place];
    now = cycle + 1;
    unit_free_at[issued.unit] = cycle + issued.busy;
    last->free_at = cycle + issued.stall;
    auto& boards = last->scoreboards;
    boards[issued.reads] = std::max(boards[issued.reads], cycle + kCyclesToReadOperands);
    boards[issued.writes] = std::max(boards[issued.writes], cycle + issued.latency);
    if (last->done == trace.size()) {
      running.erase(last);
      last = running.begin();
    } else if (trace[last->done] != place + 1) {
      last->free_at += kCyclesToJump;
    }
  }
  return now;
}

uint64_t CyclesOfLaunch(absl::Span<const Timing> timings, const Trace& trace, Occupancy occupancy) {
  constexpr uint32_t kSchedulers = 4;
  const auto [blocks, warps_in_block, multiprocessors, resident] = occupancy;
  const auto wave_of = [&](uint32_t some_blocks) {
    return CyclesOf(
        timings, trace,
        static_cast<int>((some_blocks * warps_in_block + kSchedulers - 1) / kSchedulers));
  };
  const uint32_t on_busiest = (blocks + multiprocessors - 1) / multiprocessors;
  const uint32_t full_waves = on_busiest / resident;
  return (full_waves == 0 ? 0 : full_waves * wave_of(resident)) + wave_of(on_busiest % resident);
}

}  // namespace keygrove::simulated
