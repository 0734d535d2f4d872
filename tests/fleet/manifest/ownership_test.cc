// A fleet that was copied or restored hands out no key until it is adopted.
#include "absl/strings/str_cat.h"
#include "fleet/handout/adopt.h"
#include "fleet/manifest/manifest_index.h"
#include "fleet/manifest/take_record.h"
#include "tests/fleet/fleet_commands.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

class FleetCopies : public FleetCommands {
 protected:
  // In the scratch folder, where $F is the fleet's folder.
  void Shell(const std::string& script) const {
    ASSERT_THAT(
        Child({"sh", "-ec", absl::StrCat("cd ", scratch_ / "", "; F=", out_, "; ", script)}).Wait(),
        Succeeds());
  }

  Outcome Take(const std::string& device, const std::string& account = "station") {
    return Child({"env", "KEYGROVE_STATE_DIR=" + (scratch_ / account), kKeygrove, "take", out_,
                  "--device", device, "--out", scratch_ / absl::StrCat("taken-", takes_++)})
        .Wait();
  }
  // AdoptFleet runs in this process, and so reads this account's log.
  Outcome TakeAsTheTestsAccount(const std::string& device) {
    return Keygrove(
        {"take", out_, "--device", device, "--out", scratch_ / absl::StrCat("taken-", takes_++)});
  }

  const std::string adopt_ = "keygrove adopt --fleet " + out_;
  int takes_ = 0;
};

// Each second take is by a new account, so that only the folder itself can tell.
TEST_F(FleetCopies, NoRestoreHandsAKeyOutAgain) {
  List(3);
  int round = 0;
  for (const char* restore :
       {"rm -r $F; cp -a backup $F", "rm -r $F; mkdir $F; cp -r backup/* $F", "cp -a backup/. $F",
        "rm -r $F/taken; cp -a backup/. $F", "rm -r $F/taken; tar -cC backup . | tar -xC $F",
        "rm -r $F/taken; cp -an backup/. $F || true",
        "rm -r $F/keys $F/taken; cp -a backup/keys $F", "cp -an backup/keys $F || true"}) {
    for (const bool backup_has_a_take : {false, true}) {
      SCOPED_TRACE(absl::StrCat(restore, backup_has_a_take ? ", after a take" : ""));
      Shell("rm -rf $F backup");
      Provision();
      if (backup_has_a_take) {
        ASSERT_THAT(Take("D0"), Succeeds());
      }
      Shell("cp -a $F backup");
      ASSERT_THAT(Take("D1"), Succeeds());
      Shell(restore);
      EXPECT_THAT(Take("D1", absl::StrCat("account-", round++)),
                  testing::AnyOf(Exits(2, adopt_), Exits(2, "second copy")));
    }
  }
}

TEST_F(FleetCopies, AnOlderRecordOfTakesOrAnOlderManifestStopsTheFleet) {
  List(3);
  Provision();
  ASSERT_THAT(Take("D0"), Succeeds());
  Shell("cp -a $F backup");
  ASSERT_THAT(Take("D1"), Succeeds());
  Shell("mv $F/taken newer; cp -a backup/taken $F");
  EXPECT_THAT(Take("D2", "other"), Exits(2, "lacks the record that the key of device \"D1\""));
  Shell("rm -r $F/taken; mv newer $F/taken");
  List(4);
  Provision();
  Shell("cp backup/manifest.* $F");
  EXPECT_THAT(Keygrove(Command()), Exits(2, "lacks the last lines of its manifest"));
}

TEST_F(FleetCopies, ARenamedFleetWorksAndACopyWorksOnceItIsAdopted) {
  List(3);
  Provision();
  Shell(
      "mkdir site; mv $F site/fleet; chmod -R go-rwx site; touch site/fleet/keys/*; ln -s "
      "$PWD/site/fleet $F");
  EXPECT_THAT(Take("D0"), Succeeds());
  Shell("rm $F; cp -a site/fleet $F");
  EXPECT_THAT(Take("D1"), Exits(2, adopt_));
  EXPECT_THAT(Keygrove(Command()), Exits(2, adopt_));
  EXPECT_THAT(Check(), Exits(0, adopt_));
  const AdoptedFleet adopted = Must(AdoptFleet(out_));
  EXPECT_EQ(std::tie(adopted.keys, adopted.taken, adopted.copies_removed), std::tuple(3, 1, 0));
  EXPECT_THAT(Take("D0"), Exits(2, "had its key taken"));
  EXPECT_THAT(Take("D1"), Succeeds());
  EXPECT_EQ(Provision().at("made"), "0");
  EXPECT_EQ(Check().err, "");
}

