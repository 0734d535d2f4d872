// What an account knows to be spent of a key. A stamp cannot tell that seeds or a sealed file have
// given the key a second time, since each such file is an original.
//
// All keys and sectors with the same public seed share their one-time keys, and so one file here.
// That file only ever adds refusals, so it needs no stamp, and a restored one does no harm.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/wire.h"

namespace keygrove {

class AccountMarks {
 public:
  // What is known of the indexes in one range.
  struct Standing {
    SignatureIndex reached;  // Every index below it counts as spent.
    bool is_away = false;    // The key has left for a place where this account cannot follow it.
    std::string signed_roots = "";
  };

  // The range of a key whose file is not Keygrove's.
  static IndexRange WholeKey() { return {0, SignatureIndex(1) << 201}; }

  AccountMarks(const std::filesystem::path& account, const PublicKey& key, const IndexRange& range);

  const std::filesystem::path& path() const { return path_; }

  // Takes no lock. FailedPrecondition if the one-time keys are in use under another public key, or
  // have left with a file of another range.
  absl::StatusOr<Standing> Read() const;

  // Durably records `next` for this range, unless `check` refuses what Read gives. No other writer
  // comes between the two. The index is never lowered.
  absl::Status Write(const Standing& next,
                     const std::function<absl::Status(const Standing&)>& check) const;

 private:
  struct Entry {
    std::string fingerprint;
    IndexRange range;
    Standing standing;
  };

  static std::string Encode(const std::vector<Entry>& entries);
  absl::StatusOr<std::vector<Entry>> Decode(const SecretBytes& file) const;
  absl::StatusOr<Standing> Judge(const std::vector<Entry>& entries) const;

  std::filesystem::path path_;
  std::string fingerprint_;
  IndexRange range_;
};

}  // namespace keygrove
