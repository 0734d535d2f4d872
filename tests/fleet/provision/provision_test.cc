// `keygrove provision`, `provision-part` and `check`, as real processes.
#include <sys/resource.h>

#include <csignal>
#include <list>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/files/folder.h"
#include "fleet/handout/check.h"
#include "fleet/manifest/manifest_index.h"
#include "tests/fleet/fleet_commands.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Fleet : public FleetCommands {
 protected:
  void ChangeBytesInTurn(size_t stride);
  void KillAndRerun(int kills);
  void RunAllCommandsWith(rlim_t descriptors, int devices);
};

TEST_F(Fleet, ARerunMakesOnlyWhatIsNewEvenIfFilesHaveMovedOn) {
  List(5);
  EXPECT_EQ(Provision({"--dry-run"}).at("to_make"), "5");
  EXPECT_FALSE(fs::exists(out_));
  EXPECT_EQ(Provision({"--part-size", "2"}).at("made"), "5");
  ExpectOneKeyEach(5);
  EXPECT_EQ(fs::status(FileOfLine(0)).permissions(), fs::perms(0600));
  const std::string before = Slurp(manifest_);
  fs::remove_all(out_ + "/keys");
  EXPECT_EQ(Provision().at("made"), "0");
  List(7);
  EXPECT_EQ(Provision().at("made"), "2");
  EXPECT_THAT(Slurp(manifest_), testing::StartsWith(before));
  EXPECT_THAT(Check({"--public-only"}), Succeeds());
  EXPECT_THAT(Check(), Exits(1, "5 problems"));
}

TEST_F(Fleet, ABadListAChangedRowOrALostManifestStopsAllWork) {
  Spit(list_, "device_id\nD0\nD0\n");
  EXPECT_THAT(Keygrove(Command()), Exits(2, "line 3"));
  EXPECT_FALSE(fs::exists(out_));
  List(2);
  Provision();
  const std::string before = Slurp(manifest_);
  Spit(list_, absl::StrCat("device_id,params\nnew,\nD0,\nD1,", kMediumSet, "\n"));
  EXPECT_THAT(Keygrove(Command()), Exits(2, "line 4: device \"D1\" has a key with other"));
  List(3);
  EXPECT_THAT(Keygrove(Command(sealed_)), Exits(2, "line 2"));
  EXPECT_THAT(Keygrove({"provision", "--devices", list_, "-p", kSmallSet, "-o", out_}),
              Exits(2, "same --issuer"));
  EXPECT_EQ(Slurp(manifest_), before);
  Spit(manifest_, before.substr(0, before.find('\n') + 1));
  EXPECT_THAT(Keygrove(Command()), Exits(2, "cut short"));
  fs::remove(manifest_);
  EXPECT_THAT(Keygrove(Command()), Exits(2, "second keys"));
}

TEST_F(Fleet, AReplacementSupersedesOnceHoweverOftenItIsRun) {
  List(2);
  Provision();
  EXPECT_THAT(Keygrove(Command({"--replace", "D9"})), Exits(2, "no key to replace"));
  EXPECT_EQ(Provision({"--replace", "D1"}).at("replaced"), "1");
  EXPECT_EQ(Manifest().at(2).at("supersedes"), Manifest().at(1).at("public_key"));
  EXPECT_THAT(Keygrove(Command({"--replace", "D1"})), Exits(0, "--supersedes"));
  const Words again = {"--replace", "D1", "--supersedes", Manifest().at(2).at("public_key")};
  EXPECT_EQ(Provision(again).at("made"), "1");
  EXPECT_EQ(Provision(again).at("made"), "0");
  EXPECT_THAT(Check().out, HasSubstr("2 devices with 4 keys"));
}

TEST_F(Fleet, AServerSealsEachKeyToItsOwnRecipient) {
  Start();
  ASSERT_THAT(Keygrove({"recipient", "--out", scratch_ / "own"}), Succeeds());
  Spit(list_, "device_id,recipient\n../x,\n=1+1,own.pub\nX,\n");
  Provision(Remote(sealed_));
  const Words unseal = {"unseal",
                        "-k",
                        scratch_ / "own.key",
                        "--trust",
                        alice_ + "/issuer.pub",
                        "-o",
                        scratch_ / "opened",
                        "--keep",
                        "--in"};
  EXPECT_THAT(Keygrove(unseal + Words{FileOfLine(2)}), Exits(2, "another recipient"));
  EXPECT_THAT(Keygrove(unseal + Words{FileOfLine(1)}).out,
              HasSubstr(Manifest().at(1).at("public_key")));
  EXPECT_THAT(Check(), Succeeds());
}

