// From a real server into files: sealing, and resuming after kills on either side.
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "keys/private/key_folder.h"
#include "keys/sealing/sealed_file.h"
#include "service/limits.h"
#include "tests/support/daemon.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using enum absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

class Delivery : public Daemon {
 protected:
  Delivery() { Start(); }

  // As a user would who takes each key into use as soon as it is there.
  void TakeKeysAway() {
    if (!fs::exists(out_)) return;
    fs::create_directories(taken_);
    for (const std::string& name : NamesIn(out_)) {
      if (name.starts_with('.')) continue;
      ASSERT_FALSE(fs::exists(taken_ + "/" + name)) << name << " was delivered twice";
      fs::rename(out_ + "/" + name, taken_ + "/" + name);
    }
  }

  void ExpectExactlyTheseKeysEachAudited(uint64_t count) {
    TakeKeysAway();
    EXPECT_THAT(NamesIn(out_), testing::IsEmpty());
    ASSERT_EQ(NamesIn(taken_).size(), 2 * count);
    std::set<std::string> released;
    for (Fields& record : Audit()) {
      const std::string& list = record["fingerprints"];
      for (size_t at = 2; at + 64 < list.size(); at += 67) released.insert(list.substr(at, 64));
    }
    for (uint64_t number = 0; number < count; ++number) {
      const std::string stem = taken_ + "/" + KeyName(number);
      const Bytes public_key = PublicKeyOf(ReadKey(stem + ".key").key);
      ASSERT_EQ(AsText(public_key), Slurp(stem + ".pub"));
      ASSERT_EQ(released.erase(Fingerprint(public_key)), 1) << number;
    }
    EXPECT_THAT(released, testing::IsEmpty()) << "the server released keys that were then lost";
    EXPECT_THAT(VerifyAudit(), Succeeds());
  }

