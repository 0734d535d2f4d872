// Runs the CPU's kernels for tools/arm/kernel_checks.py, with little else to compile.
//
//   probe answers   self-tests every kind of leaf on every back end, and prints each verdict
//   probe steps     walks a chain in each chain loop, for a tracer. It prints a line for each walk,
//                   and calls MarkTrace before and after it
#include <cstdio>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/devices/self_test.h"
#include "kernels/cpu/backend.h"
#include "kernels/cpu/driver.h"
#include "schemes/core/plain_hash.h"
#include "schemes/params.h"
#include "schemes/table.h"

extern "C" [[gnu::noinline]] void MarkTrace() { asm volatile(""); }

namespace keygrove {
namespace {

std::vector<LeafParams> EveryKindOfLeaf() {
  std::vector<LeafParams> kinds = AllLeafParams();
  std::ranges::copy(ExperimentalLeafParams(), std::back_inserter(kinds));
  return kinds;
}

std::string NameOfKind(const LeafParams& leaf) {
  return absl::StrCat(RowOf(leaf.scheme).aliases.front().name, "\t", NameOf(leaf.hash), "\t",
                      leaf.n);
}

absl::Status SelfTest(Backend& backend, const LeafParams& leaf) {
  const absl::StatusOr<BatchShape> shape = backend.ShapeFor(leaf);
  if (!shape.ok()) return shape.status();
  if (shape->lanes == 0) return NoKernel();
  absl::Status alone = RunSelfTest(backend, leaf, shape->lanes);
  if (!alone.ok() || shape->keys_abreast == 1) return alone;
  return RunSelfTest(backend, leaf, 2 * kKeysAbreast, kKeysAbreast);
}

void PrintAnswers() {
  for (const BackendOffer& offer : OfferCpuBackends()) {
    for (const LeafParams& leaf : EveryKindOfLeaf()) {
      const absl::Status status =
          offer.backend.ok() ? SelfTest(**offer.backend, leaf) : offer.backend.status();
      std::puts(absl::StrCat(offer.name, "\t", NameOfKind(leaf), "\t", status.ToString()).c_str());
    }
  }
}

void WalkChains(const std::string& name, const LaneKernel& kernel, const LeafParams& leaf) {
  // No other loop in a kernel has as many turns.
  constexpr int kSteps = 7;
  const auto trace = [&](std::string_view shape, int steps, const auto& walk) {
    std::puts(absl::StrCat(name, "\t", shape, "\t", kernel.lanes, "\t", steps).c_str());
    MarkTrace();
    walk();
    MarkTrace();
  };
  const TreeInput tree = {.height = 10};
  Node node;
  const std::vector<ChainTask> chains(kMaxLanes, {.tree = &tree, .end = kSteps, .value = &node});
  trace("alone", kSteps, [&] { kernel.finish_chains(chains.data()); });
  if (kernel.leaves_abreast == nullptr) return;
  const std::vector<NodeTask> leaves(kMaxLanes, {.tree = &tree, .result = &node});
  trace("abreast", leaf.chains * ((1 << leaf.log_w) - 1),
        [&] { kernel.leaves_abreast(leaf, leaves.data()); });
}

// Many kinds of leaf share a chain loop, and so may two back ends.
void WalkEachChainLoop() {
  std::set<decltype(LaneKernel::finish_chains)> seen = {nullptr};
  for (const InstructionSet& set : InstructionSets()) {
    for (const LeafParams& leaf : EveryKindOfLeaf()) {
      const LaneKernel kernel = set.supported ? set.select(leaf) : LaneKernel();
      if (!seen.insert(kernel.finish_chains).second) continue;
      WalkChains(absl::StrCat(set.name, "\t", NameOfKind(leaf)), kernel, leaf);
    }
  }
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode == "answers") {
    keygrove::PrintAnswers();
  } else if (mode == "steps") {
    keygrove::WalkEachChainLoop();
  } else {
    std::fputs("usage: probe answers|steps\n", stderr);
    return 2;
  }
  return 0;
}
