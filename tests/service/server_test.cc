// A server's life: set-up, reloads, health, stopping, a full disk, and what it leaves in its files.
#include <sys/resource.h>

#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "keys/sealing/sealed_file.h"
#include "service/operations/store.h"
#include "tests/support/daemon.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;
using enum absl::StatusCode;
using testing::HasSubstr;

class Operating : public Daemon {
 protected:
  Outcome Serve(const std::string& address, const Words& more = {}) const {
    return Keygroved(Words{"serve", "--config", config_, "--listen", address} + more);
  }
};

TEST_F(Operating, SetUpReplacesNothingAndKeepsKeysPrivate) {
  EXPECT_THAT(Keygroved({"init", config_}), Exits(2, "never replaced"));
  EXPECT_THAT(Keygroved({"init", scratch_ / "new", "--host", "a:1"}), Exits(2, "port"));
  const Words add = {"add-caller", "--config", config_, "--out"};
  EXPECT_THAT(Keygroved(add + Words{alice_, "bob"}), Exits(2, "never replaced"));
  EXPECT_THAT(Keygroved(add + Words{scratch_ / "new", "a\"]\n[b"}), Exits(2, "a caller's name"));
  EXPECT_FALSE(fs::exists(scratch_ / "new"));
  Start();
  for (const std::string& file :
       {config_ + "/ca.key", config_ + "/server.key", config_ + "/issuer.key",
        alice_ + "/client.key", state_ + "/operations.db"}) {
    EXPECT_EQ(fs::status(file).permissions(), fs::perms(0600)) << file;
  }
}

TEST_F(Operating, SetUpThatFailsHalfwayIsFinishedByARerun) {
  // Room for the elliptic-curve keys and their certificates, but not for the issuer's.
  const auto little_room = [] {
    const rlimit limit = {2000, 2000};
    setrlimit(RLIMIT_FSIZE, &limit);
  };
  const std::string config = scratch_ / "new";
  for (const Words& words :
       {Words{"init", config},
        {"add-caller", "bob", "--config", config, "--out", scratch_ / "bob"}}) {
    EXPECT_THAT(Child(Words{kKeygroved} + words, little_room).Wait(), Exits(5, "too large"));
    EXPECT_THAT(Keygroved(words), Succeeds());
  }
  EXPECT_EQ(NamesIn(scratch_ / "bob"), NamesIn(alice_));
  EXPECT_THAT(Slurp(config + "/policy.toml"), HasSubstr("bob"));
}

TEST_F(Operating, NothingHappensWithoutItsAuditRecord) {
  Start();
  const auto client = Connect();
  const std::string id = Finished(*client, Spec(kSmallSet, 2), "before").id();
  EditPolicy("1e14", absl::StrCat(7.5 * CompressionsPerTree(Set(kSmallSet).top())));
  Must(client->ListDevices());
  const std::string file = state_ + "/audit/" + *NamesIn(state_ + "/audit").rbegin();
  const uintmax_t size = fs::file_size(file);
  fs::resize_file(file, size + 1);
  for (const absl::Status& status :
       {client->Submit(Spec(kSmallSet, 5), "during").status(),
        client->Generate(Spec(kSmallSet, 5), [](auto&, auto&) { return absl::OkStatus(); }),
        FetchAll(*client, id).status(), client->Acknowledge(id, 1).status(),
        client->Cancel(id).status(), client->ListOperations("").status(),
        client->Estimate(Spec(kSmallSet)).status(), client->ListDevices().status(),
        client->ListParameterSets().status()}) {
    EXPECT_THAT(status, IsError(kUnavailable, "audit log"));
  }
  fs::resize_file(file, size);
  EXPECT_EQ(Must(client->ListOperations("")).operations_size(), 1);
  EXPECT_EQ(Must(FetchAll(*client, id)).size(), 2);
  // The quota has room for these only if the refused requests cost nothing.
  const std::string after = Must(client->Submit(Spec(kSmallSet, 5), "after")).id();
  EXPECT_THAT(Audit(), HasRecord(Fields{{"event", "allowed"}, {"operation", after}}));
}

