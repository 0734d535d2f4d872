// The real server, on cards whose driver fails, dawdles or never answers.
#include <unistd.h>

#include <filesystem>

#include "absl/time/clock.h"
#include "tests/simulated_card/programs.h"
#include "tests/support/daemon.h"

namespace keygrove::simulated {
namespace {

using testing::HasSubstr;
using testing::Not;

class CardServer : public Daemon {
 protected:
  // Start runs kKeygroved from the working folder, so in this one that path is the simulated
  // server.
  CardServer() {
    const std::filesystem::path link = std::filesystem::path(home_.path()) / kKeygroved;
    std::filesystem::create_directories(link.parent_path());
    std::filesystem::create_symlink(std::filesystem::absolute("tests/simulated_card/keygroved"),
                                    link);
  }

  void StartWith(Variables variables, const Words& flags = {}) {
    variables["CODE"] = std::filesystem::absolute("tests/simulated_card/machine_code");
    prepare_server_ = [home = home_.path(), set = Setting(SmallCards(variables))] {
      set();
      CHECK_EQ(chdir(home.c_str()), 0);
    };
    Start(flags + Words{"--drain-seconds", "1"});
  }

  Outcome GenOn(const std::string& backend) {
    Child child(Words{kKeygrove} +
                Gen(scratch_ / ("keys-" + std::to_string(++orders_)), {"--backend", backend}));
    return EndOf(child);
  }

  void ExpectTheCpuToServeAtOnce() {
    for (const char* backend : {"cpu", "auto"}) {
      const absl::Time start = absl::Now();
      EXPECT_THAT(GenOn(backend), Succeeds()) << backend;
      EXPECT_LT(absl::Now() - start, kLessThanAnyLimit) << backend;
    }
  }

  Outcome Terminate() {
    server_->Signal(SIGTERM);
    return EndOf(*server_);
  }

  bool IsLive() const { return Health({"--live"}).exit_code == 0; }

  ScratchFolder home_;
  int orders_ = 0;
};

// Waking is given a minute, after which the log would say so.
TEST_F(CardServer, ADriverThatNeverWakesHoldsUpNeitherTheCpuNorSigterm) {
  for (const char* fault : {"init-blocks", "context-blocks"}) {
    SCOPED_TRACE(fault);
    StartWith({{"FAULT", fault}});
    Child devices(Words{kKeygrove} + Remote({"devices"}));
    Child waiting(Words{kKeygrove} + Gen(scratch_ / fault, {"--backend", "cuda"}));
    ASSERT_TRUE(Logs(" blocks\n"));
    ExpectTheCpuToServeAtOnce();
    EXPECT_TRUE(BecomesReady());
    const Outcome outcome = Terminate();
    EXPECT_THAT(outcome, Succeeds());
    EXPECT_THAT(outcome.err, Not(HasSubstr("did not return within")));
  }
}

TEST_F(CardServer, ALaunchThatBlocksHoldsUpNeitherTheCpuNorSigterm) {
  StartWith({{"FAULT", "launch-blocks"}});
  Child waiting(Words{kKeygrove} + Gen(out_, {"--backend", "cuda"}));
  ASSERT_TRUE(Logs("cudaLaunchKernel blocks"));
  ExpectTheCpuToServeAtOnce();
  EXPECT_THAT(Terminate(), Succeeds());
}

TEST_F(CardServer, ARequiredGpuMakesItReadyOnlyOnceACardWorks) {
  for (const std::string fault : {"slow-init", "slow-context"}) {
    SCOPED_TRACE(fault);
    const std::string gate = scratch_ / fault;
    StartWith({{"FAULT", fault}, {"SLOW_UNTIL", gate}}, {"--require-gpu"});
    ASSERT_TRUE(Logs(" is slow"));
    ExpectTheCpuToServeAtOnce();
    EXPECT_THAT(Health(), Exits(5, "not ready"));
    EXPECT_TRUE(IsLive());
    Spit(gate, "open");
    EXPECT_TRUE(BecomesReady());
    EXPECT_THAT(GenOn("cuda"), Succeeds());
    EXPECT_THAT(Terminate(), Exits(0, "everything was released"));
  }
}

TEST_F(CardServer, APassingErrorIsTriedAgain) {
  for (const std::string fault : {"oom-once", "busy-once"}) {
    SCOPED_TRACE(fault);
    StartWith({{"FAULT", fault}}, {"--require-gpu"});
    EXPECT_TRUE(BecomesReady());
    EXPECT_THAT(GenOn("cuda"), Succeeds());
    const Outcome outcome = Terminate();
    EXPECT_THAT(outcome, Exits(0, fault + " strikes"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("device_retired")));
  }
}

TEST_F(CardServer, ACardThatStaysFullLeavesItUnreadyButAlive) {
  StartWith({{"FAULT", "oom"}}, {"--require-gpu"});
  ASSERT_TRUE(Logs("out of memory"));
  EXPECT_THAT(Health(), Exits(5, "not ready"));
  EXPECT_TRUE(IsLive());
  EXPECT_THAT(Terminate().err, Not(HasSubstr("device_retired")));
}

TEST_F(CardServer, LosingEveryCardFailsLivenessIfAGpuIsRequired) {
  for (const char* fault : {"sticky", "launch-blocks"}) {
    SCOPED_TRACE(fault);
    StartWith({{"FAULT", fault}}, {"--require-gpu"});
    ASSERT_TRUE(BecomesReady());
    EXPECT_TRUE(IsLive());
    EXPECT_THAT(GenOn("cuda"), Exits(5, kUuidOfCard0));
    EXPECT_TRUE(BecomesReady(false));
    EXPECT_TRUE(Eventually([&] { return !IsLive(); }));
    const Outcome outcome = Terminate();
    EXPECT_THAT(outcome, Succeeds());
    EXPECT_THAT(outcome.err,
                testing::ContainsRegex(std::string("device_retired[^\n]*") + kUuidOfCard0));
  }
}

TEST_F(CardServer, LosingOneOfTwoCardsLeavesItReady) {
  StartWith({{"CARDS", "2"}, {"FAULT", "wrong"}, {"FAULTY_CARD", "0"}}, {"--require-gpu"});
  ASSERT_TRUE(Logs("device_retired"));
  EXPECT_TRUE(BecomesReady());
  EXPECT_TRUE(IsLive());
  EXPECT_THAT(GenOn("cuda"), Succeeds());
}

}  // namespace
}  // namespace keygrove::simulated
