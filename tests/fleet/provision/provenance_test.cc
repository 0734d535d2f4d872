// The issuer signs only lines that it wrote or planned, whatever is put into the fleet's folder.
#include "fleet/provision/attempt.h"
#include "fleet/provision/job.h"
#include "fleet/provision/provision.h"
#include "tests/fleet/fleet_commands.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

class FleetProvenance : public FleetCommands {
 protected:
  // Runs `provision` in this process, and calls `meddle` once keys are on their way in.
  absl::Status ProvisionWhile(const std::function<void()>& meddle) const {
    ProvisionOptions options;
    options.list = {list_, kSmallSet, std::nullopt, ""};
    options.folder = out_;
    options.trust.issuer = Must(KeyPair::Read(scratch_ / "issuer.key", KeyUse::kIssuer));
    bool has_meddled = false;
    options.on_progress = [&](uint64_t, uint64_t, double) {
      if (!std::exchange(has_meddled, true)) meddle();
    };
    // A part for each device, so that `meddle` comes before the last commit.
    options.list.part_size = 1;
    ProvisionSummary summary;
    return keygrove::Provision(Must(Client::Embedded({}, std::nullopt)).get(), options, summary);
  }

  // Leaves what a kill between adding lines and sealing them does.
  void StopBeforeTheSeal() const {
    const std::string obstacle = out_ + "/.manifest.sig.next";
    ASSERT_FALSE(ProvisionWhile([&] { fs::create_directory(obstacle); }).ok());
    fs::remove(obstacle);
    ASSERT_THAT(Check({"--public-only"}).out, testing::HasSubstr("grown since it was sealed"));
  }

  // A line of another fleet with the same issuer.
  std::string ForeignLine() const {
    Spit(scratch_ / "other.csv", "intruder-1\n");
    CHECK_EQ(Keygrove({"provision", "--devices", scratch_ / "other.csv", "-p", kSmallSet, "-o",
                       scratch_ / "other", "--issuer", scratch_ / "issuer.key"})
                 .exit_code,
             0);
    return Slurp(scratch_ / "other/manifest.jsonl");
  }

  std::string PlanJob(const Words& more = {"--trust-any-worker"}) const {
    return Provision(sealed_ + Words{"--plan"} + more).at("job");
  }
  static void MakePart(const std::string& job, int number, const Words& more = {}) {
    ASSERT_THAT(
        Keygrove(Words{"provision-part", "--job", job, "--part", absl::StrCat(number)} + more),
        Succeeds());
  }

  // Returns the flags that the refusal offers.
  Words ExpectRefusal(const Words& command, const std::string& text) const {
    Spit(out_ + "/.lock", "");
    const std::map<std::string, std::string> before = Files();
    const Outcome outcome = Keygrove(command);
    EXPECT_THAT(outcome, Exits(2, text));
    EXPECT_TRUE(Files() == before) << "the refusal changed the folder";
    const size_t at = outcome.err.rfind("--adopt ");
    return {"--adopt", at == std::string::npos ? "" : outcome.err.substr(at + 8, 64)};
  }

  // The stored fleet of one device, D0, with a job in its .work.
  Words StoredFleetWith(const std::string& job, const std::string& name) const {
    fs::remove_all(out_);
    fs::copy("tests/fixtures/v1-fleet", out_, fs::copy_options::recursive);
    fs::create_directory(out_ + "/.work");
    fs::copy("tests/fixtures/" + job, out_ + "/.work/" + name, fs::copy_options::recursive);
    return {"provision",   "--devices",
            list_,         "-p",
            kSmallSet,     "-o",
            out_,          "--json",
            "--issuer",    "tests/fixtures/issuer.key",
            "--recipient", "tests/fixtures/recipient.pub"};
  }
  Outcome CheckStored() const {
    return Keygrove({"check", out_, "--trust", "tests/fixtures/issuer.pub"});
  }

  const std::string seal_ = out_ + "/manifest.sig";
  const std::string unvouched_ = "done-0: nothing shows that this issuer";
};

TEST_F(FleetProvenance, AnAddedLineIsNotSignedWhateverBecomesOfTheSeal) {
  List(2);
  Provision();
  Spit(manifest_, Slurp(manifest_) + ForeignLine());
  ExpectRefusal(Command(), "manifest.jsonl line 3: this issuer has not signed it");
  EXPECT_THAT(Keygrove(Command({"--dry-run"})), Exits(0, "manifest.jsonl line 3"));
  fs::remove(seal_);
  ExpectRefusal(Command(), "manifest.jsonl line 1");
  ASSERT_THAT(Keygrove({"provision", "--devices", list_, "-p", kSmallSet, "-o", out_}), Succeeds());
  ExpectRefusal(Command(), "manifest.jsonl line 1");
  EXPECT_THAT(Check({"--public-only"}), Exits(1, ""));
}