TEST_F(FleetCopies, AdoptingABackupKeepsTheTakesThatTheAccountRemembers) {
  List(3);
  Provision();
  Shell("cp -a $F backup");
  List(4);
  Provision();
  for (const char* device : {"D0", "D1", "D3"})
    ASSERT_THAT(TakeAsTheTestsAccount(device), Succeeds());
  Shell("rm -r $F; mv backup $F");
  const AdoptedFleet adopted = Must(AdoptFleet(out_));
  EXPECT_EQ(std::tie(adopted.records_restored, adopted.copies_removed), std::tuple(2, 2));
  EXPECT_THAT(adopted.forgotten_devices, testing::ElementsAre("D3"));
  EXPECT_THAT(Take("D0"), Exits(2, "had its key taken"));
  EXPECT_THAT(TakeAsTheTestsAccount("D2"), Succeeds());
  EXPECT_THAT(Check(), Succeeds());
  EXPECT_EQ(Must(AdoptFleet(out_)).records_restored, 0);
}

TEST_F(FleetCopies, AStationThatKnowsOfALaterTakeRefusesABackupThatAnotherHasAdopted) {
  List(2);
  Provision();
  Shell("cp -a $F backup");
  ASSERT_THAT(Take("D0"), Succeeds());
  Shell("rm -r $F; mv backup $F");
  ASSERT_OK(AdoptFleet(out_).status());
  EXPECT_THAT(Take("D0"), Exits(2, adopt_));
}

TEST(TakeRecord, AnAttemptInAnotherCopyOfTheFleetIsNotTheSameAttempt) {
  const TakeRecord here = {1, "2031-05-01T08:00:00Z", "line-1", "/out/first"};
  const TakeRecord there = {1, here.time, here.host, "/out/second"};
  const TakeRecord later = {2, here.time, here.host, "/out/second"};
  EXPECT_TRUE(here.Reaches(here));
  EXPECT_TRUE(later.Reaches(here));
  EXPECT_FALSE(there.Reaches(here));
  EXPECT_FALSE(here.Reaches(later));
}

TEST_F(FleetCopies, AFleetOfAnEarlierReleaseIsGuardedFromItsFirstUse) {
  fs::copy("tests/fixtures/v2-fleet", out_, fs::copy_options::recursive);
  Shell("cp -a $F before");
  ASSERT_THAT(Take("B2"), Succeeds());
  Shell("mv $F first; cp -a first $F; cp -an before/keys $F || true; rm -r $F/taken");
  EXPECT_THAT(Take("B2", "other"), Exits(2, adopt_));
  Shell("rm -r $F; mv before $F");
  EXPECT_THAT(Take("B2"), Exits(2, adopt_));
}

TEST_F(FleetCopies, AStoredFleetAndAccountLogAreStillUnderstood) {
  fs::copy("tests/fixtures/v3-fleet", out_, fs::copy_options::recursive);
  const fs::path account = std::getenv("KEYGROVE_STATE_DIR");
  fs::create_directories(account);
  fs::copy("tests/fixtures/v3-fleet-account", account, fs::copy_options::recursive);
  EXPECT_THAT(Take("C3"), Exits(2, "this fleet is a copy"));
  EXPECT_THAT(Must(LookUpInIndex(Must(SealedManifest::Open(out_)), "C3")), testing::SizeIs(1));
  const AdoptedFleet adopted = Must(AdoptFleet(out_));
  EXPECT_EQ(std::tie(adopted.taken, adopted.records_restored), std::tuple(2, 1));
  EXPECT_THAT(Take("C3"), Succeeds());
}

TEST_F(FleetCopies, ADamagedOwnerFileRefusesUntilTheFleetIsAdopted) {
  List(1);
  Provision();
  Spit(out_ + "/keys/owner.json", R"({"version":2})");
  EXPECT_THAT(Take("D0"), Exits(2, "newer release"));
  EXPECT_FALSE(AdoptFleet(out_).ok());
  Spit(out_ + "/keys/owner.json", "");
  EXPECT_THAT(Take("D0"), Exits(2, adopt_));
  ASSERT_OK(AdoptFleet(out_).status());
  EXPECT_THAT(Take("D0"), Succeeds());
}

}  // namespace
}  // namespace keygrove
