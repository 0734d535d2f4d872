#include "engine/devices/race.h"

#include "tests/support/keys.h"

namespace keygrove {
namespace {

// Batches of 20 ms on two back ends, which each finish a given number of leaves in that time.
class Racing : public testing::Test {
 protected:
  Racing() {
    for (Device& device : devices_) route_.stations.push_back({&device, {{1, 100}, 5000}});
  }

  std::array<int, 2> TurnsOf(std::array<int, 2> leaves, int batches, StationSet set = 3) {
    std::array<int, 2> turns = {};
    for (int i = 0; i < batches; ++i) {
      const size_t station = race_.Pick(route_, set);
      ++turns[station];
      race_.Record(route_.stations[station], leaves[station], 0.02);
    }
    return turns;
  }

  Device devices_[2] = {{{}, absl::UnavailableError(""), {}}, {{}, absl::UnavailableError(""), {}}};
  Route route_;
  Race race_;
};

TEST_F(Racing, ALoserCostsUnderOnePercent) {
  for (const int leaves : {1, 50, 90, 98}) {
    EXPECT_LT(TurnsOf({100, leaves}, 1000)[1] * (100 - leaves), 1000) << leaves;
  }
}

TEST_F(Racing, ALeaderThatSlowsDownLosesAtOnce) {
  TurnsOf({100, 90}, 100);
  EXPECT_LE(TurnsOf({60, 90}, 50)[0], 1);
}

TEST_F(Racing, ALoserThatSpeedsUpIsFound) {
  TurnsOf({100, 60}, 10);
  TurnsOf({100, 120}, 150);
  EXPECT_GE(TurnsOf({100, 120}, 100)[1], 95);
}

TEST_F(Racing, OnlyMembersOfTheSetGetATurn) { EXPECT_EQ(TurnsOf({100, 1}, 20, Only(1))[1], 20); }

}  // namespace
}  // namespace keygrove