TEST_F(FleetProvenance, AdoptingSignsExactlyWhatWasRefused) {
  List(2);
  ASSERT_THAT(Keygrove({"provision", "--devices", list_, "-p", kSmallSet, "-o", out_}), Succeeds());
  const Words adopt = ExpectRefusal(Command(), "line 1");
  const std::string lines = Slurp(manifest_);
  EXPECT_EQ(adopt[1], ReadJsonLines(Slurp(seal_)).at(0).at("sha256"));
  Spit(manifest_, lines + ForeignLine());
  ExpectRefusal(Command(adopt), "line 1");
  Spit(manifest_, lines);
  EXPECT_EQ(Provision(adopt).at("made"), "0");
  ExpectOneKeyEach(2);
}

TEST_F(FleetProvenance, ItsOwnUnsignedLinesResumeButNoOthersAmongThem) {
  List(3);
  StopBeforeTheSeal();
  const std::string own = Slurp(manifest_);
  Spit(manifest_, own + ForeignLine());
  ExpectRefusal(Command(), "(1 in all)");
  Spit(manifest_, own + R"({"device_id":"torn)");
  Provision();
  EXPECT_THAT(Slurp(manifest_), testing::StartsWith(own));
  ExpectOneKeyEach(3);
}

TEST_F(FleetProvenance, AChangeDuringTheRunIsNotSigned) {
  List(1);
  Provision();
  List(3);
  EXPECT_OK(ProvisionWhile([&] {
    std::string text = Slurp(manifest_);
    char& digit = text[text.find(R"(","key_file")") - 1];
    digit = digit == '0' ? '1' : '0';
    Spit(manifest_, text);
  }));
  EXPECT_THAT(Check({"--public-only"}).out,
              testing::HasSubstr("not what manifest.sig vouches for"));
}

TEST_F(FleetProvenance, ASealThatAFailedRenameLeftAsideIsPutBack) {
  List(2);
  Provision();
  fs::rename(seal_, out_ + "/.manifest.sig.next");
  EXPECT_EQ(Provision().at("made"), "0");
  ExpectOneKeyEach(2);
}

TEST_F(FleetProvenance, AJobThatWasPlannedWithoutTheIssuerIsNotTakenIn) {
  List(2);
  const Outcome planned = Keygrove(
      Words{"provision", "--plan", "--json", "--devices", list_, "-p", kSmallSet, "-o", out_} +
      sealed_);
  const std::string job = ReadJsonLines(planned.out).at(0).at("job");
  MakePart(job, 0);
  ExpectRefusal(Command(sealed_), unvouched_);
  fs::remove(job + "/part-0");
  ExpectRefusal(Command(sealed_), unvouched_);
  fs::remove_all(job + "/done-0");
  EXPECT_EQ(Provision(sealed_).at("made"), "2");
}

TEST_F(FleetProvenance, KeysForAChangedPlanAreNotTakenIn) {
  List(2);
  const std::string job = PlanJob();
  const std::string plan = Slurp(job + "/part-0");
  v1::FleetPart changed = Must(PlannedPart::Read(job + "/part-0")).part;
  changed.set_recipients(0,
                         AsText(Must(KeyPair::Generate(KeyUse::kRecipient)).public_half().der()));
  Spit(job + "/part-0", changed.SerializeAsString());
  MakePart(job, 0, as_issuer_);
  ExpectRefusal(Command(sealed_), unvouched_);
  Spit(job + "/part-0", plan);
  ExpectRefusal(Command(sealed_), unvouched_);
}

TEST_F(FleetProvenance, TheIssuersOwnWorkCountsInNoOtherManifest) {
  List(2);
  MakePart(PlanJob(), 0, as_issuer_);
  fs::rename(out_ + "/.work", scratch_ / "planned");
  fs::remove_all(out_);
  StopBeforeTheSeal();
  fs::rename(out_ + "/.work", scratch_ / "made");
  fs::remove_all(out_);
  Spit(list_, "other-1\n");
  Provision();
  for (const char* work : {"planned", "made"}) {
    fs::rename(scratch_ / work, out_ + "/.work");
    ExpectRefusal(Command(), "nothing shows that this issuer");
    fs::remove_all(out_ + "/.work");
  }
}

TEST_F(FleetProvenance, WithTrustedWorkersOnlyTheirPartsCount) {
  for (const char* name : {"worker", "stranger"}) {
    ASSERT_THAT(Keygrove({"issuer", "--out", scratch_ / name}), Succeeds());
  }
  const Words trust = {"--trust-worker", scratch_ / "worker.pub"};
  const Words as_worker = {"--worker-key", scratch_ / "worker.key"};
  List(2);
  const std::string earlier = PlanJob(trust);
  MakePart(earlier, 0, as_worker);
  fs::rename(earlier + "/done-0", scratch_ / "earlier");
  const std::string job = PlanJob(trust);
  fs::rename(scratch_ / "earlier", job + "/done-0");
  Start();
  for (const Words& next :
       {Remote({}), Words{"--worker-key", scratch_ / "stranger.key"}, as_worker}) {
    ExpectRefusal(Command(sealed_ + trust), unvouched_);
    fs::remove_all(job + "/done-0");
    MakePart(job + "/", 0, next);
  }
  EXPECT_EQ(Provision(sealed_ + trust).at("had_a_key"), "2");
  ExpectOneKeyEach(2);
}

TEST_F(FleetProvenance, NoWorkerButTheIssuerCountsUnlessItIsTrusted) {
  List(2);
  EXPECT_THAT(Keygrove(Command(sealed_ + Words{"--plan"})), Exits(2, "--trust-any-worker"));
  EXPECT_FALSE(fs::exists(out_));
  ASSERT_THAT(Keygrove({"issuer", "--out", scratch_ / "stranger"}), Succeeds());
  MakePart(PlanJob(), 0, {"--worker-key", scratch_ / "stranger.key"});
  ExpectRefusal(Command(sealed_), "--trust-worker");
  EXPECT_EQ(Provision(sealed_ + any_worker_).at("had_a_key"), "2");
  List(3);
  MakePart(PlanJob(), 0, as_issuer_);
  EXPECT_EQ(Provision(sealed_).at("had_a_key"), "3");
}

TEST_F(FleetProvenance, AWorkerMakesNoUnsignedSealForASignedFleet) {
  List(1);
  const Words recipient = {"--recipient", "tests/fixtures/recipient.pub"};
  const std::string job = Provision(recipient + any_worker_ + Words{"--plan"}).at("job");
  EXPECT_THAT(Keygrove({"provision-part", "--job", job, "--part", "0"}), Exits(2, "--worker-key"));
  MakePart(job, 0, as_issuer_);
  Provision(recipient);
  EXPECT_THAT(Keygrove({"unseal", "--in", FileOfLine(0), "--key", "tests/fixtures/recipient.key",
                        "--trust", scratch_ / "issuer.pub", "--out", scratch_ / "opened"}),
              Succeeds());
}

TEST_F(FleetProvenance, APartAsksForKeysThatSignOnTheirDevices) {
  List(1);
  EXPECT_TRUE(SpecFor(Must(PlannedPart::Read(PlanJob() + "/part-0")).part, {}).portable());
}

TEST_F(FleetProvenance, APartAsksForTheFullCheckOnlyIfItsRunDid) {
  List(1);
  const auto check_of = [](const std::string& job) {
    return SpecFor(Must(PlannedPart::Read(job + "/part-0")).part, {}).verification();
  };
  EXPECT_EQ(check_of(PlanJob()), v1::VERIFICATION_UNSPECIFIED);
  EXPECT_EQ(check_of(PlanJob(any_worker_ + Words{"--verify", "full"})), v1::VERIFICATION_FULL);
  EXPECT_EQ(check_of("tests/fixtures/v4-job-full-check"), v1::VERIFICATION_FULL);
}

TEST_F(FleetProvenance, TheVersion1FolderChecksAndItsUnfinishedJobIsAdopted) {
  List(3);
  const Words command = StoredFleetWith("v1-job", "job");
  MakePart(out_ + "/.work/job", 1);
  const Words adopt = ExpectRefusal(command, "nothing shows that this issuer");
  EXPECT_THAT(Keygrove(command + adopt).out, testing::HasSubstr(R"("had_a_key":3)"));
  EXPECT_THAT(CheckStored(), Succeeds());

  fs::remove_all(out_);
  fs::copy("tests/fixtures/v1-fleet", out_, fs::copy_options::recursive);
  EXPECT_THAT(CheckStored(), Succeeds());
  EXPECT_THAT(Keygrove(command).out, testing::HasSubstr(R"("made":2)"));
  EXPECT_THAT(CheckStored(), Succeeds());
}

TEST_F(FleetProvenance, WhatAKilledVersion1RunLeftIsAdoptedWhole) {
  List(2);
  const Words command = StoredFleetWith("v1-job", "job");
  const std::string lines = Slurp(manifest_) + Slurp(out_ + "/.work/job/done-0/entries.jsonl");
  fs::remove(manifest_);
  Spit(manifest_, lines);
  const Words adopt = ExpectRefusal(command, "manifest.jsonl line 2");
  EXPECT_THAT(Keygrove(command + adopt).out, testing::HasSubstr(R"("made":0)"));
  EXPECT_EQ(Slurp(manifest_), lines);
  EXPECT_THAT(CheckStored(), Succeeds());
}

TEST_F(FleetProvenance, StoredVouchersStillVouch) {
  List(2);
  for (const char* kind : {"v2-job-own", "v2-job-planned"}) {
    const std::string job = *NamesIn(absl::StrCat("tests/fixtures/", kind)).begin();
    const Words command = StoredFleetWith(absl::StrCat(kind, "/", job), job);
    EXPECT_THAT(Keygrove(command + Words{"--trust-worker", "tests/fixtures/issuer.pub"}).out,
                testing::HasSubstr(R"("had_a_key":2)"));
    EXPECT_THAT(CheckStored(), Succeeds());
  }
}

}  // namespace
}  // namespace keygrove