TEST_F(Fleet, AServerIsNeverAskedForMoreThan512KeysAtOnce) {
  Spit(config_ + "/policy.toml", R"(version = 1
[callers.alice]
methods = ["Estimate", "Generate"]
params = ["*"]
recipients = ["*"]
max_batch = 512
compressions_per_day = 1e13
)");
  Start();
  List(513);
  EXPECT_EQ(Provision(Remote({})).at("made"), "513");
}

TEST_F(Fleet, CheckNamesWhatIsMissingChangedExtraOrRepeated) {
  List(3);
  Provision();
  EXPECT_THAT(Keygrove({"check", out_}).out, HasSubstr("the trusted issuer signed it"));
  EXPECT_THAT(Keygrove({"check", out_, "--trust-anyone"}).out, HasSubstr("integrity only"));
  EXPECT_THAT(Keygrove({"check", out_, "--trust", alice_ + "/issuer.pub"}).out,
              HasSubstr("another key has signed"));
  const std::vector<Fields> lines = Manifest();
  fs::rename(FileOfLine(0), out_ + "/keys/stray");
  Spit(FileOfLine(1), "other");
  std::string text = Slurp(manifest_);
  const std::string& last_key = lines[2].at("public_key");
  Spit(manifest_, text.replace(text.find(last_key), last_key.size(), lines[0].at("public_key")));
  const Outcome outcome = Check();
  EXPECT_THAT(outcome, Exits(1, "5 problems"));
  for (const std::string& expected :
       Words{"missing: " + lines[0].at("key_file"), "changed: " + lines[1].at("key_file"),
             "extra: keys/stray", "changed: manifest.jsonl", "repeated: manifest.jsonl: line 3"}) {
    EXPECT_THAT(outcome.out, HasSubstr(expected));
  }
}

void Fleet::ChangeBytesInTurn(size_t stride) {
  List(1);
  for (const bool is_signed : {false, true}) {
    fs::remove_all(out_);
    ASSERT_THAT(
        Keygrove(is_signed ? Command()
                           : Words{"provision", "--devices", list_, "-p", kSmallSet, "-o", out_}),
        Succeeds());
    for (const std::string& path : {manifest_, out_ + "/manifest.sig", FileOfLine(0)}) {
      const std::string content = Slurp(path);
      for (size_t at = 0; at < content.size(); at += stride) {
        std::string changed = content;
        changed[at] ^= at % 2 == 0 ? 0x01 : 0x20;
        Spit(path, changed);
        ASSERT_GT(Must(CheckFleet({out_, Trust::Anyone(), false, [](const auto&...) {}})).problems,
                  0)
            << path << " " << at;
      }
      Spit(path, content);
    }
    EXPECT_THAT(Keygrove({"check", out_, "--trust-anyone"}), Succeeds());
  }
}

TEST_F(Fleet, OneChangedByteFailsTheCheck) { ChangeBytesInTurn(kSanitized ? 37 : 7); }

TEST_F(Fleet, TwoRunsCannotCollideAndCtrlCLeavesAFolderThatChecks) {
  List(kSanitized ? 10'000 : 100'000);
  Child first(Words{kKeygrove} + Command());
  ASSERT_TRUE(Eventually([&] { return fs::exists(out_ + "/keys"); }));
  EXPECT_THAT(Keygrove(Command()), Exits(2, "another run"));
  first.Signal(SIGINT);
  EXPECT_THAT(first.Wait(), Exits(-SIGINT, "run the same command again"));
  EXPECT_THAT(Check(), Succeeds());
}

TEST_F(Fleet, OfSeveralAttemptsAtAPartExactlyOneCountsAndALateOneNever) {
  List(30);
  EXPECT_THAT(Keygrove(Command({"--plan"})), Exits(2, "--recipient"));
  const Fields plan = Provision(sealed_ + any_worker_ + Words{"--plan", "--part-size", "10"});
  ASSERT_EQ(plan.at("parts"), "3");
  const Words part = Words{kKeygrove, "provision-part", "--json"} + as_issuer_ +
                     Words{"--job", plan.at("job"), "--part"};
  const auto frozen_in_mid_attempt = [&](std::optional<Child>& child, const std::string& number) {
    const size_t before = NamesIn(plan.at("job")).size();
    child.emplace(part + Words{number, "--backend", "cuda-emulated"});
    while (NamesIn(plan.at("job")).size() == before && !child->HasEnded()) {
    }
    child->Signal(SIGSTOP);
  };
  std::optional<Child> overtaken;
  std::optional<Child> late;
  frozen_in_mid_attempt(overtaken, "0");
  frozen_in_mid_attempt(late, "1");
  std::list<Child> rivals;
  for (int i = 0; i < 3; ++i) rivals.emplace_back(part + Words{"0"});
  std::string outputs;
  for (Child& rival : rivals) outputs += rival.Wait().out;
  const std::string committed = Slurp(plan.at("job") + "/done-0/entries.jsonl");
  overtaken->Signal(SIGCONT);
  outputs += overtaken->Wait().out;
  EXPECT_THAT(
      ReadJsonLines(outputs),
      testing::AllOf(testing::SizeIs(4),
                     testing::Contains(Fields{{"part", "0"}, {"committed", "true"}}).Times(1)));

  Provision(sealed_);
  late->Signal(SIGCONT);
  const Outcome outcome = late->Wait();
  EXPECT_TRUE(outcome.err.find("closed this job") != std::string::npos || outcome.exit_code == 0)
      << outcome.err;
  EXPECT_THAT(Slurp(manifest_), testing::StartsWith(committed));
  ExpectOneKeyEach(30);
}

