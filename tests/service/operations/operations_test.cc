// Operations without gRPC around them: limits, expiry, restarts, and many threads at once.
#include "service/operations/operations.h"

#include <atomic>
#include <cstring>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "tests/support/child.h"
#include "tests/support/keys.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

class Running : public testing::Test {
 protected:
  void Restart() {
    operations_.reset();
    operations_.emplace(
        engine_, Must(OperationStore::Open(database_)), disk_, [] { return std::nullopt; },
        limits_);
    ASSERT_OK(operations_->Recover());
    ASSERT_OK(operations_->StartWaiting());
  }

  absl::StatusOr<OperationRecord> Submit(const std::string& params, uint64_t count,
                                         const std::string& request_id = "",
                                         const std::string& seeds = "") {
    v1::SubmitRequest request;
    request.set_request_id(request_id);
    v1::KeySpec& spec = *request.mutable_spec();
    spec.set_params(params);
    spec.set_count(count);
    spec.add_recipients()->set_public_key(AsText(recipient_.public_half().der()));
    spec.mutable_recipients(0)->set_omit_trailer(count % 2 == 1);  // For rows of two sizes.
    if (!seeds.empty()) spec.set_seeds(seeds);
    return operations_->Submit({"alice", "", "Submit", {params, count, !seeds.empty(), {}}}, grant_,
                               request, params, Must(Job::Take(spec)),
                               [&](const std::string&) { return recording_; });
  }

  // How many operations expired.
  absl::StatusOr<int> Expire() {
    int expired = 0;
    KG_RETURN_IF_ERROR(operations_->Expire([&](const OperationRecord&) {
      ++expired;
      return recording_;
    }));
    return expired;
  }

  OperationRecord Now(const OperationRecord& record) {
    return Must(operations_->store().Find("alice", record.id));
  }
  bool Reaches(const OperationRecord& record, uint64_t ready) {
    return Eventually([&] { return Now(record).keys_ready == ready; });
  }
  std::vector<std::string> Stored(const OperationRecord& record) {
    std::vector<std::string> public_keys;
    for (const v1::Key& key : StoredKeys(record)) public_keys.push_back(key.public_key());
    return public_keys;
  }
  google::protobuf::RepeatedPtrField<v1::Key> StoredKeys(const OperationRecord& record) {
    google::protobuf::RepeatedPtrField<v1::Key> keys;
    CHECK_OK(
        operations_->store().ReadResults(record.id, Now(record).keys_acknowledged, 1000, keys));
    return keys;
  }

  // Of those that are stored now: pieces of the encrypted key and of its encapsulation.
  void AddSamples(const OperationRecord& record, std::set<std::string>& samples) {
    for (const v1::Key& key : StoredKeys(record)) {
      const std::string& sealed = key.envelopes(0).content();
      samples.insert({sealed.substr(500, 16), sealed.substr(sealed.size() - 100, 16)});
    }
  }
  size_t CountInFiles(const std::set<std::string>& samples) const {
    const std::string files = Slurp(database_) + Slurp(database_ + "-wal");
    return std::ranges::count_if(samples, [&](const std::string& sample) {
      return memmem(files.data(), files.size(), sample.data(), sample.size()) != nullptr;
    });
  }

  ScratchFolder scratch_;
  const std::string database_ = scratch_ / "db";
  const KeyPair recipient_ = Must(KeyPair::Generate(KeyUse::kRecipient));
  Engine engine_{{.threads = 3}};
  DiskRoom disk_{scratch_ / "reserve"};
  absl::Status recording_;  // What writing an audit record gives.
  Limits limits_;
  Grant grant_ = Grant::Everything();
  std::optional<Operations> operations_;
};

TEST_F(Running, WorkPausesAtTheWindowAndGoesOnAfterARestart) {
  limits_.window_keys = 3;
  Restart();
  const OperationRecord record = Must(Submit(kSmallSet, 5));
  ASSERT_TRUE(Reaches(record, 3));
  const std::vector<std::string> before = Stored(record);
  Restart();
  absl::SleepFor(absl::Milliseconds(100));
  EXPECT_EQ(Stored(record), before);
  ASSERT_OK(operations_->Acknowledge(record.id, 2));
  ASSERT_TRUE(Reaches(record, 5));
  EXPECT_EQ(Now(record).state, v1::Operation::STATE_SUCCEEDED);
  EXPECT_THAT(Stored(record), testing::ElementsAre(before[2], testing::_, testing::_));
}

TEST_F(Running, GivenSeedsDoNotOutliveTheProcessButARetryBringsThemBack) {
  Restart();
  const std::string seeds(40, 's');
  const OperationRecord record = Must(Submit(kEndlessSet, 1, "r", seeds));
  Restart();
  EXPECT_THAT(Now(record).error, IsError(kAborted, "never stores seeds"));
  EXPECT_EQ(Must(Submit(kEndlessSet, 1, "r", seeds)).id, record.id);
  EXPECT_TRUE(Now(record).running());
}

TEST_F(Running, ResultsGiveWayToATombstoneAndThatToNothing) {
  limits_.result_lifetime = absl::ZeroDuration();
  Restart();
  const OperationRecord slow = Must(Submit(kEndlessSet, 1));
  const OperationRecord record = Must(Submit(kSmallSet, 2, "r"));
  ASSERT_TRUE(Reaches(record, 2));
  recording_ = absl::UnavailableError("no log");
  EXPECT_THAT(Expire(), IsError(kUnavailable, "no log"));
  EXPECT_EQ(Stored(record).size(), 2);
  recording_ = absl::OkStatus();
  EXPECT_EQ(Must(Expire()), 1);
  EXPECT_THAT(Stored(record), testing::IsEmpty());
  EXPECT_EQ(Must(Submit(kSmallSet, 2, "r")).state, v1::Operation::STATE_EXPIRED);
  EXPECT_TRUE(Now(slow).running());
  limits_.tombstone_lifetime = absl::ZeroDuration();
  Restart();
  Must(Expire());
  EXPECT_THAT(operations_->store().Find("alice", record.id), IsError(kNotFound, ""));
}

