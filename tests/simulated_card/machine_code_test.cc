// The machine code that ships, behind the real driver code, against the plain schemes.
#include <filesystem>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "kernels/cuda/cards.h"
#include "kernels/cuda/ceiling.h"
#include "kernels/cuda/emulator.h"
#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/runtime/machine.h"
#include "tests/support/child.h"
#include "tests/support/keys.h"

namespace keygrove::simulated {
namespace {

// A card that runs one block at a time, so that few leaves reach the kernels for full batches.
class SmallCard : public testing::Test {
 protected:
  SmallCard() { settings_.most_resident_blocks = 1; }
  ~SmallCard() override { Close(); }

  Backend& Open() {
    Close();
    Machine::Restart(settings_);
    card_ = Must(std::move(OfferCudaCards().at(0).backend));
    return *card_;
  }

  void Close() {
    card_ = nullptr;
    CHECK(Eventually([] { return Machine::Get().Leftovers().empty(); }))
        << "the back end has left " << Machine::Get().Leftovers();
  }

  Settings settings_;
  std::unique_ptr<Backend> card_;
  std::mt19937 random_{1};
};

class MachineCode : public SmallCard, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    settings_.architecture = GetParam();
    if (GetParam() == 90) return;
    if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
    if (!HasCodeFor(settings_.code, ArchitectureNumbered(GetParam()))) {
      GTEST_SKIP() << "this build has no code for it; --config=all_cards has";
    }
  }

  void CheckLeaves(Backend& card, const LeafParams& params) {
    SCOPED_TRACE(Label(params));
    const TreeParams tree = {params, HasSeedPerLeaf(params) ? 10 : 20};
    EXPECT_TRUE(BatchMatchesPlain(card, tree, {0, 1}, random_)) << "a few leaves";
    EXPECT_TRUE(BatchMatchesPlain(card, tree, {5, 0}, random_)) << "a full batch";
    const BatchShape shape = Must(card.ShapeFor(params));
    if (shape.likes_keys_abreast) {
      EXPECT_TRUE(BatchMatchesPlain(card, tree, {1}, random_, shape.keys_abreast)) << "abreast";
    }
  }

  static void CheckCeilings() {
    using enum HashFunction;
    const std::shared_ptr<CardDriver> driver = Must(OpenCudaDriver());
    for (const HashFunction hash : {kSha256, kSha512, kShake128, kShake256}) {
      const CeilingRun run = Must(RunCeiling(*driver, 0, hash, /*steps=*/3));
      const auto emulator = Emulator::Create({.resident_threads = run.threads});
      EXPECT_EQ(run.last_value, Must(RunCeiling(*emulator, 0, hash, /*steps=*/3)).last_value);
    }
  }
};

std::string NameOfCard(const testing::TestParamInfo<int>& info) {
  return absl::StrCat("sm_", info.param);
}
INSTANTIATE_TEST_SUITE_P(, MachineCode, testing::Values(90), NameOfCard);
INSTANTIATE_TEST_SUITE_P(Full, MachineCode, testing::Values(75, 80, 86, 89, 100, 120), NameOfCard);

TEST_P(MachineCode, EveryKernelMatchesThePlainScheme) {
  Backend& card = Open();
  for (const LeafParams& params : AllLeafParams()) CheckLeaves(card, params);
  for (const LeafParams& params : ExperimentalLeafParams()) {
    if (HasKernel("cuda", params)) CheckLeaves(card, params);
  }
  CheckCeilings();
  EXPECT_THAT(Machine::Get().KernelsNotLaunched(), testing::IsEmpty());
}

class ChangedCode : public SmallCard {
 protected:
  // In the kernel for the chains of kSmallSet, changes the last `from` into `to`.
  void Change(const std::string& from, const std::string& to) {
    const std::filesystem::path shipped = Settings().code;
    for (const auto& entry : std::filesystem::directory_iterator(shipped)) {
      const std::string name = entry.path().filename();
      if (name.ends_with(".sm_90.cubin")) Spit(folder_ / name, Slurp(entry.path()));
      if (name.ends_with(".sm_90.sass"))
        Spit(folder_ / name, Changed(Slurp(entry.path()), from, to));
    }
    settings_.code = folder_.path();
  }

  static std::string Changed(std::string listing, const std::string& from, const std::string& to) {
    constexpr std::string_view kHeading = "Function : ";
    for (size_t at = listing.find(kHeading); at != std::string::npos;) {
      at += kHeading.size();
      const std::string name = Demangled(listing.substr(at, listing.find('\n', at) - at));
      const size_t next = listing.find(kHeading, at);
      if (name.find("ChainsBody<LmsLanes<Sha2<ThreadLanes<unsigned int> >, 24") !=
          std::string::npos) {
        return listing.replace(listing.rfind(from, next), from.size(), to);
      }
      at = next;
    }
    LOG(FATAL) << "the listing has no such kernel";
  }

  testing::AssertionResult Matches() {
    return BatchMatchesPlain(Open(), Set(kSmallSet).top(), {1}, random_);
  }

  ScratchFolder folder_;
};

TEST_F(ChangedCode, OneRowOfOneTruthTableIsCaught) {
  Change(", 0x96, !PT", ", 0x96, !PT");
  EXPECT_TRUE(Matches());
  Change(", 0x96, !PT", ", 0x16, !PT");
  EXPECT_THAT(Matches().message(), testing::HasSubstr("wrong root"));
}

TEST_F(ChangedCode, AnUnknownInstructionStopsTheProgram) {
  Change("LOP3.LUT", "LOP4.LUT");
  EXPECT_EXIT(static_cast<void>(Matches()), testing::ExitedWithCode(kStopExitCode),
              "ChainsBody.* for sm_90: unknown instruction .* LOP4.LUT");
}

}  // namespace
}  // namespace keygrove::simulated
