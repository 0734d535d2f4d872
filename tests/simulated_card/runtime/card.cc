#include "tests/simulated_card/runtime/card.h"

#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/runtime/properties.h"

namespace keygrove::simulated {
namespace {

Settings SettingsOfCard(int card, Settings settings) {
  if (settings.faulty_card.value_or(card) != card) settings.fault = Fault::kNone;
  return settings;
}

}  // namespace

Card::Card(int number, const Settings& settings)
    : number_(number),
      settings_(SettingsOfCard(number, settings)),
      properties_(PropertiesOf(number, settings)),
      memory_(number) {}

bool Card::Strikes(Fault fault) {
  if (settings_.fault != fault) return false;
  if (!std::exchange(has_struck_, true)) {
    Note(absl::StrCat(NameOf(fault), " strikes card ", number_));
  }
  return true;
}

bool Card::StrikesOnce(Fault fault) { return !has_struck_ && Strikes(fault); }

cudaError_t Card::Open() {
  const std::scoped_lock lock(mutex_);
  if (has_context_) return cudaSuccess;
  if (StrikesOnce(Fault::kBusyOnce)) return cudaErrorDevicesUnavailable;
  if (Strikes(Fault::kContextBlocks)) BlockForever("making a context");
  if (Strikes(Fault::kSlowContext)) BeSlow("making a context", settings_);
  has_context_ = true;
  return cudaSuccess;
}

cudaError_t Card::Health() {
  const std::scoped_lock lock(mutex_);
  return crash_;
}

cudaError_t Card::Allocate(size_t size, uint64_t& address) {
  const std::scoped_lock lock(mutex_);
  if (StrikesOnce(Fault::kOomOnce) || Strikes(Fault::kOom) || size > properties_.totalGlobalMem) {
    return cudaErrorMemoryAllocation;
  }
  address = memory_.Allocate(size);
  return cudaSuccess;
}

cudaError_t Card::Free(uint64_t address) {
  const std::scoped_lock lock(mutex_);
  if (FinishLocked() != cudaSuccess) return crash_;
  return memory_.Free(address) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t Card::Finish() {
  const std::scoped_lock lock(mutex_);
  return FinishLocked();
}

cudaError_t Card::FinishLocked() {
  for (const std::unique_ptr<Stream>& stream : streams_) {
    if (crash_ != cudaSuccess) break;
    if (Remember(stream->RunUpTo(stream->end())) == cudaErrorNotReady) {
      BlockForever("freeing memory of a hung card");
    }
  }
  return crash_;
}

size_t Card::Allocations() {
  const std::scoped_lock lock(mutex_);
  return memory_.allocations() - variables_.size();
}

Stream& Card::NewStream() {
  const std::scoped_lock lock(mutex_);
  return *streams_.emplace_back(std::make_unique<Stream>());
}

cudaError_t Card::AddTransfer(Stream& stream, uint64_t address, size_t size,
                              std::function<absl::Status()> transfer) {
  if (size == 0) return cudaSuccess;
  if (!memory_.Holds(address, size)) return cudaErrorInvalidValue;
  stream.Add([=, transfer = std::move(transfer)] {
    if (const absl::Status status = transfer(); !status.ok()) {
      Stop(absl::StrCat("a copy takes ", size, " bytes at 0x", absl::Hex(address), ", but ",
                        status.message()));
    }
    return cudaSuccess;
  });
  return cudaSuccess;
}

cudaError_t Card::Upload(Stream& stream, uint64_t to, absl::Span<const uint8_t> from) {
  const std::scoped_lock lock(mutex_);
  watchers_[&stream].SeeUpload(from);
  return AddTransfer(stream, to, from.size(), [=, this] { return memory_.Write(to, from); });
}

cudaError_t Card::Download(Stream& stream, absl::Span<uint8_t> to, uint64_t from) {
  const std::scoped_lock lock(mutex_);
  SelfTestWatcher& watcher = watchers_[&stream];
  const bool is_wrong =
      Strikes(Fault::kWrong) || (!watcher.is_self_test() && Strikes(Fault::kWrongLater));
  watcher.SeeDownload();
  return AddTransfer(stream, from, to.size(), [=, this] {
    absl::Status status = memory_.Read(from, to);
    if (is_wrong) Corrupt(to);
    return status;
  });
}

cudaError_t Card::Fill(Stream& stream, uint64_t address, size_t size, uint8_t value) {
  const std::scoped_lock lock(mutex_);
  return AddTransfer(stream, address, size, [=, this] {
    return memory_.Write(address, std::vector<uint8_t>(size, value));
  });
}

uint64_t Card::AddressOfVariables(const Cubin& cubin) {
  const auto [entry, is_new] = variables_.try_emplace(&cubin);
  if (is_new) {
    const std::string_view values = cubin.Variables();
    entry->second = memory_.Allocate(values.size());
    CHECK_OK(memory_.Write(entry->second,
                           {reinterpret_cast<const uint8_t*>(values.data()), values.size()}));
  }
  return entry->second;
}

cudaError_t Card::Launch(Stream& stream, const Kernel& kernel, Grid grid) {
  const std::scoped_lock lock(mutex_);
  if (!watchers_[&stream].is_self_test()) {
    if (!std::exchange(has_real_work_, true) && settings_.reports) {
      Note(absl::StrCat("card ", number_, " has real work"));
    }
    if (Strikes(Fault::kLaunchBlocks)) BlockForever("cudaLaunchKernel");
    const bool is_ceiling = kernel.name.find("Ceiling") != std::string::npos;
    if (Strikes(Fault::kHang) || (is_ceiling && Strikes(Fault::kCeilingHangs))) {
      stream.Add([] { return cudaErrorNotReady; });
    }
    if (Strikes(Fault::kSticky)) stream.Add([] { return cudaErrorIllegalAddress; });
  }
  grid.variables = AddressOfVariables(kernel.cubin);
  stream.Add([this, &kernel, grid = std::move(grid)] {
    const Trace trace = RunGrid(kernel, grid, memory_, settings_.counts_cycles);
    if (!settings_.counts_cycles) return cudaSuccess;
    cycles_.push_back(CyclesOfLaunch(
        kernel.timings, trace,
        {grid.blocks, (grid.block_size + kLanes - 1) / kLanes,
         static_cast<uint32_t>(properties_.multiProcessorCount),
         static_cast<uint32_t>(ResidentBlocks(properties_, kernel, grid.block_size))}));
    return cudaSuccess;
  });
  return cudaSuccess;
}

std::vector<uint64_t> Card::TakeCycles() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(cycles_, {});
}

cudaError_t Card::Record(Stream& stream, std::shared_ptr<Mark>& mark) {
  const std::scoped_lock lock(mutex_);
  mark = std::make_shared<Mark>(Mark{&stream, stream.end() + 1, {}});
  stream.Add([mark] {
    mark->time = std::chrono::steady_clock::now();
    return cudaSuccess;
  });
  return cudaSuccess;
}

cudaError_t Card::Poll(Stream& stream) {
  const std::scoped_lock lock(mutex_);
  return crash_ != cudaSuccess ? crash_ : Remember(stream.Poll(stream.end()));
}

cudaError_t Card::Poll(const Mark& mark) {
  const std::scoped_lock lock(mutex_);
  return crash_ != cudaSuccess ? crash_ : Remember(mark.stream->Poll(mark.place));
}

bool Card::HasReached(const Mark& mark) {
  const std::scoped_lock lock(mutex_);
  return mark.stream->HasReached(mark.place);
}

cudaError_t Card::Remember(cudaError_t outcome) {
  if (outcome != cudaSuccess && outcome != cudaErrorNotReady) crash_ = outcome;
  return outcome;
}

}  // namespace keygrove::simulated