TEST_F(Running, AcknowledgedCancelledAndExpiredKeysLeaveNoTraceInTheFiles) {
  limits_.result_lifetime = absl::ZeroDuration();
  Restart();
  // Their rows are mingled, so that deleting some makes SQLite move the others about.
  const uint64_t count = kSanitized ? 20 : 300;
  std::vector<OperationRecord> records(6);
  for (size_t i = 0; i < records.size(); ++i) records[i] = Must(Submit(kSmallSet, count + i));
  std::set<std::string> samples;
  for (const OperationRecord& record : records) {
    ASSERT_TRUE(Reaches(record, record.keys_total));
    AddSamples(record, samples);
  }
  ASSERT_GT(CountInFiles(samples), samples.size() * 9 / 10);
  for (uint64_t step = 1; step <= 10; ++step) {
    for (const int i : {0, 3}) {
      ASSERT_OK(operations_->Acknowledge(records[i].id, records[i].keys_total * step / 10));
    }
  }
  for (const int i : {1, 4}) ASSERT_OK(operations_->Cancel(records[i].id));
  std::set<std::string> waiting;
  for (const int i : {2, 5}) AddSamples(records[i], waiting);
  std::erase_if(samples, [&](const std::string& sample) { return waiting.contains(sample); });
  ASSERT_OK(operations_->Tidy());
  EXPECT_EQ(CountInFiles(samples), 0);
  EXPECT_EQ(Must(Expire()), 2);
  ASSERT_OK(operations_->Tidy());
  EXPECT_EQ(CountInFiles(waiting), 0);
  EXPECT_LT(std::filesystem::file_size(database_), 1'200'000);
}

TEST_F(Running, AnOperationThatFindsNoRoomAfterARestartWaitsForIt) {
  Restart();
  const OperationRecord first = Must(Submit(kEndlessSet, 1));
  const OperationRecord second = Must(Submit(kEndlessSet, 1));
  limits_.memory_bytes = 1;
  operations_.reset();
  operations_.emplace(
      engine_, Must(OperationStore::Open(database_)), disk_, [] { return std::nullopt; }, limits_);
  ASSERT_OK(operations_->Recover());
  EXPECT_THAT(operations_->StartWaiting(), IsError(kResourceExhausted, "in memory"));
  EXPECT_TRUE(Now(first).running() && Now(second).running());
  ASSERT_OK(operations_->Cancel(std::min(first.id, second.id)));
  EXPECT_TRUE(Eventually([&] { return operations_->StartWaiting().ok(); }));
  EXPECT_EQ(Must(operations_->load()).operations, 1);
}

TEST_F(Running, LimitsRefuseAtOnceAndFreeUpAgain) {
  limits_.operations = 2;
  limits_.stored_bytes = 100'000;
  Restart();
  EXPECT_THAT(Submit(kSmallSet, 100), IsError(kResourceExhausted, "stored results"));
  const OperationRecord first = Must(Submit(kEndlessSet, 1, "r"));
  grant_.max_operations = 1;
  EXPECT_THAT(Submit(kSmallSet, 1),
              IsError(kResourceExhausted, "this caller is at its limit of 1"));
  grant_.max_operations = 9;
  Must(Submit(kEndlessSet, 1));
  EXPECT_THAT(Submit(kSmallSet, 1), IsError(kResourceExhausted, "the server is at its limit of 2"));
  EXPECT_EQ(Must(Submit(kEndlessSet, 1, "r")).id, first.id);
  ASSERT_OK(operations_->Cancel(first.id));
  EXPECT_OK(Submit(kSmallSet, 1).status());
}

TEST_F(Running, ManyThreadsSubmitAcknowledgeAndCancel) {
  limits_.window_keys = 2;
  Restart();
  std::vector<std::string> shared_ids(6);
  {
    std::vector<std::jthread> threads(shared_ids.size());
    for (size_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread([&, i] {
        shared_ids[i] = Must(Submit(kEndlessSet, 1, "shared")).id;
        const OperationRecord record = Must(Submit(kSmallSet, 5));
        for (OperationRecord now = record; now.keys_acknowledged < 5; now = Now(record)) {
          operations_->Await(record.id, now.keys_acknowledged, absl::Milliseconds(50));
          operations_->Describe(now);
          EXPECT_OK(operations_->Acknowledge(record.id, now.keys_ready));
        }
        EXPECT_OK(operations_->Cancel(shared_ids[i]));
      });
    }
  }
  EXPECT_THAT(shared_ids, testing::Each(shared_ids[0]));
  EXPECT_EQ(Must(operations_->load()).operations, 0);
}

TEST_F(Running, ANewerDatabaseIsRefusedAndLeftAlone) {
  ASSERT_OK(Must(Database::Open(database_)).RunScript("PRAGMA user_version = 4"));
  const std::string before = Slurp(database_);
  EXPECT_THAT(OperationStore::Open(database_), IsError(kFailedPrecondition, "newer release"));
  EXPECT_EQ(Slurp(database_), before);
}

}  // namespace
}  // namespace keygrove