TEST_F(Operating, ACopyOfTheAuditFileDoesNotTakeItsPlace) {
  Start();
  Stop(SIGKILL);
  const std::string real = state_ + "/audit/" + *NamesIn(state_ + "/audit").begin();
  const std::string before = Slurp(real);
  Spit(state_ + "/audit/audit-backup.jsonl", before);
  Start();
  ASSERT_THAT(Keygrove(Gen(out_)), Succeeds());
  EXPECT_EQ(Slurp(state_ + "/audit/audit-backup.jsonl"), before);
  EXPECT_THAT(Slurp(real), HasSubstr("released"));
  EXPECT_THAT(VerifyAudit(), Succeeds());
}

TEST_F(Operating, AcknowledgedKeysLeaveTheDatabaseAndItsLog) {
  Start();
  ASSERT_OK(recipient_.WritePublic(scratch_ / "vault.pub"));
  const auto client = Connect();
  const std::string waiting =
      Must(FetchAll(*client, Finished(*client, Spec(kSmallSet), "r").id()))[0]
          .envelopes(0)
          .content();
  ASSERT_THAT(Keygrove(Gen(out_, {"--count", "20", "--recipient", scratch_ / "vault.pub"})),
              Succeeds());
  std::vector<std::string> samples;
  for (const std::string& name : NamesIn(out_)) {
    if (name.ends_with(".sealed")) samples.push_back(Slurp(out_ + "/" + name).substr(1000, 16));
  }
  ASSERT_EQ(samples.size(), 20);
  std::string files;
  EXPECT_TRUE(Eventually([&] {
    absl::SleepFor(absl::Milliseconds(100));
    files = Slurp(state_ + "/operations.db-wal");
    files += Slurp(state_ + "/operations.db");
    return std::ranges::none_of(
        samples, [&](const std::string& sample) { return absl::StrContains(files, sample); });
  }));
  EXPECT_TRUE(absl::StrContains(files, waiting.substr(100, 16)));
}

TEST_F(Operating, ASecondServerOnTheFolderOrThePortIsRefused) {
  Start();
  EXPECT_THAT(Serve("127.0.0.1:0"), Exits(5, "another server"));
  EXPECT_THAT(Serve(address_, {"--state", scratch_ / "other"}), Exits(5, "in use"));
  EXPECT_THAT(Serve("nonsense", {"--state", scratch_ / "other"}), Exits(2, "HOST:PORT"));
  EXPECT_THAT(Keygrove(Gen(out_)), Succeeds());
  EXPECT_THAT(Keygroved({"health", "--config", config_}), Succeeds());
}

TEST_F(Operating, AUnixSocketIsPrivateAndUnderThePolicyToo) {
  const std::string socket = scratch_ / "socket";
  Start({"--listen", "unix:" + socket});
  EXPECT_EQ(fs::status(socket).permissions(), fs::perms(0600));
  EXPECT_THAT(Keygrove({"gen", "-p", kSmallSet, "-o", out_, "--server", socket}), Succeeds());
  EXPECT_THAT(Audit(), HasRecord(Fields{{"event", "released"}, {"caller", "unix-socket"}}));
  EditPolicy("\"ListDevices\",", "", "unix-socket");
  EXPECT_THAT(Keygrove({"devices", "--server", socket}), Exits(3, "policy"));
  Spit(scratch_ / "file", "mine");
  EXPECT_THAT(Serve(scratch_ / "file", {"--state", scratch_ / "other"}), Exits(2, "not a socket"));
}

TEST_F(Operating, AFileThatMayTakeARightAwayStopsAllKeysUntilItIsValid) {
  ASSERT_THAT(Keygroved({"revoke", "--serial", "7777", "--config", config_}), Succeeds());
  Start();
  for (const std::string name : {"policy.toml", "ca.crt", "crl.pem"}) {
    const std::string file = config_ + "/" + name;
    const std::string valid = Slurp(file);
    Spit(file, "-----BEGIN garbage");
    EXPECT_THAT(Keygrove(Gen(scratch_ / name)), Exits(5, "gives out no keys"));
    Spit(file, valid);
    EXPECT_THAT(Keygrove(Gen(scratch_ / name)), Succeeds());
  }
  std::filesystem::remove(config_ + "/policy.toml");
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(5, "gives out no keys"));
}