TEST_F(Fleet, ARunThatFindsTheFolderHeldWritesNothing) {
  List(2);
  Provision(sealed_ + any_worker_ + Words{"--plan"});
  const std::map<std::string, std::string> before = Files();
  const Folder held = Must(Folder::Open(out_));
  ASSERT_TRUE(Must(held.TryLock()));
  for (const Words& more : {Words{}, any_worker_ + Words{"--plan"}}) {
    EXPECT_THAT(Keygrove(Command(sealed_ + more)), Exits(2, "another run"));
  }
  EXPECT_TRUE(Files() == before);
}

TEST_F(Fleet, AnotherUnicodeSpellingInALaterRunIsTheSameDevice) {
  const Words spellings = {"caf\u00e9\u0323", "cafe\u0301\u0323", "cafe\u0323\u0301",
                           "caf\u1eb9\u0301"};
  for (const std::string& first : {spellings.front(), spellings.back()}) {
    fs::remove_all(out_);
    Spit(list_, first);
    Provision();
    for (const std::string& later : spellings) {
      Spit(list_, later);
      EXPECT_EQ(Provision().at("had_a_key"), "1");
    }
    EXPECT_EQ(Provision({"--replace", spellings[1]}).at("replaced"), "1");
    EXPECT_THAT(
        Manifest(),
        testing::AllOf(testing::SizeIs(2),
                       testing::Each(testing::Contains(testing::Pair("device_id", first)))));
    EXPECT_THAT(Check(), Succeeds());
  }
}

TEST_F(Fleet, AStoredFleetWithTwoSpellingsKeepsBothDevices) {
  fs::copy("tests/fixtures/v1-fleet-spellings", out_, fs::copy_options::recursive);
  const std::string before = Slurp(manifest_);
  const Words provision = {"provision", "--devices",   list_,
                           "-p",        kSmallSet,     "-o",
                           out_,        "--recipient", "tests/fixtures/recipient.pub"};
  Spit(list_, "cafe\u0301-1\n");
  EXPECT_THAT(Keygrove(provision), Succeeds());
  EXPECT_EQ(Slurp(manifest_), before);
  EXPECT_THAT(Keygrove(provision + Words{"--replace", "cafe\u0301-1"}), Succeeds());
  EXPECT_EQ(Manifest().at(2).at("supersedes"), Manifest().at(1).at("public_key"));
  EXPECT_THAT(Keygrove({"check", out_, "--trust-anyone"}).out, HasSubstr("2 devices with 3 keys"));
}

TEST_F(Fleet, TheListWaitsInTmpdirAndAFailureNamesIt) {
  Spit(list_, "# Batch 7\ndevice_id\nD0\n");
  const std::string folder = scratch_ / "temporary";
  const Words command = Words{"env", "TMPDIR=" + folder, kKeygrove} + Command();
  EXPECT_THAT(Child(command).Wait(),
              testing::AllOf(Exits(5, "temporary file in " + folder), Exits(5, "set TMPDIR")));
  EXPECT_FALSE(fs::exists(out_));
  fs::create_directory(folder);
  EXPECT_THAT(Child(command).Wait(), Exits(0, "above the header on line 2 is taken for a title"));
  EXPECT_THAT(NamesIn(folder), testing::IsEmpty());
}

