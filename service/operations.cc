#include "service/operations.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "schemes/status_macros.h"

namespace keygrove {
namespace {

bool IsActive(const Progress& progress) {
  return progress.keys_released <
         (progress.status.ok() ? progress.keys_total : progress.keys_ready);
}

}  // namespace

absl::StatusOr<Operation> Operations::Start(Order order) {
  KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
  std::unique_lock lock(mutex_);
  if (Sweep() + starting_ >= limits_.active) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server is at its limit of ", limits_.active,
                     " operations that are running or hold unacknowledged keys; try again later"));
  }
  // Starting may run self-tests, which no other call should wait for.
  ++starting_;
  lock.unlock();
  absl::StatusOr<std::unique_ptr<Generation>> generation = engine_.Start(std::move(order));
  lock.lock();
  --starting_;
  KG_RETURN_IF_ERROR(generation.status());
  Operation operation = {ToHex(random.Reveal()), *std::move(generation)};
  entries_[operation.id] = {operation.generation, absl::Now()};
  return operation;
}

absl::StatusOr<Operation> Operations::Find(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) {
    return absl::NotFoundError("no such operation: it expired, or the server has restarted");
  }
  entry->second.last_used = absl::Now();
  return Operation{id, entry->second.generation};
}

void Operations::Forget(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(id);
}

size_t Operations::Sweep() {
  const absl::Time now = absl::Now();
  // A call that is still streaming holds the generation too.
  std::erase_if(entries_, [&](const auto& entry) {
    return entry.second.generation.use_count() == 1 && now - entry.second.last_used > limits_.idle;
  });
  size_t active = 0;
  auto oldest = entries_.end();
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (IsActive(entry->second.generation->progress())) {
      ++active;
    } else if (oldest == entries_.end() || entry->second.last_used < oldest->second.last_used) {
      oldest = entry;
    }
  }
  if (entries_.size() - active > limits_.remembered) entries_.erase(oldest);
  return active;
}

}  // namespace keygrove