  void KillTheServer(int kills);
  void KillTheClient(int kills);
  absl::Duration RandomDelay() { return absl::Microseconds(random_() % 60'000); }

  const std::string taken_ = scratch_ / "taken";
  std::mt19937 random_{8};
};

TEST_F(Delivery, ByDefaultKeysArriveOpenAndNothingElseIsLeft) {
  const Outcome outcome = Keygrove(Gen(out_, {"--count", "3", "--json"}));
  EXPECT_EQ(ReadJsonLines(outcome.out).size(), 3);
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(2, "--first-number 3"));
  ExpectExactlyTheseKeysEachAudited(3);
  EXPECT_THAT(Audit(),
              HasRecord(Fields{{"event", "allowed"}, {"method", "Acknowledge"}, {"count", "3"}}));
}

TEST_F(Delivery, ASpareSectorStaysSealedAndUnsealChecksWhoMadeIt) {
  ASSERT_THAT(Keygrove({"recipient", "--out", scratch_ / "vault"}), Succeeds());
  ASSERT_THAT(Keygrove({"issuer", "--out", scratch_ / "forger"}), Succeeds());
  const Words sectors = {"--sectors", "2",           "--recipient",
                         "self",      "--recipient", scratch_ / "vault.pub"};
  ASSERT_THAT(Keygrove(Gen(out_, sectors)), Succeeds());
  EXPECT_THAT(NamesIn(out_), ElementsAre("key-000000.pub", "key-000000.sector-0.key",
                                         "key-000000.sector-1.key.sealed"));
  const std::string spare = out_ + "/key-000000.sector-1.key";
  const Words unseal = {
      "unseal", "--key", scratch_ / "vault.key", "--trust", alice_ + "/issuer.pub", "--in"};

  const Words forge = {"gen", "-p", kSmallSet, "--recipient", scratch_ / "vault.pub", "-o"};
  ASSERT_THAT(Keygrove(forge + Words{scratch_ / "a"}), Succeeds());
  ASSERT_THAT(Keygrove(forge + Words{scratch_ / "b", "--issuer", scratch_ / "forger.key"}),
              Succeeds());
  EXPECT_THAT(Keygrove(unseal + Words{scratch_ / "a/key-000000.key.sealed"}),
              Exits(1, "no one has signed"));
  EXPECT_THAT(Keygrove(unseal + Words{scratch_ / "b/key-000000.key.sealed"}),
              Exits(1, "another key has signed"));
  EXPECT_THAT(Keygrove({"unseal", "-k", scratch_ / "vault.key", "--in",
                        scratch_ / "a/key-000000.key.sealed"}),
              Exits(2, "--trust"));

  if (const std::string openssl = ToolNamed("KEYGROVE_OPENSSL"); !openssl.empty()) {
    EXPECT_THAT(Child({openssl, "cms", "-decrypt", "-binary", "-inform", "DER", "-in",
                       spare + ".sealed", "-inkey", scratch_ / "vault.key"})
                    .Wait()
                    .out,
                testing::StartsWith("KEYGROVE"));
  }
  EXPECT_THAT(
      Keygrove(unseal + Words{spare + ".sealed", "--out", out_ + "/key-000000.sector-0.key"}),
      Exits(2, "exists"));
  EXPECT_THAT(Keygrove(unseal + Words{spare + ".sealed", "--remove"}), Succeeds());
  EXPECT_FALSE(fs::exists(spare + ".sealed"));
  PrivateKey key = ReadKey(spare).key;
  EXPECT_EQ(key.next_index, 16);
  EXPECT_TRUE(SignsInTurn(key, 1));
}

TEST_F(Delivery, AnEnvelopeThatIsNotAuthenticatedIsRefused) {
  const std::string openssl = ToolNamed("KEYGROVE_OPENSSL");
  if (openssl.empty()) GTEST_SKIP() << "tools/test provides openssl";
  ASSERT_OK(recipient_.WritePublic(scratch_ / "r.pub"));
  ASSERT_THAT(Child({openssl, "x509", "-new", "-subj", "/CN=r", "-key", config_ + "/ca.key",
                     "-force_pubkey", scratch_ / "r.pub", "-out", scratch_ / "r.crt"})
                  .Wait(),
              Succeeds());
  for (const std::string cipher : {"-aes-256-gcm", "-aes-256-cbc"}) {
    const Outcome sealed = Child({openssl, "cms", "-encrypt", "-binary", cipher, "-outform", "DER",
                                  "-in", scratch_ / "r.pub", scratch_ / "r.crt"})
                               .Wait();
    ASSERT_THAT(sealed, Succeeds());
    EXPECT_EQ(OpenSealedFile(AsBytes(sealed.out), recipient_, Trust::Anyone()).ok(),
              cipher == "-aes-256-gcm");
  }
}

TEST_F(Delivery, OtherToolsFormatsArriveToo) {
  ASSERT_THAT(Keygrove(Gen(out_, {"--params", "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W2", "--format",
                                  "hash-sigs"})),
              Succeeds());
  EXPECT_THAT(NamesIn(out_), ElementsAre("key-000000.aux", "key-000000.prv", "key-000000.pub"));
}

TEST_F(Delivery, TheLargestAllowedKeyArrives) {
  if (kSanitized) GTEST_SKIP() << "its tree takes minutes";
  const Words largest = {"--params", "LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W1", "--bds-k", "14",
                         "--sectors"};
  EXPECT_THAT(Keygrove(Gen(out_, largest + Words{"84"})), Exits(2, "32 MiB"));
  ASSERT_THAT(Keygrove(Gen(out_, largest + Words{"83"})), Succeeds());
  EXPECT_EQ(NamesIn(out_).size(), 84);
  PrivateKey key = ReadKey(out_ + "/key-000000.sector-0.key").key;
  EXPECT_TRUE(SignsInTurn(key, 1));
  ASSERT_THAT(Keygrove(Gen(taken_, {"--params", kMediumSet, "--sectors", "256"})), Succeeds());
  EXPECT_EQ(NamesIn(taken_).size(), 257);
}

using FullDelivery = Delivery;
TEST_F(FullDelivery, AnH25KeyArrivesWithItsAuxFile) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  ASSERT_THAT(Keygrove(Gen(out_, {"--params", "LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W2", "--format",
                                  "hash-sigs"})),
              Succeeds());
  EXPECT_GT(fs::file_size(out_ + "/key-000000.aux"), 22'000'000);
}

TEST_F(Delivery, CtrlCCancelsButSigtermLeavesTheRequestForTheSameCommand) {
  const Words command = Words{kKeygrove} + Gen(out_, {"--params", kEndlessSet});
  const auto state = [&] { return Keygrove(Remote({"operations"})).out; };
  Child first(command);
  ASSERT_TRUE(Eventually([&] { return AuditText().find("Fetch") != std::string::npos; }));
  EXPECT_THAT(Keygrove(Gen(out_, {"--params", kEndlessSet})), Exits(2, "another run"));
  first.Signal(SIGTERM);
  EXPECT_THAT(first.Wait(), Exits(-SIGTERM, "run the same command again"));
  EXPECT_THAT(state(), HasSubstr("running"));
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(2, "unfinished request with other options"));

  const size_t audited = AuditText().size();
  Child second(command);
  ASSERT_TRUE(Eventually([&] { return AuditText().find("Fetch", audited) != std::string::npos; }));
  second.Signal(SIGINT);
  EXPECT_THAT(second.Wait(), Exits(-SIGINT, "interrupted"));
  EXPECT_THAT(state(), testing::AllOf(HasSubstr("cancelled"), Not(HasSubstr("running"))));
  EXPECT_THAT(NamesIn(out_), testing::IsEmpty());
}

