// `keygrove sign`, `verify`, `advance` and `cert`, as real processes.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "schemes/lms/wire.h"
#include "tests/support/child.h"
#include "tests/support/signing.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class SignCli : public testing::Test {
 protected:
  SignCli() { Spit(message_, "firmware"); }

  void Make(const std::string& params, const Words& more = {}) const {
    fs::remove_all(scratch_ / "keys");
    ASSERT_THAT(Keygrove(Words{"gen", "--params", params, "--out", scratch_ / "keys"} + more),
                Succeeds());
  }
  Words SignWords(const std::string& out) const {
    return {"sign", "--key", key_, "--in", message_, "--out", out};
  }
  Outcome Sign(const Words& more = {}) const { return Keygrove(SignWords(signature_) + more); }
  Outcome Verify(const Words& more = {}) const {
    return Keygrove(Words{"verify", "--pub", pub_, "--in", message_, "--sig", signature_} + more);
  }
  SignatureIndex Spent() const { return ReadKey(key_).spent; }

  // Each signature in `folder` must be valid and have an index that none had before.
  void Collect(const std::string& folder) {
    const PublicKey key = ReadKey(key_).key.public_key;
    for (const std::string& name : NamesIn(folder)) {
      const std::string signature = Slurp(absl::StrCat(folder, "/", name));
      const SignatureIndex index = Must(PlainVerify(key, AsBytes(signature), "firmware"));
      ASSERT_TRUE(seen_.insert(index).second) << "index " << index.ToDecimal() << " signed twice";
      ASSERT_LT(index, Spent());
    }
    fs::remove_all(folder);
  }

  void KillSigners(int kills);

  ScratchFolder scratch_;
  const std::string key_ = scratch_ / "keys/key-000000.key";
  const std::string pub_ = scratch_ / "keys/key-000000.pub";
  const std::string message_ = scratch_ / "message";
  const std::string signature_ = scratch_ / "signature";
  std::set<SignatureIndex> seen_;
};

TEST_F(SignCli, AllFourSchemesSignAndVerify) {
  for (const auto& [params, scheme] : {std::pair(kSmallSet, "lms"),
                                       {kSmallHss, "hss"},
                                       {"XMSS-SHA2_10_192", "xmss"},
                                       {kSmallXmssMt, "xmssmt"}}) {
    if (kSanitized && std::string_view(scheme) == "xmss") continue;
    Make(params);
    fs::remove(signature_);
    Spit(message_, "firmware");
    EXPECT_THAT(Sign().out, HasSubstr("index 0"));
    EXPECT_THAT(Sign({"--json"}).out, HasSubstr(R"("index":"1")"));
    EXPECT_THAT(Verify().out, HasSubstr("valid, index 1"));
    EXPECT_THAT(Verify({"--scheme", scheme}), Succeeds());
    Spit(message_, "malware");
    EXPECT_THAT(Verify(), Exits(1, "not this key's signature"));
  }
  EXPECT_THAT(Verify({"--scheme", "lms"}), Exits(2, "key, not lms"));
  Spit(signature_, std::string(1 << 20, 'x'));
  EXPECT_THAT(Verify(), Exits(1, "longer than any signature"));
  fs::remove(signature_);
  EXPECT_THAT(Verify(), Exits(2, "cannot read"));
}

