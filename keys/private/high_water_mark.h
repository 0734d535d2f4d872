// The highest index that any copy of a key has reached, kept apart from the key.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "base/state_file.h"
#include "schemes/key.h"

namespace keygrove {

// Holds the mark's lock for as long as it lives, so two copies of a key cannot sign at once.
class HighWaterMark {
 public:
  // Each sector has a mark of its own. A bound key gets only the mark that has its id, and
  // otherwise FailedPrecondition. For any other key a missing mark starts at the key's first index.
  static absl::StatusOr<HighWaterMark> Open(const std::filesystem::path& folder,
                                            const PrivateKey& key,
                                            const std::function<void()>& on_wait);

  const SignatureIndex& value() const { return value_; }
  // Whether, when it was opened, it had been neither raised nor given an id.
  bool is_new() const { return is_new_; }

  // Durable. Never lowers the mark.
  absl::Status Raise(const SignatureIndex& value);

  // Durably raises the mark and gives it an id, unless it has one. Returns the id, for
  // PrivateKey::mark_id.
  absl::StatusOr<std::string> Bind(const SignatureIndex& value);

 private:
  HighWaterMark(StateFile file, SignatureIndex value, std::string id, bool is_new)
      : file_(std::move(file)), value_(value), id_(std::move(id)), is_new_(is_new) {}

  StateFile file_;
  SignatureIndex value_;
  std::string id_;
  bool is_new_;
};

}  // namespace keygrove
