#include "service/operations/admission.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "service/room/spare.h"

namespace keygrove {

absl::StatusOr<Admission::Lease> Admission::AdmitOperation(const std::string& caller,
                                                           const Grant& grant, const Needs& needs) {
  KG_ASSIGN_OR_RETURN(const Load load, CheckLimits(caller, grant, needs));
  KG_RETURN_IF_ERROR(CheckStoredBytes(load, needs.stored_bytes));
  // A key passes through the database's log whole, when it is stored and when it is deleted.
  KG_RETURN_IF_ERROR(CheckDisk(load, needs.stored_bytes + needs.memory.sealed_bytes));
  return Readmit(needs.memory);
}

absl::StatusOr<Admission::Lease> Admission::Readmit(const Demand& demand) {
  KG_ASSIGN_OR_RETURN(Lease lease, operation_memory_.Take(demand));
  KG_RETURN_IF_ERROR(CheckProcess(lease->bytes));
  return lease;
}

absl::StatusOr<Admission::Lease> Admission::AdmitGenerate(const std::string& caller,
                                                          const Grant& grant, const Needs& needs) {
  KG_ASSIGN_OR_RETURN(const Load load, CheckLimits(caller, grant, needs));
  KG_RETURN_IF_ERROR(CheckStoredBytes(load, needs.memory.BytesFor(1)));
  KG_RETURN_IF_ERROR(CheckDisk(load, 0));
  KG_ASSIGN_OR_RETURN(const Lease memory,
                      stream_memory_.Take(needs.memory, limits_.stored_bytes - load.stored_bytes));
  KG_RETURN_IF_ERROR(CheckProcess(memory->bytes));
  std::unique_lock lock(mutex_);
  const auto entry = generating_callers_.insert(caller);
  lock.unlock();
  return Lease(memory.get(), [this, entry, memory](const MemoryBudget::Share* /*share*/) {
    const std::scoped_lock leaving(mutex_);
    generating_callers_.erase(entry);
  });
}

absl::StatusOr<Admission::Lease> Admission::AdmitFetch(const OperationRecord& record) {
  KG_RETURN_IF_ERROR(AdmitLongCall());
  const uint64_t in_message = KeysPerMessage(record.key_bytes);
  return stream_memory_.Take({std::min(in_message, record.keys_total), 0, record.key_bytes});
}

// Fewer than new work must leave, since fetching is how an operation ends.
absl::Status Admission::AdmitLongCall() const {
  return CheckSpareThreads(limits_.spare_threads / 3);
}

std::unique_lock<std::mutex> Admission::TakeTurnToMeasure(const Order& order) {
  constexpr uint64_t kManyNodes = 4096;
  uint64_t nodes = 0;
  for (size_t level = 0; level < order.params.levels.size(); ++level) {
    nodes += uint64_t{order.sectors} << BdsK(order, level);
  }
  for (const std::vector<NodeId>& extra : order.extra_nodes) nodes += extra.size();
  return nodes > kManyNodes ? std::unique_lock(measuring_mutex_) : std::unique_lock<std::mutex>();
}

absl::Status Admission::Readiness() {
  KG_ASSIGN_OR_RETURN(const Load load, LoadWith(""));
  KG_RETURN_IF_ERROR(CheckDisk(load, kBytesPerMessage));
  KG_RETURN_IF_ERROR(stream_memory_.Check());
  KG_RETURN_IF_ERROR(operation_memory_.Check());
  return CheckProcess(kBytesPerMessage);
}

absl::StatusOr<Load> Admission::LoadWith(const std::string& caller) {
  KG_ASSIGN_OR_RETURN(Load load, store_.LoadWith(caller));
  load.stored_bytes += stream_memory_.held();
  const std::scoped_lock lock(mutex_);
  load.operations += generating_callers_.size();
  load.callers_operations += generating_callers_.count(caller);
  return load;
}

absl::StatusOr<UsageByCaller> Admission::UsageOfAllCallers() {
  KG_ASSIGN_OR_RETURN(UsageByCaller usage, store_.UsageOfAllCallers());
  const std::scoped_lock lock(mutex_);
  for (const std::string& caller : generating_callers_) ++usage[caller].operations;
  return usage;
}

absl::StatusOr<Load> Admission::CheckLimits(const std::string& caller, const Grant& grant,
                                            const Needs& needs) {
  KG_ASSIGN_OR_RETURN(const Load load, LoadWith(caller));
  if (load.operations >= limits_.operations || load.callers_operations >= grant.max_operations) {
    const bool own = load.operations < limits_.operations;
    return absl::ResourceExhaustedError(
        absl::StrCat(own ? "this caller" : "the server", " is at its limit of ",
                     own ? grant.max_operations : limits_.operations,
                     " requests that are running or hold unacknowledged keys; try again later"));
  }
  KG_ASSIGN_OR_RETURN(const double spent, store_.SpentInLastDay(caller));
  if (spent + needs.compressions > grant.compressions_per_day) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the request takes ", needs.compressions, " compressions, but the caller's quota is ",
        grant.compressions_per_day, " and it has spent ", spent, " in the last 24 hours"));
  }
  return load;
}

absl::Status Admission::CheckStoredBytes(const Load& load, uint64_t more) const {
  if (load.stored_bytes + more <= limits_.stored_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("the server is at its limit of ",
                                                   limits_.stored_bytes,
                                                   " bytes of stored results; try again later"));
}

absl::Status Admission::CheckDisk(const Load& load, uint64_t more) {
  // The database's log at its longest, and some audit records.
  constexpr uint64_t kWorkingBytes = 6 << 20;
  // A quarter more, since the database's pages are never quite full.
  return disk_.Check((load.unwritten_bytes + more) / 4 * 5 + kWorkingBytes);
}

absl::Status Admission::CheckProcess(uint64_t bytes) const {
  if (limits_.spare_bytes > 0) KG_RETURN_IF_ERROR(CheckSpareMemory(limits_.spare_bytes + bytes));
  return CheckSpareThreads(limits_.spare_threads);
}

}  // namespace keygrove