void Fleet::RunAllCommandsWith(rlim_t descriptors, int devices) {
  const auto limited = [&](const Words& words) {
    return Keygrove(words, [&] {
      const rlimit limit = {descriptors, descriptors};
      setrlimit(RLIMIT_NOFILE, &limit);
    });
  };
  List(devices);
  const Fields plan = Provision(sealed_ + any_worker_ + Words{"--plan"});
  for (int part = 0; part < std::stoi(plan.at("parts")); ++part) {
    ASSERT_THAT(
        limited(Words{"provision-part", "--job", plan.at("job"), "--part", absl::StrCat(part)} +
                as_issuer_),
        Succeeds());
  }
  List(kSanitized ? devices + 10 : 2 * devices);
  const Outcome outcome = limited(Command(sealed_));
  ASSERT_THAT(outcome, Succeeds());
  EXPECT_EQ(ReadJsonLines(outcome.out).at(0).at("had_a_key"), absl::StrCat(devices));
  EXPECT_THAT(limited({"check", out_}), Succeeds());
}

// One part has more keys than there are descriptors, and they go to more shelves than that too.
TEST_F(Fleet, AllCommandsWorkWithFewDescriptors) { RunAllCommandsWith(112, 180); }

TEST_F(Fleet, AKeyThatCannotBeReadIsNotTakenForAbsent) {
  List(3);
  const std::string job = Provision(sealed_ + any_worker_ + Words{"--plan"}).at("job");
  ASSERT_THAT(Keygrove(Words{"provision-part", "--job", job, "--part", "0"} + as_issuer_),
              Succeeds());
  const std::string entries = Slurp(job + "/done-0/entries.jsonl");
  const fs::path name = fs::path(ReadJsonLines(entries).at(1).at("key_file")).filename();
  fs::rename(fs::path(job) / "done-0" / name, scratch_ / "key");
  // Opening a link to itself fails even for root.
  fs::create_symlink(name, fs::path(job) / "done-0" / name);
  EXPECT_THAT(Keygrove(Command(sealed_)), Exits(2, "cannot read"));
  const fs::path closed = fs::directory_iterator(out_ + "/.work")->path();
  fs::rename(scratch_ / "key", closed / "done-0" / name);
  EXPECT_EQ(Provision(sealed_).at("made"), "0");
  EXPECT_EQ(Slurp(manifest_), entries);
  ExpectOneKeyEach(3);

  for (const std::string& path : {FileOfLine(0), out_ + "/manifest.sig", manifest_}) {
    fs::remove(path);
    fs::create_symlink(fs::path(path).filename(), path);
    const Outcome outcome = Check();
    EXPECT_THAT(outcome, Exits(2, "cannot examine " + path));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_F(Fleet, NoChangedBitOfTheIndexHidesADevicesLastKey) {
  List(2);
  Provision();
  Provision({"--replace", "D0"});
  const SealedManifest manifest = Must(SealedManifest::Open(out_));
  ASSERT_THAT(Must(LookUpInIndex(manifest, "D0")), testing::SizeIs(2));
  const std::string index = Slurp(out_ + "/.index");
  for (size_t bit = 0; bit < 8 * index.size(); ++bit) {
    std::string changed = index;
    changed[bit / 8] ^= 1 << bit % 8;
    Spit(out_ + "/.index", changed);
    ASSERT_THAT(Must(LookUpInIndex(manifest, "D0")).size(), testing::AnyOf(0, 2)) << bit;
  }
}

// The list grows, so that every kill strikes a run with work to do.
void Fleet::KillAndRerun(int kills) {
  std::mt19937 random(9);
  int devices = 0;
  std::string entered;
  for (int killed = 0; killed < kills;) {
    devices = static_cast<int>(std::ranges::count(entered, '\n')) + 2000;
    List(devices);
    Child run(Words{kKeygrove} + Command());
    absl::SleepFor(absl::Microseconds(random() % 600'000));
    run.Signal(SIGKILL);
    const Outcome outcome = run.Wait();
    ASSERT_THAT(outcome.exit_code, testing::AnyOf(0, -SIGKILL)) << outcome.err;
    killed += outcome.exit_code == 0 ? 0 : 1;
    const std::string now = fs::exists(manifest_) ? Slurp(manifest_) : "";
    ASSERT_TRUE(now.starts_with(entered)) << "a device lost its key";
    entered = now.substr(0, now.rfind('\n') + 1);
  }
  Provision();
  ExpectOneKeyEach(devices);
}

TEST_F(Fleet, KillsAtRandomMomentsEndWithOneKeyEach) {
  if (kSanitized) GTEST_SKIP() << "the list takes minutes";
  KillAndRerun(6);
}

using FullFleet = Fleet;
TEST_F(FullFleet, FiftyKillsEndWithOneKeyEach) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  KillAndRerun(50);
}

TEST_F(FullFleet, AllCommandsWorkWith256Descriptors) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  RunAllCommandsWith(256, 1500);
}

TEST_F(FullFleet, OneChangedByteAnywhereFailsTheCheck) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  ChangeBytesInTurn(1);
}

}  // namespace
}  // namespace keygrove
