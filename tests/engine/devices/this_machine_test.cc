// A signer leaves the GPUs asleep unless it is asked to use them.
#include <sched.h>

#include <cstdlib>

#include "tests/support/child.h"

namespace keygrove {
namespace {

class CardWaking : public testing::Test {
 protected:
  CardWaking() { Spit(message_, "firmware"); }

  void SetUp() override {
    const Outcome devices = Traced({"devices"});
    if (devices.out.find("built without CUDA") != std::string::npos) {
      GTEST_SKIP() << "this build has no CUDA";
    }
    ASSERT_TRUE(LookedForTheDriver(devices));
  }

  // With or without a driver, the dynamic loader tells when the CUDA runtime asks for its library.
  static Outcome Traced(const Words& words) {
    return Keygrove(words, [] {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): the child has one thread.
      setenv("LD_DEBUG", "libs", 1);
      // On one core, a few seconds of work are enough for `auto` to want the cards.
      cpu_set_t core = {};
      CPU_SET(sched_getcpu(), &core);
      sched_setaffinity(0, sizeof(core), &core);
    });
  }
  static bool LookedForTheDriver(const Outcome& outcome) {
    return outcome.err.find("libcuda.so") != std::string::npos;
  }

  void Make(const std::string& params) const {
    ASSERT_THAT(
        Keygrove({"gen", "--params", params, "--backend", "cpu", "--out", scratch_ / "keys"}),
        Succeeds());
  }
  Words Sign(const std::string& name) const {
    return {"sign", "--key", key_, "--in", message_, "--out", scratch_ / name};
  }
  static void ExpectAsleep(const Words& words) {
    const Outcome outcome = Traced(words);
    EXPECT_EQ(outcome.exit_code, 0) << words.front();
    EXPECT_FALSE(LookedForTheDriver(outcome)) << words.front();
  }

  ScratchFolder scratch_;
  const std::string key_ = scratch_ / "keys/key-000000.key";
  const std::string message_ = scratch_ / "message";
};

TEST_F(CardWaking, AStatefulSignatureNeverDoes) {
  Make("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4");
  ExpectAsleep(Sign("signature"));
}

TEST_F(CardWaking, AStatelessSignatureDoesOnlyIfAsked) {
  Make("SLH-DSA-SHA2-128f");
  ExpectAsleep(Sign("first"));
  EXPECT_TRUE(LookedForTheDriver(Traced(Sign("second") + Words{"--backend", "cuda"})));
}

TEST_F(CardWaking, ALongAdvanceDoesOnlyIfAsked) {
  const std::string level = "LMS_SHAKE_M32_H10/LMOTS_SHAKE_N32_W8";
  Make(level + "," + level);
  ExpectAsleep({"advance", "--key", key_, "--to", "300500"});
  EXPECT_TRUE(LookedForTheDriver(
      Traced({"advance", "--key", key_, "--to", "600500", "--backend", "auto"})));
}

}  // namespace
}  // namespace keygrove
