// The PTX that nvcc made of the kernels, run by an interpreter behind the emulator. Unlike the
// emulator's own kernels, it has been through nvcc's front end and has the device's intrinsics.
#include <cxxabi.h>

#include <typeinfo>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/ceiling.h"
#include "kernels/cuda/emulator.h"
#include "kernels/cuda/variants/table.h"
#include "tests/ptx/run.h"
#include "tests/support/keys.h"

namespace keygrove {
namespace {

std::string Demangled(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), &free);
  return text == nullptr ? name : absl::StrReplaceAll(text.get(), {{" ", ""}});
}

const ptx::Function* KernelNamed(const std::string& name) {
  static const auto* const kPrograms =
      new std::array{ptx::ReadProgram(Slurp("kernels/cuda/device_kernels.ptx")),
                     ptx::ReadProgram(Slurp("kernels/cuda/variants/device_variants.ptx"))};
  const ptx::Function* found = nullptr;
  for (const ptx::Program& program : *kPrograms) {
    for (const auto& [mangled, function] : program.functions) {
      if (Demangled(mangled.c_str()).starts_with("voidkeygrove::" + name)) found = &function;
    }
  }
  CHECK(found != nullptr) << "the PTX has no " << name;
  return found;
}

// Only a variant has a limit on its registers.
template <class Body, int kRegisters = 0>
void Interpret(const LaunchArgs& args, GridPoint point) {
  static const ptx::Function* const kKernel =
      KernelNamed(kRegisters == 0 ? absl::StrCat("Kernel<", Demangled(typeid(Body).name()), ">")
                                  : absl::StrCat("VariantKernel<", Demangled(typeid(Body).name()),
                                                 ",", kRegisters, ">"));
  ptx::RunThread(*kKernel, args, point);
}

template <class Body>
struct InPtx {
  static EmulatedKernel Get() { return &Interpret<Body>; }
};

struct VariantInPtx {
  using Kernel = EmulatedKernel;

  template <class Body, int kRegisters>
  static Kernel Get(uint32_t /*block_size*/) {
    return &Interpret<Body, kRegisters>;
  }
};

EmulatedKernel FindInPtx(KernelKind kind, const LeafParams& params) {
  return KernelTable<InPtx>::Find(kind, params);
}

// A card of one thread computes whole leaves, and a large one computes chains.
std::unique_ptr<Backend> PtxCard(uint32_t threads, KernelFinder<EmulatedKernel> find = &FindInPtx) {
  const std::shared_ptr<CardDriver> emulator =
      Emulator::Create({.resident_threads = threads, .find_kernel = std::move(find)});
  return Must(std::move(OfferCards("cuda", emulator).front().backend));
}

TEST(Ptx, EveryKernelMatchesThePlainScheme) {
  std::mt19937 random(1);
  const std::unique_ptr<Backend> by_leaves = PtxCard(1);
  const std::unique_ptr<Backend> by_chains = PtxCard(1024);
  for (const LeafParams& params : AllLeafParams()) {
    if (params.log_w == 8 && !FullRun()) continue;  // It only repeats W4's chain loop more often.
    EXPECT_TRUE(BatchMatchesPlain(*by_leaves, {params, 20}, {1}, random)) << Label(params);
    EXPECT_TRUE(BatchMatchesPlain(*by_chains, {params, 20}, {0}, random)) << Label(params);
  }
}

TEST(Ptx, TheExperimentalSchemesKernelsMatchToo) {
  std::mt19937 random(4);
  const std::unique_ptr<Backend> card = PtxCard(1);
  for (const char* name : {"XMSS-C640-SHA2_10_256", "MSS-SHA2_H10W2", "MSS-SHA2_H10W3"}) {
    EXPECT_TRUE(BatchMatchesPlain(*card, Set(name).top(), {1}, random)) << name;
  }
}

TEST(Ptx, KeysAbreastMatchThePlainScheme) {
  std::mt19937 random(2);
  const auto without_leaves = [](KernelKind kind, const LeafParams& params) {
    const EmulatedKernel refuse = [](const LaunchArgs&, GridPoint) { ADD_FAILURE(); };
    return kind == KernelKind::kLeaves ? refuse : FindInPtx(kind, params);
  };
  EXPECT_TRUE(BatchMatchesPlain(*PtxCard(1, without_leaves), Set("XMSS-SHA2_20_256").top(), {1},
                                random, kWarpSize));
}

TEST(Ptx, EveryVariantMatchesThePlainScheme) {
  std::mt19937 random(3);
  for (const KernelVariant<EmulatedKernel>& variant : VariantTable<VariantInPtx>::List()) {
    EXPECT_TRUE(BatchMatchesPlain(*PtxCard(1, variant.Finder(&FindInPtx)), {variant.params, 20},
                                  {0}, random))
        << variant.name;
  }
}

TEST(Ptx, TheCeilingKernelsMatchTheEmulators) {
  using enum HashFunction;
  const auto in_ptx = Emulator::Create({.find_kernel = &FindInPtx});
  const auto on_host = Emulator::Create({});
  for (const HashFunction hash : {kSha256, kSha512, kShake128, kShake256}) {
    EXPECT_EQ(Must(RunCeiling(*in_ptx, 0, hash, /*steps=*/3)).last_value,
              Must(RunCeiling(*on_host, 0, hash, /*steps=*/3)).last_value);
  }
}

}  // namespace
}  // namespace keygrove