TEST_F(Delivery, AServerThatHasLostItsStateDeliversNoKeyTwice) {
  // Several messages, so that the first cannot be the last.
  const int count = 6 * kKeysPerMessage;
  const Words command = Gen(out_, {"--count", absl::StrCat(count), "--wait", "0"});
  Child client(Words{kKeygrove} + command);
  ASSERT_TRUE(Eventually([&] { return fs::exists(out_ + "/key-000003.pub"); }));
  Stop(SIGKILL);
  EXPECT_THAT(client.Wait(), Exits(5, "run the same command again"));
  TakeKeysAway();
  fs::remove_all(state_);
  Start();
  EXPECT_THAT(Keygrove(command), Exits(0, "going on"));
  TakeKeysAway();
  EXPECT_EQ(NamesIn(taken_).size(), 2 * count);
}

TEST_F(Delivery, AVersion1JournalIsTakenUp) {
  fs::create_directory(out_);
  fs::copy("tests/fixtures/v1-journal", out_ + "/.keygrove-request-0");
  ASSERT_THAT(Keygrove(Gen(out_)), Exits(0, "going on"));
  EXPECT_EQ(Slurp(out_ + "/key-000000.pub"), Slurp("tests/fixtures/v1-journal.pub"));
}

// Batches follow each other until all kills have struck one.
void Delivery::KillTheServer(int kills) {
  constexpr uint64_t kBatch = 1500;
  uint64_t first = 0;
  for (; kills > 0; first += kBatch) {
    Child client(Words{kKeygrove} + Gen(out_, {"--count", absl::StrCat(kBatch), "--first-number",
                                               absl::StrCat(first)}));
    for (size_t audited = AuditText().size(); kills > 0; --kills) {
      ASSERT_TRUE(Eventually([&] {
        return client.HasEnded() || AuditText().find("Fetch", audited) != std::string::npos;
      }));
      absl::SleepFor(RandomDelay() * 2);
      if (client.HasEnded()) break;
      Stop(SIGKILL);
      TakeKeysAway();
      audited = AuditText().size();
      Start();
    }
    ASSERT_THAT(client.Wait(), Succeeds());
  }
  ExpectExactlyTheseKeysEachAudited(first);
}

void Delivery::KillTheClient(int kills) {
  constexpr uint64_t kBatch = 1500;
  uint64_t first = 0;
  for (; kills > 0 ||
         fs::exists(absl::StrCat(out_, "/.keygrove-request-", first, "/request.json"));) {
    Child client(Words{kKeygrove} + Gen(out_, {"--count", absl::StrCat(kBatch), "--first-number",
                                               absl::StrCat(first)}));
    const std::string journal = absl::StrCat(out_, "/.keygrove-request-", first);
    if (kills > 0) {
      ASSERT_TRUE(Eventually([&] { return fs::exists(journal) || client.HasEnded(); }));
      absl::SleepFor(RandomDelay() * 3);
      client.Signal(SIGKILL);
    }
    const Outcome outcome = client.Wait();
    ASSERT_THAT(outcome.exit_code, testing::AnyOf(0, -SIGKILL)) << outcome.err;
    kills -= outcome.exit_code == 0 ? 0 : 1;
    TakeKeysAway();
    if (!fs::exists(journal + "/request.json") && NamesIn(taken_).size() == 2 * (first + kBatch)) {
      fs::remove_all(journal);  // Empty, if the kill came at the very end.
      first += kBatch;
    }
  }
  fs::remove_all(absl::StrCat(out_, "/.keygrove-request-", first));  // Killed before it had begun.
  ExpectExactlyTheseKeysEachAudited(first);
}

TEST_F(Delivery, KillsOfTheServerLoseAndRepeatNoKey) {
  if (kSanitized) GTEST_SKIP() << "the batches take minutes";
  KillTheServer(4);
}

TEST_F(Delivery, KillsOfTheClientLoseAndRepeatNoKey) {
  if (kSanitized) GTEST_SKIP() << "the batches take minutes";
  KillTheClient(8);
}

TEST_F(FullDelivery, FiftyKillsOfTheServer) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  KillTheServer(50);
}

TEST_F(FullDelivery, FiftyKillsOfTheClient) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  KillTheClient(50);
}

}  // namespace
}  // namespace keygrove
