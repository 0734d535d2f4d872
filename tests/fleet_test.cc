// `keygrove provision`, `provision-part` and `check`, as real processes.
#include <csignal>
#include <list>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/fleet/check.h"
#include "keys/sealing/sealed_file.h"
#include "tests/support/daemon.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Fleet : public Daemon {
 protected:
  Fleet() {
    CHECK_EQ(Keygrove({"issuer", "--out", scratch_ / "issuer"}).exit_code, 0);
    CHECK_OK(recipient_.WritePublic(scratch_ / "recipient.pub"));
  }

  void List(int devices) const {
    std::string text = "device_id\n";
    for (int i = 0; i < devices; ++i) absl::StrAppend(&text, "D", i, "\n");
    Spit(list_, text);
  }
  Words Command(const Words& more = {}) const {
    return Words{"provision", "--devices", list_,    "--params", kSmallSet,
                 "--out",     out_,        "--json", "--issuer", scratch_ / "issuer.key"} +
           more;
  }
  Fields Provision(const Words& more = {}) const {
    const Outcome outcome = Keygrove(Command(more));
    CHECK_EQ(outcome.exit_code, 0) << outcome.err;
    return ReadJsonLines(outcome.out).at(0);
  }
  Outcome Check(const Words& more = {}) const {
    return Keygrove(Words{"check", out_, "--trust", scratch_ / "issuer.pub"} + more);
  }
  std::vector<Fields> Manifest() const { return ReadJsonLines(Slurp(manifest_)); }
  std::string FileOfLine(size_t line) const {
    return out_ + "/" + Manifest().at(line).at("key_file");
  }

  void ExpectOneKeyEach(size_t devices) const {
    EXPECT_THAT(Check(), Succeeds());
    std::set<std::string> ids;
    for (const Fields& line : Manifest()) {
      ASSERT_TRUE(ids.insert(line.at("device_id")).second);
      std::string file = Slurp(out_ + "/" + line.at("key_file"));
      if (!line.at("recipient").empty()) {
        file =
            AsText(Must(OpenSealedFile(AsBytes(file), recipient_, std::nullopt)).content.Reveal());
      }
      ASSERT_EQ(ToHex(PublicKeyOf(Must(DecodeKeyFile(AsBytes(file))).key)), line.at("public_key"));
    }
    EXPECT_EQ(ids.size(), devices);
  }

  void ChangeBytesInTurn(size_t stride);
  void KillAndRerun(int kills);

  const std::string list_ = scratch_ / "devices.csv";
  const std::string manifest_ = out_ + "/manifest.jsonl";
  const Words sealed_ = {"--recipient", scratch_ / "recipient.pub"};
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
                        "--in"};
  EXPECT_THAT(Keygrove(unseal + Words{FileOfLine(2)}), Exits(2, "another recipient"));
  EXPECT_THAT(Keygrove(unseal + Words{FileOfLine(1)}).out,
              HasSubstr(Manifest().at(1).at("public_key")));
  EXPECT_THAT(Check(), Succeeds());
}

TEST_F(Fleet, CheckNamesWhatIsMissingChangedExtraOrRepeated) {
  List(3);
  Provision();
  EXPECT_THAT(Keygrove({"check", out_}).out, HasSubstr("integrity only"));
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
        ASSERT_GT(Must(CheckFleet({out_, std::nullopt, false, [](const auto&...) {}})).problems, 0)
            << path << " " << at;
      }
      Spit(path, content);
    }
    EXPECT_THAT(Keygrove({"check", out_}), Succeeds());
  }
}

TEST_F(Fleet, OneChangedByteFailsTheCheck) { ChangeBytesInTurn(kSanitized ? 37 : 7); }

TEST_F(Fleet, TwoRunsCannotCollideAndCtrlCLeavesAFolderThatChecks) {
  List(100'000);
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
  const Fields plan = Provision(sealed_ + Words{"--plan", "--part-size", "10"});
  ASSERT_EQ(plan.at("parts"), "3");
  const Words part = {kKeygrove, "provision-part", "--json", "--job", plan.at("job"), "--part"};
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

TEST_F(Fleet, TheVersion1FolderChecksAndItsUnfinishedJobIsTakenIn) {
  fs::copy("tests/fixtures/v1-fleet", out_, fs::copy_options::recursive);
  EXPECT_THAT(Keygrove({"check", out_, "--trust", "tests/fixtures/issuer.pub"}), Succeeds());
  fs::create_directory(out_ + "/.work");
  fs::copy("tests/fixtures/v1-job", out_ + "/.work/job", fs::copy_options::recursive);
  EXPECT_THAT(Keygrove({"provision-part", "--job", out_ + "/.work/job", "--part", "1"}),
              Succeeds());
  List(3);
  EXPECT_THAT(
      Keygrove({"provision", "--devices", list_, "-p", kSmallSet, "-o", out_, "--json", "--issuer",
                "tests/fixtures/issuer.key", "--recipient", "tests/fixtures/recipient.pub"})
          .out,
      HasSubstr(R"("had_a_key":3)"));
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

TEST_F(FullFleet, OneChangedByteAnywhereFailsTheCheck) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  ChangeBytesInTurn(1);
}

}  // namespace
}  // namespace keygrove