TEST_F(Operating, ABadReloadIsReportedAndTheOldCertificateServes) {
  Start();
  Spit(config_ + "/server.crt", "-----BEGIN garbage");
  EXPECT_THAT(Keygrove(Gen(out_)), Succeeds());
  for (const auto& [file, part] : {std::pair("/policy.toml", "policy"),
                                   {"/server.crt", "certificates"},
                                   {"/crl.pem", "revocations"}}) {
    Spit(config_ + file, "-----BEGIN garbage");
    EXPECT_TRUE(Logs(R"("event":"reload_failed","part":")" + std::string(part)));
  }
  EXPECT_TRUE(Measures(R"(keygrove_reload_failed{part="policy"} 1)"));
  EXPECT_TRUE(BecomesReady(false));
  server_->Signal(SIGHUP);
  absl::SleepFor(absl::Milliseconds(1200));
  EXPECT_THAT(Keygrove(Gen(scratch_ / "later")), Exits(5, "gives out no keys"));
  EXPECT_THAT(Keygroved({"check-policy", config_ + "/policy.toml"}), Exits(2, "line 1"));
  for (const Fields& line : ReadJsonLines(Stop(SIGTERM).err)) EXPECT_TRUE(line.contains("event"));
  EXPECT_THAT(Serve(address_), Exits(2, "policy.toml"));
}

TEST_F(Operating, ARenewedCertificateIsServedWithoutARestart) {
  address_ = "127.0.0.2:0";
  Start();
  EXPECT_THAT(Keygrove(Gen(out_)), Exits(3, "mismatch"));
  ASSERT_THAT(Keygroved({"renew", "--config", config_, "--host", "127.0.0.2"}), Succeeds());
  EXPECT_TRUE(Eventually([&] { return Keygrove(Gen(out_)).exit_code == 0; }));
}

TEST_F(Operating, HealthNeedsNoCertificateAndCanRequireAGpu) {
  EXPECT_THAT(Health(), Exits(5, "no server"));
  if (Keygrove({"gen", "-p", kSmallSet, "--backend", "cuda", "--dry-run"}).exit_code == 0) {
    GTEST_SKIP() << "this machine has a GPU";
  }
  Start({"--require-gpu"});
  EXPECT_THAT(Health(), Exits(5, "not ready"));
  EXPECT_THAT(Health({"--live"}), Succeeds());
  EXPECT_TRUE(Logs("a GPU is required"));
  Stop(SIGKILL);
  EXPECT_THAT(Health({"--live"}), Exits(5, "no server"));
}

TEST_F(Operating, SigtermLetsACallFinishAndTakesNoNewWork) {
  Start();
  uint64_t received = 0;
  bool signalled = false;
  const uint64_t count = kSanitized ? 100 : 3000;
  EXPECT_OK(Connect()->Generate(Spec(kSmallSet, count), [&](auto&, const KeyMessages& keys) {
    received += keys.size();
    if (!std::exchange(signalled, true)) {
      server_->Signal(SIGTERM);
      EXPECT_TRUE(Logs("not_ready"));
      EXPECT_THAT(Connect()->Submit(Spec(kSmallSet), ""), IsError(kUnavailable, ""));
    }
    return absl::OkStatus();
  }));
  EXPECT_EQ(received, count);
  EXPECT_THAT(server_->Wait(), Exits(0, "audit_head"));
}

TEST_F(Operating, AFullDiskReleasesNothingUnaudited) {
  Start();
  const auto client = Connect();
  const std::string id = Finished(*client, Spec(kSmallSet, 20), "r").id();
  // Room for the record of the call, but not for that of its keys.
  rlimit limit = {AuditText().size() + 800, RLIM_INFINITY};
  ASSERT_EQ(prlimit(server_->pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  int received = 0;
  const auto count = [&](auto&, const KeyMessages& keys) {
    received += keys.size();
    return absl::OkStatus();
  };
  EXPECT_THAT(client->Fetch(id, 0, count), IsError(kUnavailable, "audit log"));
  EXPECT_THAT(Audit(), HasRecord(Fields{{"event", "allowed"}, {"method", "Fetch"}}));
  EXPECT_FALSE(client->Generate(Spec(kSmallSet), count).ok());
  EXPECT_EQ(received, 0);

  limit.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(server_->pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  EXPECT_EQ(Must(FetchAll(*client, id)).size(), 20);
  EXPECT_TRUE(Eventually([&] { return Health().exit_code == 0; }));
  EXPECT_THAT(Keygroved({"audit", "verify", "--config", config_}), Succeeds());
}

TEST_F(Operating, TheAuditLogRotatesSurvivesATornRecordAndShowsTruncation) {
  Start({"--audit-file-bytes", "1000"});
  ASSERT_THAT(Keygrove(Gen(out_, {"--count", "5"})), Succeeds());
  Stop(SIGKILL);
  ASSERT_GT(NamesIn(state_ + "/audit").size(), 1);
  const std::string last = state_ + "/audit/" + *NamesIn(state_ + "/audit").rbegin();
  Spit(last, Slurp(last) + "{\"vers");
  Start();
  Stop(SIGTERM);
  const std::string head = VerifyAudit().out;
  EXPECT_THAT(VerifyAudit({"--head", head}), Succeeds());
  fs::remove(last);
  EXPECT_THAT(VerifyAudit({"--head", head}), Exits(1, "truncated"));
}

TEST_F(Operating, KnownSeedsAreNowhereInItsFilesLogOrMetrics) {
  EditPolicy("supply_seeds = false", "supply_seeds = true");
  Start();
  const std::string secret = "twenty-four secret bytes";
  v1::KeySpec spec = Spec(kSmallSet);
  spec.set_seeds(std::string(16, 'i') + secret);
  const auto client = Connect();
  Must(FetchAll(*client, Finished(*client, spec, "kept").id()));
  Spit(scratch_ / "seeds", ToHex(AsBytes(spec.seeds())));
  ASSERT_THAT(Keygrove(Gen(out_, {"--seed-file", scratch_ / "seeds", "--send-seeds"})), Succeeds());
  ASSERT_THAT(Slurp(out_ + "/key-000000.key"), HasSubstr(secret));
  spec.set_params(kEndlessSet);
  Must(client->Submit(spec, "running"));
  spec.set_params("XMSS-SHA2_10_256");
  EXPECT_FALSE(client->Submit(spec, "refused").ok());
  ASSERT_TRUE(Measures("keygrove_keys_released_total"));

  std::string all = Stop(SIGKILL).err;
  for (const auto& entry : fs::recursive_directory_iterator(config_)) {
    if (entry.is_regular_file()) all += Slurp(entry.path());
  }
  ASSERT_THAT(all, HasSubstr("kept"));
  const std::string hex = ToHex(AsBytes(secret.substr(0, 12)));
  for (const std::string& form :
       {secret.substr(0, 12), hex, absl::AsciiStrToUpper(hex),
        absl::Base64Escape(secret.substr(0, 12)), absl::Base64Escape(secret.substr(1, 12)),
        absl::Base64Escape(secret.substr(2, 12))}) {
    EXPECT_EQ(all.find(form), std::string::npos) << form;
  }
}

TEST_F(Operating, Version1StateOpensWhole) {
  fs::copy("tests/fixtures/v1-state", state_, fs::copy_options::recursive);
  const Outcome before = VerifyAudit();
  Start({"--result-seconds", "31536000"});
  const auto client = Connect();
  const v1::Operation operation = Must(client->ListOperations("")).operations().at(0);
  const v1::Envelope envelope = Must(FetchAll(*client, operation.id())).at(0).envelopes(0);
  const OpenedFile opened =
      Must(OpenSealedFile(AsBytes(envelope.content() + envelope.trailer()),
                          Must(KeyPair::Read("tests/fixtures/recipient.key", KeyUse::kRecipient)),
                          Trust::Named(Must(ReadIssuers("tests/fixtures/issuer.pub")))));
  EXPECT_TRUE(MatchesSequentialRun(Must(DecodeKeyFile(opened.content.Reveal())).key));
  EXPECT_THAT(VerifyAudit({"--head", before.out}), Succeeds());
}

TEST_F(Operating, AVersion2DatabaseOpensWhole) {
  fs::copy("tests/fixtures/v2-operations.db", scratch_ / "db");
  fs::permissions(scratch_ / "db", fs::perms(0600));
  const auto store = Must(OperationStore::Open(scratch_ / "db"));
  const OperationRecord record = Must(store->Running()).at(0);
  EXPECT_EQ(Must(store->SpecOf(record.id)).params(), kEndlessSet);
  const Claim claim = Must(store->ClaimOf(record));
  EXPECT_EQ(claim.caller, "alice");
  EXPECT_THAT(claim.chain, testing::StartsWith(Slurp("tests/fixtures/v1-revoked.crt")));
  EXPECT_THAT(claim.keys.recipients,
              testing::ElementsAre(
                  Must(PublicHalf::Read("tests/fixtures/recipient.pub", KeyUse::kRecipient))
                      .fingerprint()));
}

}  // namespace
}  // namespace keygrove
