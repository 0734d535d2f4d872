// The last step of every new key, however it arrives: it gets its owner or its mark, and its
// passphrase.
#pragma once

#include <filesystem>
#include <optional>

#include "absl/status/statusor.h"
#include "keys/private/key_file.h"
#include "keys/private/owner.h"

namespace keygrove {

struct Protection {
  const Passphrase* passphrase = nullptr;
  std::optional<std::filesystem::path> state_folder;  // The key is bound to a new mark there.
  // The key will be copied to the machine that signs, and so gets no owner here.
  bool portable = false;
};

// InvalidArgument for a set whose keys have no mark.
absl::Status CheckCanHaveMark(const ParameterSet& params);

// Makes the marks' folder and tries it, so that no work is spent on a key that cannot be finished.
absl::Status PrepareToFinish(const ParameterSet& params, const Protection& protection);

// Whom new keys in that folder will name. FailedPrecondition if nothing could guard them.
absl::StatusOr<Owner> OwnerOfNewKeys(const ParameterSet& params, const Protection& protection,
                                     const Folder& folder);

// Returns the file to store, as yet without an owner. The mark is durable by then. `stored` is what
// `file` holds.
absl::StatusOr<SecretBytes> FinishKey(SecretBytes file, StoredKey stored,
                                      const Protection& protection);

// Seeds or a sealed file can give a key again and again. If that key will sign where the account
// cannot follow it, as on a device or in another tool, the account lets it go only once.
class Departure {
 public:
  Departure(PublicKey key, const IndexRange& range) : key_(std::move(key)), range_(range) {}

  // For a key in another tool's format. Nothing if its public key is not a stateful scheme's.
  static std::optional<Departure> OfForeignKey(ByteView public_key);

  // Both are FailedPrecondition if the key has signed here, or has left before.
  absl::Status Check() const;
  absl::Status Record() const;

 private:
  absl::Status Run(bool records) const;

  PublicKey key_;
  IndexRange range_;
};

}  // namespace keygrove
