// The audit log and its verification.
#include <thread>

#include "base/cause.h"
#include "service/audit/audit_log.h"
#include "tests/support/disk_faults.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

class Audit : public testing::Test {
 protected:
  AuditHead Write(int records, uint64_t file_bytes = 1 << 20) const {
    const auto log = Must(AuditLog::Open(folder_.path(), file_bytes));
    for (int i = 0; i < records; ++i) CHECK_OK(log->Append("allowed", {{"caller", "a\n\"b\xff"}}));
    return log->head();
  }
  absl::StatusOr<AuditReport> Verify(const std::optional<AuditHead>& kept = std::nullopt) const {
    return VerifyAudit(folder_.path(), {}, kept);
  }

  ScratchFolder folder_;
  const std::string first_ = folder_ / AuditFileName(1);
};

TEST_F(Audit, ThreadsShareOneChainAcrossRotations) {
  {
    const auto log = Must(AuditLog::Open(folder_.path(), 2000));
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 25; ++i) EXPECT_OK(log->Append("allowed", {}));
      });
    }
  }
  const AuditHead head = Write(1, 2000);
  EXPECT_EQ(Must(Verify(head)).records, 201);
  const auto files = Must(AuditFiles(folder_.path()));
  ASSERT_GT(files.size(), 5);

  std::filesystem::remove(files[0]);
  EXPECT_THAT(Verify(), IsError(kDataLoss, "does not follow"));
  EXPECT_TRUE(HasCause(Verify().status(), Cause::kAuditStartsLate));
  const std::string second = Slurp(files[1]);
  const AuditHead archived = Must(ParseAuditLine(second.substr(0, second.find('\n')))).previous;
  EXPECT_EQ(Must(VerifyAudit(folder_.path(), archived, head)).head, head);
  std::filesystem::remove(files[2]);
  EXPECT_THAT(VerifyAudit(folder_.path(), archived, head), IsError(kDataLoss, "does not follow"));
}

TEST_F(Audit, EveryChangedByteShows) {
  const AuditHead head = Write(3);
  const std::string text = Slurp(first_);
  for (size_t at = 0; at < text.size(); ++at) {
    std::string changed = text;
    changed[at] ^= 1;
    Spit(first_, changed);
    EXPECT_TRUE(absl::IsDataLoss(Verify(head).status())) << at;
  }
}

TEST_F(Audit, TruncationShowsAgainstAHeadKeptElsewhere) {
  Write(2);
  const std::string start = Slurp(first_);
  const AuditHead head = Must(AuditHead::Parse(Write(1).ToText()));
  Write(1);
  EXPECT_OK(Verify(head).status());
  Spit(first_, start);
  EXPECT_OK(Verify().status());
  EXPECT_THAT(Verify(head), IsError(kDataLoss, "truncated"));
  Write(2);
  EXPECT_THAT(Verify(head), IsError(kDataLoss, "rewritten"));
}

TEST_F(Audit, ATornLastRecordIsCutOffAndRecorded) {
  const AuditHead head = Write(2);
  Spit(first_, Slurp(first_) + R"({"version":1,"num)");
  EXPECT_EQ(Must(Verify(head)).torn_bytes, 17);
  Write(1);
  EXPECT_EQ(Must(Verify(head)).records, 4);
  EXPECT_THAT(Slurp(first_), testing::HasSubstr(R"("event":"torn_record_removed","bytes":17)"));
}

TEST_F(Audit, AFileThatDoesNotContinueTheChainIsRefusedByName) {
  const AuditHead head = Write(3);
  AuditHead foreign = {head.number, std::string(64, 'f')};
  for (const auto& [number, content] : {std::pair<uint64_t, std::string>(2, Slurp(first_)),
                                        {4, Slurp(first_)},
                                        {9999, Slurp(first_)},
                                        {9999, ""},
                                        {4, ChainRecord({}, foreign)}}) {
    const std::string stray = folder_ / AuditFileName(number);
    Spit(stray, content);
    EXPECT_THAT(AuditLog::Open(folder_.path(), 1 << 20), IsError(kInvalidArgument, stray));
    EXPECT_EQ(Slurp(stray), content);
    std::filesystem::remove(stray);
  }
  Spit(folder_ / AuditFileName(4), "");  // As a crash leaves the next file.
  EXPECT_EQ(Must(Verify(Write(1))).records, 4);
}

TEST_F(Audit, AFileUnderAnotherNameIsIgnoredUnlessItIsAhead) {
  Write(2);
  const std::string early = Slurp(first_);
  Spit(folder_ / "audit-backup.jsonl", early);
  EXPECT_EQ(Must(Verify(Write(1))).records, 3);
  Spit(folder_ / "audit-backup.jsonl", Slurp(first_));
  Spit(first_, early);
  EXPECT_THAT(AuditLog::Open(folder_.path(), 1 << 20), IsError(kInvalidArgument, "audit-backup"));
}

TEST_F(Audit, AStrayFileWithTheNextFilesNameIsNotOverwritten) {
  const auto log = Must(AuditLog::Open(folder_.path(), 1));
  ASSERT_OK(log->Append("allowed", {}));
  Spit(folder_ / AuditFileName(2), "mine");
  EXPECT_THAT(log->Append("allowed", {}), IsError(kUnavailable, "audit log"));
  EXPECT_EQ(Slurp(folder_ / AuditFileName(2)), "mine");
}

TEST_F(Audit, AFailedWriteOrSyncLeavesNoRecordAndTheLogGoesOn) {
  const auto log = Must(AuditLog::Open(folder_.path(), 1 << 20));
  for (const int step : {0, 1}) {
    const DiskFault fault(step, ENOSPC);
    EXPECT_THAT(log->Append("lost", {}), IsError(kUnavailable, "audit log"));
    EXPECT_FALSE(log->health().ok());
    EXPECT_OK(log->Append("kept", {}));
  }
  EXPECT_EQ(Must(Verify(log->head())).records, 2);
  std::filesystem::remove(first_);
  EXPECT_FALSE(log->Append("into the void", {}).ok());
}

}  // namespace
}  // namespace keygrove
