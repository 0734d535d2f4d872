// What is known of callers' certificate chains within one second. Parsing and verifying one would
// otherwise take a third of a small call's time. Certificates' dates are in whole seconds, so no
// verdict can change within one unless the rules do.
#pragma once

#include <ctime>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "rpc/pem.h"

namespace keygrove {

using SharedChain = std::shared_ptr<const std::vector<Certificate>>;

// Thread-safe. A reload of the rules needs a new one.
class ChainMemo {
 public:
  // By the clock that OpenSSL reads.
  bool is_outdated() const { return std::time(nullptr) != second_; }

  absl::StatusOr<SharedChain> Parse(const std::string& pem);
  // Keeps what `check` says of the chain, unless the check itself has failed.
  absl::Status Check(const std::string& pem,
                     absl::FunctionRef<absl::Status(absl::Span<const Certificate>)> check);

 private:
  const std::time_t second_ = std::time(nullptr);
  std::mutex mutex_;
  std::map<std::string, SharedChain> parsed_;
  std::map<std::string, absl::Status> verdicts_;
};

}  // namespace keygrove
