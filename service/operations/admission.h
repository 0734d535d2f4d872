// Decides whether the server has room for a request: in its limits, in the caller's quota, on its
// disk, and in memory and threads.
#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "engine/order.h"
#include "service/access/policy.h"
#include "service/limits.h"
#include "service/operations/store.h"
#include "service/room/disk_room.h"
#include "service/room/memory_budget.h"

namespace keygrove {

// What a request would take.
struct Needs {
  double compressions = 0;
  Demand memory;
  uint64_t stored_bytes = 0;  // Of an operation's window.
};

// Every refusal is ResourceExhausted. Thread-safe, but admitting a request and counting it are one
// step only under a lock of the caller's.
class Admission {
 public:
  using Lease = MemoryBudget::Lease;

  Admission(OperationStore& store, DiskRoom& disk, const Limits& limits)
      : store_(store), disk_(disk), limits_(limits) {}

  absl::StatusOr<Lease> AdmitOperation(const std::string& caller, const Grant& grant,
                                       const Needs& needs);
  // For an operation that an earlier server admitted.
  absl::StatusOr<Lease> Readmit(const Demand& demand);

  // The stream counts as one of the caller's requests for as long as its lease lives.
  absl::StatusOr<Lease> AdmitGenerate(const std::string& caller, const Grant& grant,
                                      const Needs& needs);
  absl::StatusOr<Lease> AdmitFetch(const OperationRecord& record);
  // For any call that may keep its thread for long.
  absl::Status AdmitLongCall() const;

  // Merely working out what a key with much tree state needs takes megabytes, so such requests take
  // turns at it. For any other the lock holds nothing.
  std::unique_lock<std::mutex> TakeTurnToMeasure(const Order& order);
  // Refuses a Generate call that is not even worth measuring.
  absl::Status CheckStreamMemory() { return stream_memory_.Check(); }

  // An error while even a small request would find no disk, memory or threads.
  absl::Status Readiness();

  absl::StatusOr<Load> LoadWith(const std::string& caller);
  absl::StatusOr<UsageByCaller> UsageOfAllCallers();

 private:
  absl::StatusOr<Load> CheckLimits(const std::string& caller, const Grant& grant,
                                   const Needs& needs);
  absl::Status CheckStoredBytes(const Load& load, uint64_t more) const;
  absl::Status CheckDisk(const Load& load, uint64_t more);
  absl::Status CheckProcess(uint64_t bytes) const;

  OperationStore& store_;
  DiskRoom& disk_;
  const Limits limits_;
  // Apart, or paused operations could leave no memory for fetching their keys.
  MemoryBudget stream_memory_{limits_.memory_bytes};
  MemoryBudget operation_memory_{limits_.memory_bytes};

  std::mutex measuring_mutex_;
  std::mutex mutex_;
  std::multiset<std::string> generating_callers_;
};

}  // namespace keygrove
