// The machine code that ships, against the plain schemes: card_test's cases for a real card.
#include <filesystem>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "tests/simulated_card/interpreter/kernel.h"
#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/programs.h"

namespace keygrove::simulated {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr char kShippedCode[] = "tests/simulated_card/machine_code";

// `cases` are parts of their names.
Outcome RunCardTest(const Words& cases, Variables variables) {
  std::string filter = "--gtest_filter=";
  for (const std::string& name : cases) absl::StrAppend(&filter, "*", name, "*/real:");
  variables["REPORTS"] = "1";
  return Simulate({"card_test", filter}, variables).Wait();
}

class MachineCode : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (GetParam() == 90) return;
    if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
    if (!HasCodeFor(kShippedCode,
                    *std::ranges::find(kArchitectures, GetParam(), &Architecture::number))) {
      GTEST_SKIP() << "this build has no code for it; --config=all_cards has";
    }
  }
};

std::string NameOfCard(const testing::TestParamInfo<int>& info) {
  return absl::StrCat("sm_", info.param);
}
INSTANTIATE_TEST_SUITE_P(, MachineCode, testing::Values(90), NameOfCard);
INSTANTIATE_TEST_SUITE_P(Full, MachineCode, testing::Values(75, 80, 86, 89, 100, 120), NameOfCard);

// card_test's other cases make more keys than an interpreter has time for. If a new kernel is "not
// launched", name the case that runs it here.
TEST_P(MachineCode, EveryKernelMatchesThePlainScheme) {
  const Outcome outcome = RunCardTest({"BothShapes", "AnyMix", "JobsTaller", "EachLayerSigns",
                                       "Buffers", "Abreast", "Experimental", "Ceiling"},
                                      {{"ARCH", absl::StrCat(GetParam())}});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, Not(HasSubstr("SKIPPED")));
  EXPECT_THAT(outcome.err, HasSubstr("every kernel was launched"));
  EXPECT_THAT(outcome.err, HasSubstr("everything was released"));
}

class ChangedCode : public testing::Test {
 protected:
  // Runs a case on LMS with SHA-256 and n = 24. In that kind's kernel for chains, the last `from`
  // has become `to`.
  Outcome RunWith(const std::string& from, const std::string& to) const {
    for (const auto& entry : std::filesystem::directory_iterator(kShippedCode)) {
      const std::string name = entry.path().filename();
      if (name.ends_with(".sm_90.cubin")) Spit(folder_ / name, Slurp(entry.path()));
      if (name.ends_with(".sm_90.sass")) {
        Spit(folder_ / name, Changed(Slurp(entry.path()), from, to));
      }
    }
    return RunCardTest({"AnyMix"}, {{"CODE", folder_.path()}});
  }

  static std::string Changed(std::string listing, const std::string& from, const std::string& to) {
    const auto is_wanted = testing::Matches(testing::ContainsRegex("ChainsBody<Lms.*Sha2.*, 24"));
    for (size_t at = listing.find(kHeading); at != std::string::npos;) {
      at += kHeading.size();
      const std::string symbol = listing.substr(at, listing.find('\n', at) - at);
      at = listing.find(kHeading, at);
      if (is_wanted(Demangled(symbol))) {
        return listing.replace(listing.rfind(from, at), from.size(), to);
      }
    }
    LOG(FATAL) << "the listing has no such kernel";
  }

  ScratchFolder folder_;
};

TEST_F(ChangedCode, OneRowOfOneTruthTableIsCaught) {
  EXPECT_THAT(RunWith(", 0x96, !PT", ", 0x96, !PT"), Exits(0, "not launched: "));
  const Outcome outcome = RunWith(", 0x96, !PT", ", 0x16, !PT");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.out, HasSubstr("has a wrong root"));
}

TEST_F(ChangedCode, AnUnknownInstructionStopsTheProgram) {
  const Outcome outcome = RunWith("LOP3.LUT", "LOP4.LUT");
  EXPECT_EQ(outcome.exit_code, kStopExitCode);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("ChainsBody.* unknown instruction .* LOP4.LUT"));
}

}  // namespace
}  // namespace keygrove::simulated
