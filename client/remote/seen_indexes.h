// How far this account has seen each sector of a held key get. A server cannot tell that its whole
// disk has gone back to a snapshot, but its callers can.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "schemes/core/signature_index.h"

namespace keygrove {

// An account without a folder remembers only for as long as this object lives.
class SeenIndexes {
 public:
  static absl::StatusOr<SeenIndexes> Read(ByteView public_key);

  // As SignHeader.reached.
  std::vector<std::string> Reached() const;

  // Stores it at once, unless it has done that within the last second.
  void Note(const SignatureIndex& first, const SignatureIndex& reached);
  // A failure costs only this check, so the signatures stand.
  void Store();

 private:
  struct Sector {
    SignatureIndex reached;
    bool is_stored = true;
  };

  SeenIndexes() = default;

  absl::Status Raise(const SignatureIndex& first, const SignatureIndex& reached) const;

  std::optional<std::filesystem::path> folder_;
  std::map<SignatureIndex, Sector> sectors_;  // By their first indexes.
  absl::Time stored_ = absl::InfinitePast();
};

}  // namespace keygrove
