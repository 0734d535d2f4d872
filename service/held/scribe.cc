#include "service/held/scribe.h"

#include <new>
#include <utility>

#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<AuditHead> Scribe::Enter(const Answer* answer, Record record) {
  // Callers that were answered together tend to come back together. A lone one never waits.
  constexpr std::chrono::milliseconds kGathering(20);
  auto next = std::make_shared<Group>();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Group> group = waiting_;
  const size_t index = group->records.size();
  // So that an exception leaves no pointer to this call's answer behind.
  if (group->answers.size() == group->answers.capacity()) group->answers.reserve(2 * index + 1);
  group->records.push_back(std::move(record));
  if (answer != nullptr) group->answers.push_back(answer);
  if (group->records.size() >= crowd_) gathered_.notify_one();
  written_.wait(lock, [&] { return group->places.has_value() || !has_leader_; });
  if (!group->places.has_value()) {
    has_leader_ = true;
    gathered_.wait_until(lock, last_written_ + kGathering,
                         [&] { return group->records.size() >= crowd_; });
    waiting_ = std::move(next);
    lock.unlock();
    absl::StatusOr<std::vector<AuditHead>> places = Write(*group);
    lock.lock();
    group->places = std::move(places);
    crowd_ = group->records.size() + waiting_->records.size();
    last_written_ = std::chrono::steady_clock::now();
    has_leader_ = false;
    written_.notify_all();
  }
  KG_RETURN_IF_ERROR(group->places->status());
  return (*group->places)->at(index);
}

absl::StatusOr<std::vector<AuditHead>> Scribe::Write(const Group& group) {
  // An exception would leave the others waiting for ever.
  try {
    if (!group.answers.empty()) KG_RETURN_IF_ERROR(logbook_.Add(group.answers));
    std::vector<AuditHead> places;
    KG_RETURN_IF_ERROR(disk_.WithReserve(DiskRoom::Purpose::kOrdinary, [&]() -> absl::Status {
      KG_ASSIGN_OR_RETURN(places, audit_.AppendAll("signed", group.records));
      return absl::OkStatus();
    }));
    return places;
  } catch (const std::bad_alloc&) {
    return absl::Status(absl::StatusCode::kResourceExhausted, "");
  }
}

}  // namespace keygrove
