#include "tests/simulated_card/runtime/machine.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/simulated_card/runtime/faults.h"
#include "tests/simulated_card/runtime/registration.h"

namespace keygrove::simulated {
namespace {

thread_local int current_card = 0;

}  // namespace

Machine::Machine(const Settings& settings) : settings_(settings) {
  for (int number = 0; number < settings.cards; ++number) cards_.emplace_back(number, settings);
}

// Never destroyed at exit, when abandoned threads may still call.
Machine*& Machine::Current() {
  static auto* machine = new Machine(Settings::FromEnvironment());
  return machine;
}

Machine& Machine::Get() { return *Current(); }

void Machine::Restart(const Settings& settings) {
  delete std::exchange(Current(), new Machine(settings));
  current_card = 0;
}

cudaError_t Machine::Initialize() {
  if (settings_.fault == Fault::kInitError) return cudaErrorSystemNotReady;
  if (cards_.empty()) return cudaErrorNoDevice;
  std::call_once(initialized_, [&] {
    if (settings_.fault == Fault::kInitBlocks) BlockForever("starting the driver");
    if (settings_.fault == Fault::kSlowInit) BeSlow("starting the driver", settings_);
    library_.emplace(settings_.code, ArchitectureNumbered(settings_.architecture));
  });
  return cudaSuccess;
}

Card* Machine::CardNumbered(int number) {
  return number >= 0 && number < CountCards() ? &cards_[number] : nullptr;
}

Card& Machine::CurrentCard() { return cards_.at(current_card); }

void Machine::SetCurrentCard(int number) { current_card = number; }

const Kernel* Machine::FindKernel(const void* stub) {
  const auto found = RegisteredKernels().find(stub);
  return found == RegisteredKernels().end() ? nullptr : &library_->Load(found->second);
}

void Machine::CountAsLaunched(const void* stub) {
  const std::scoped_lock lock(mutex_);
  launched_.insert(stub);
}

std::set<std::string> Machine::KernelsNotLaunched() {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> names;
  for (const auto& [stub, symbol] : RegisteredKernels()) {
    if (!launched_.contains(stub)) names.insert(Demangled(symbol));
  }
  return names;
}

std::string Machine::Leftovers() {
  size_t allocations = 0;
  for (Card& card : cards_) allocations += card.Allocations();
  std::vector<std::string> parts;
  for (const auto& [kind, count] :
       {std::pair("streams", streams.size()), std::pair("events", events.size()),
        std::pair("device allocations", allocations),
        std::pair("pinned allocations", pinned.size())}) {
    if (count > 0) parts.push_back(absl::StrCat(kind, ": ", count));
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace keygrove::simulated
