// A fleet's recipients.jsonl: the public keys that its lists have named as recipients.
//
// The manifest has only their fingerprints. No one signs this file, so a key from it counts only
// for a fingerprint that the manifest has.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/files/folder.h"
#include "base/files/line_file.h"
#include "fleet/manifest/manifest.h"

namespace keygrove {

inline constexpr char kRecipientsFile[] = "recipients.jsonl";

// For the run that holds the folder's lock.
class RecipientsWriter {
 public:
  static absl::StatusOr<RecipientsWriter> Open(const Folder& fleet);

  // Each is in DER. Adds those that the file lacks, durably.
  absl::Status Add(absl::Span<const std::string> recipients);

 private:
  RecipientsWriter(LineAppender file, absl::flat_hash_set<Digest128> known)
      : file_(std::move(file)), known_(std::move(known)) {}

  LineAppender file_;
  absl::flat_hash_set<Digest128> known_;
};

// Those of these fingerprints that the fleet has. DataLoss if the file is damaged.
absl::StatusOr<std::map<std::string, PublicHalf>> FindRecipients(
    const std::filesystem::path& fleet, const std::set<std::string>& fingerprints);

// Whether the file has this recipient and no other, however long it is. Nothing if it has none.
absl::StatusOr<std::optional<bool>> IsSoleListedRecipient(const std::filesystem::path& fleet,
                                                          const std::string& fingerprint);

}  // namespace keygrove
