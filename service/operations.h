// The operations that a server is running or still remembers. They live in memory only.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "engine/engine.h"

namespace keygrove {

struct OperationLimits {
  // Operations that are running or hold keys.
  size_t active = 256;
  // The rest are remembered so that a repeated call gets the same answer.
  size_t remembered = 4096;
  // An operation that no call has named for this long is cancelled and forgotten.
  absl::Duration idle = absl::Hours(24);
};

struct Operation {
  std::string id;
  std::shared_ptr<Generation> generation;
};

// Thread-safe.
class Operations {
 public:
  Operations(Engine& engine, OperationLimits limits) : engine_(engine), limits_(limits) {}

  absl::StatusOr<Operation> Start(Order order);
  absl::StatusOr<Operation> Find(const std::string& id);
  void Forget(const std::string& id);

 private:
  struct Entry {
    std::shared_ptr<Generation> generation;
    absl::Time last_used;
  };

  // Returns how many operations are active.
  size_t Sweep();

  Engine& engine_;
  const OperationLimits limits_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  size_t starting_ = 0;
};

}  // namespace keygrove
