// Lets threads that arrive together share one slow write, such as a sync. One of them writes for
// all.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"

namespace keygrove {

// Thread-safe.
template <class Entry>
class GroupCommit {
 public:
  using Write = absl::FunctionRef<absl::Status(absl::Span<Entry* const>)>;

  // Callers that were answered together tend to come back together. The next write waits for them
  // until `gathering` has passed since the last one. A lone caller never waits.
  explicit GroupCommit(std::chrono::milliseconds gathering = {}) : gathering_(gathering) {}

  // Returns the outcome of the write that had `entry`, which may be another caller's `write`.
  // Writes take turns, get their entries in the order of arrival, and may leave results in them.
  absl::Status Commit(Entry& entry, Write write) {
    // Nothing may throw once the entry has joined, or the others would wait for ever.
    auto next = std::make_shared<Group>();
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Group> group = waiting_;
    group->entries.push_back(&entry);
    const auto is_whole = [&] { return group->entries.size() >= crowd_; };
    if (is_whole()) gathered_.notify_one();
    written_.wait(lock, [&] { return group->outcome.has_value() || !has_leader_; });
    if (group->outcome.has_value()) return *group->outcome;

    has_leader_ = true;
    if (gathering_.count() > 0) gathered_.wait_until(lock, last_written_ + gathering_, is_whole);
    waiting_ = std::move(next);
    lock.unlock();
    absl::Status outcome = WithoutThrowing(write, group->entries);
    lock.lock();
    group->outcome = outcome;
    crowd_ = group->entries.size() + waiting_->entries.size();
    last_written_ = std::chrono::steady_clock::now();
    has_leader_ = false;
    written_.notify_all();
    return outcome;
  }

 private:
  struct Group {
    std::vector<Entry*> entries;
    std::optional<absl::Status> outcome;
  };

  static absl::Status WithoutThrowing(Write write, absl::Span<Entry* const> entries) try {
    return write(entries);
  } catch (const std::bad_alloc&) {
    return {absl::StatusCode::kResourceExhausted, ""};  // A message would need memory.
  }

  const std::chrono::milliseconds gathering_;
  std::mutex mutex_;
  std::condition_variable written_;
  std::condition_variable gathered_;
  std::shared_ptr<Group> waiting_ = std::make_shared<Group>();
  bool has_leader_ = false;
  // So many callers were in step with each other when the last group was written.
  size_t crowd_ = 0;
  std::chrono::steady_clock::time_point last_written_;
};

}  // namespace keygrove