TEST_F(SignCli, AMessageStreamsFromStandardInputAndASignatureToStandardOutput) {
  Make(kSmallSet);
  Spit(message_, std::string(300'000, 'x'));
  const Outcome outcome = Keygrove({"sign", "--key", key_, "--in", "-", "--out", "-"},
                                   [&] { dup2(open(message_.c_str(), O_RDONLY), STDIN_FILENO); });
  EXPECT_THAT(outcome, Exits(0, "index 0"));
  Spit(signature_, outcome.out);
  EXPECT_THAT(Verify(), Succeeds());
}

TEST_F(SignCli, ManyFilesTakeOneCall) {
  Make(kSmallSet);
  Words files;
  for (const char* name : {"a", "b c", "[d,e]"}) Spit(files.emplace_back(scratch_ / name), name);
  EXPECT_EQ(ReadJsonLines(Keygrove(Words{"sign", "--json", "--key", key_} + files).out).size(), 3);
  EXPECT_EQ(Spent(), 3);
  EXPECT_THAT(Keygrove(Words{"verify", "--pub", pub_} + files), Succeeds());
  Spit(files[1], "changed");
  const Outcome outcome = Keygrove(Words{"verify", "--json", "--pub", pub_} + files);
  EXPECT_THAT(outcome, Exits(1, "1 of 3 failed"));
  EXPECT_EQ(ReadJsonLines(outcome.out).at(2).at("valid"), "true");
}

TEST_F(SignCli, HundredsOfFilesKeepTheirOrderAndOnlyTheChangedOneFails) {
  Make(kMediumSet);
  Words files;
  for (int i = 0; i < 700; ++i)
    Spit(files.emplace_back(scratch_ / absl::StrCat(i)), absl::StrCat(i));
  const auto made = ReadJsonLines(Keygrove(Words{"sign", "--json", "--key", key_} + files).out);
  ASSERT_EQ(made.size(), files.size());
  Spit(files[600], "changed");
  const Outcome outcome = Keygrove(Words{"verify", "--json", "--pub", pub_} + files);
  EXPECT_THAT(outcome, Exits(1, "1 of 700 failed"));
  const auto verdicts = ReadJsonLines(outcome.out);
  for (size_t i = 0; i < files.size(); ++i) {
    EXPECT_EQ(made[i].at("index"), absl::StrCat(i));
    EXPECT_EQ(verdicts.at(i).at("file"), files[i]);
    EXPECT_EQ(verdicts.at(i).at("valid"), i == 600 ? "false" : "true");
  }
}

TEST_F(SignCli, WhatWasSignedBeforeAnUnreadableFileIsWritten) {
  Make(kSmallSet);
  // It opens, but no read of it succeeds.
  fs::create_symlink("/proc/self/mem", scratch_ / "unreadable");
  const Outcome outcome = Keygrove({"sign", "--key", key_, message_, scratch_ / "unreadable"});
  EXPECT_THAT(outcome, testing::Not(Succeeds()));
  EXPECT_THAT(outcome.out, HasSubstr("index 0"));
  EXPECT_THAT(Keygrove({"verify", "--pub", pub_, message_}), Succeeds());
}

TEST_F(SignCli, ABadPathIsRefusedBeforeAnIndexIsSpent) {
  Make(kSmallSet);
  const std::string before = Slurp(key_);
  fs::create_symlink(key_, scratch_ / "link");
  Spit(scratch_ / "other-tool.key", "some other tool's private key");
  EXPECT_THAT(Keygrove(SignWords(key_)), Exits(2, "private key"));
  EXPECT_THAT(Keygrove(SignWords(scratch_ / "link")), Exits(2, "private key"));
  for (const std::string& out : {scratch_ / "other-tool.key", pub_, message_, scratch_.path(),
                                 scratch_ / "no/folder", scratch_ / std::string(300, 'x')}) {
    EXPECT_THAT(Keygrove(SignWords(out)), Exits(2, "")) << out;
  }
  EXPECT_THAT(Keygrove({"sign", "--key", key_, message_, scratch_ / "none"}),
              Exits(2, "cannot read"));
  EXPECT_THAT(Keygrove({"sign", "--key", key_, message_, message_}), Exits(2, "another one's"));
  EXPECT_THAT(Keygrove({"sign", "--key", key_, scratch_.path()}), Exits(2, "directory"));
  EXPECT_THAT(Sign({"--fast-verify", "9"}), Exits(2, "XMSS"));
  EXPECT_THAT(Sign({"--state-dir", ""}), Exits(2, "empty"));
  EXPECT_EQ(Slurp(key_), before);
  Spit(key_, before.substr(0, 100));
  EXPECT_THAT(Sign(), Exits(2, "truncated"));
}

TEST_F(SignCli, FewSignaturesWarnAndNoneExits4) {
  Make(kSmallSet);
  EXPECT_EQ(Sign().err, "");
  ASSERT_THAT(Keygrove({"advance", "--key", key_, "--to", "31"}), Succeeds());
  EXPECT_THAT(Keygrove({"sign", "--key", key_, message_, pub_}), Exits(4, "only 1"));
  EXPECT_THAT(Sign(), Exits(0, "only 0 of the key's 32"));
  EXPECT_THAT(Verify(), Succeeds());
  EXPECT_THAT(Sign(), Exits(4, "no signatures left"));
  EXPECT_THAT(Keygrove({"inspect", "--json", key_}).out,
              HasSubstr(R"("next_index":"32","remaining":"0")"));
  EXPECT_THAT(Keygrove({"advance", "--key", key_, "--to", "5"}), Exits(2, "only forward"));
}

TEST_F(SignCli, SectorsShareAPublicKeyAndAStateFolder) {
  Make(kSmallSet, {"--sectors", "3"});
  EXPECT_THAT(NamesIn(scratch_ / "keys"),
              testing::ElementsAre("key-000000.pub", "key-000000.sector-0.key",
                                   "key-000000.sector-1.key", "key-000000.sector-2.key"));
  for (const auto& [sector, index] : {std::pair(2, 21), {0, 0}, {1, 10}}) {
    EXPECT_THAT(
        Keygrove({"sign", "--key",
                  scratch_ / absl::StrCat("keys/key-000000.sector-", sector, ".key"), "--in",
                  message_, "--out", signature_, "--state-dir", scratch_ / "marks"}),
        Succeeds());
    EXPECT_THAT(Verify().out, HasSubstr(absl::StrCat("index ", index, "\n")));
  }
  EXPECT_THAT(Keygrove({"gen", "-p", kSmallSet, "--sectors", "33", "--dry-run"}),
              Exits(2, "1 to 32"));
}

TEST_F(SignCli, TheManualsRecipeForCiNeverRepeatsAnIndex) {
  Make(kSmallSet);
  const Words state = {"--state-dir", scratch_ / "marks"};
  const Words catch_up = Words{"advance", "--key", key_} + state;
  EXPECT_THAT(Keygrove(catch_up), Exits(2, "no mark"));
  EXPECT_THAT(Keygrove(catch_up), Exits(2, "no mark"));
  ASSERT_THAT(Keygrove(catch_up + Words{"--bind"}), Succeeds());
  const std::string secret = Slurp(key_);
  ASSERT_THAT(Keygrove(catch_up + Words{"--to", "1"}), Succeeds());
  for (int job = 1; job <= 3; ++job) {
    Spit(key_, secret);
    EXPECT_THAT(Sign(state), Exits(2, "older copy"));
    EXPECT_THAT(Keygrove(catch_up), Succeeds());
    EXPECT_THAT(Sign(state).out, HasSubstr(absl::StrCat("index ", job)));
  }
}

TEST_F(SignCli, AKeyRestsUnderAPassphrase) {
  Spit(scratch_ / "seeds", std::string(32, '1') + std::string(48, '4'));
  Spit(scratch_ / "right", "correct horse\n");
  Make(kSmallSet, {"--passphrase-file", scratch_ / "right", "--seed-file", scratch_ / "seeds"});
  Spit(scratch_ / "right",
       "\xef\xbb\xbf"
       "correct horse\r\n");
  Spit(scratch_ / "wrong", "correct horse \n");
  EXPECT_THAT(Sign(), Exits(2, "--passphrase-file"));
  EXPECT_THAT(Sign({"--passphrase-file", scratch_ / "wrong"}), Exits(2, "passphrase is wrong"));
  EXPECT_THAT(Sign({"--passphrase-file", scratch_ / "right"}), Succeeds());
  EXPECT_THAT(Verify(), Succeeds());
  EXPECT_THAT(Slurp(key_), Not(HasSubstr("DDDDDDDD")));
  EXPECT_THAT(Keygrove({"inspect", "--json", key_}).out, HasSubstr(R"("next_index":"1")"));
}

TEST_F(SignCli, FastVerifySaysWhatItWillCost) {
  Make(kSmallXmssMt);
  EXPECT_THAT(Sign({"--fast-verify", "1000"}), Exits(0, "1000 trials hash"));
  EXPECT_THAT(Verify(), Succeeds());
}

TEST_F(SignCli, BareLmsSignaturesVerifyUnlessHssIsNamed) {
  Make(kSmallSet);
  ASSERT_THAT(Sign({"--bare"}), Succeeds());
  EXPECT_EQ(Slurp(signature_).size(), LmsWire().SignatureSize(Set(kSmallSet)) - 4);
  EXPECT_THAT(Verify(), Succeeds());
  EXPECT_THAT(Verify({"--scheme", "hss"}), Exits(1, "invalid"));
}

TEST_F(SignCli, EightSignersAtOnceNeverShareAnIndex) {
  Make(kSmallHss);
  fs::create_symlink(key_, scratch_ / "link");
  const int rounds = kSanitized ? 2 : 12;
  for (int round = 0; round < rounds; ++round) {
    fs::create_directory(scratch_ / "out");
    std::list<Child> signers;
    for (int i = 0; i < 8; ++i) {
      signers.emplace_back(Words{kKeygrove, "sign", "--key", i % 2 == 0 ? key_ : scratch_ / "link",
                                 "--in", message_, "--out", scratch_ / absl::StrCat("out/", i)});
    }
    for (Child& signer : signers) EXPECT_THAT(signer.Wait(), Succeeds());
    Collect(scratch_ / "out");
  }
  EXPECT_EQ(seen_.size(), 8 * rounds);
  EXPECT_EQ(Spent(), 8 * rounds);
}

void SignCli::KillSigners(int kills) {
  Make(std::string(kSmallHss) + "," + kSmallSet);
  Words files;
  for (int i = 0; i < 5; ++i) Spit(files.emplace_back(scratch_ / absl::StrCat(i)), "firmware");
  const Words command = {kKeygrove,   "sign",           "--key",       key_,
                         "--out-dir", scratch_ / "out", "--state-dir", scratch_ / "marks"};
  std::mt19937 random(7);
  // It follows the command's own time, so that most kills come while it works on the key.
  absl::Duration delay = absl::Milliseconds(10);
  for (int killed = 0; killed < kills;) {
    fs::create_directory(scratch_ / "out");
    Child child(command + Words(files.begin(), files.begin() + 1 + random() % 5));
    absl::SleepFor(delay * std::uniform_real_distribution(0.6, 1.2)(random));
    child.Signal(SIGKILL);
    const Outcome outcome = child.Wait();
    ASSERT_THAT(outcome.exit_code, testing::AnyOf(0, -SIGKILL)) << outcome.err;
    killed += outcome.exit_code == 0 ? 0 : 1;
    delay *= outcome.exit_code == 0 ? 0.85 : 1.04;
    ASSERT_NO_FATAL_FAILURE(Collect(scratch_ / "out"));
  }
  EXPECT_THAT(Sign(), Succeeds());
  EXPECT_THAT(NamesIn(scratch_ / "keys"), testing::ElementsAre("key-000000.key", "key-000000.pub"));
  EXPECT_GT(Spent(), seen_.size() + 1) << "no kill came between a key's update and its signature";
  RecordProperty("signatures", static_cast<int>(seen_.size()));
}

TEST_F(SignCli, KillsAtRandomMomentsNeverRepeatAnIndex) {
  if (kSanitized) GTEST_SKIP() << "start-up would take all the kills";
  KillSigners(200);
}

using FullSignCli = SignCli;
TEST_F(FullSignCli, AThousandKillsNeverRepeatAnIndex) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  KillSigners(1000);
}

}  // namespace
}  // namespace keygrove
