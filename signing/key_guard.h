// All that keeps a second copy of a key from signing: the owner that its file names, its high-water
// mark, and what its account knows.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "keys/marks/account_marks.h"
#include "keys/marks/mark_store.h"
#include "keys/private/key_file.h"
#include "keys/private/owner.h"
#include "signing/key_store.h"

namespace keygrove {

// Where the guard finds a key's marks.
struct Guarding {
  // Opens the mark that the user has named. Without it, the account's folder has the mark of a key
  // that needs one.
  std::function<absl::StatusOr<std::unique_ptr<MarkStore>>(const PrivateKey&, MarkNeed)> open_mark;
  bool uses_account = true;
  OnWait on_wait;
  // Opens a bound key without its own mark, so that it can be bound to a new one.
  bool mark_is_lost = false;
  // Opens a copy, so that it can be made the original.
  bool adopts = false;

  // Why the key cannot have its mark this way. It opens nothing, and so never waits.
  absl::Status CheckFits(const PrivateKey& key) const;
};

// For a key that counts its signatures. It holds the mark's lock for as long as it lives.
class KeyGuard {
 public:
  // `name` and `stamp` are those of the key's store, and `owner` is what its bytes name.
  // FailedPrecondition if they are a copy.
  static absl::StatusOr<KeyGuard> Open(std::string name, std::string_view stamp,
                                       const PrivateKey& key, const Owner& owner,
                                       const Guarding& guarding);

  // As this guard last saw or set it.
  const std::optional<Mark>& mark() const { return mark_; }

  bool has_marks() const { return mark_.has_value() || account_marks_.has_value(); }

  // The highest index that any copy of the key is known to have reached.
  SignatureIndex reached() const;

  // Whether it was opened only because it is to be adopted.
  bool is_copy() const { return !ownership_.ok(); }

  // Why a key that has spent the indexes below `spent` must not go on from there.
  absl::Status CheckMaySign(const SignatureIndex& spent) const;
  absl::Status CheckIsNotBehind(const SignatureIndex& spent) const;
  // Internal if a one-time key would sign a second root.
  absl::Status CheckRoots(const PrivateKey& key) const;

  // Stores the key as the original, and then records its index. If the indexes from `signs_from` on
  // are about to sign, it fails unless they were free. A store without stamps first gets its key
  // bound to the mark.
  absl::Status Store(KeyStore& store, StoredKey& stored, std::optional<SignatureIndex> signs_from);

  // Gives the key its mark's id, which the next Store makes durable.
  absl::Status Bind(PrivateKey& key, const SignatureIndex& spent);

  // Records that the key has left at that index, so that no copy of it here signs again. The mark
  // takes the id of that move.
  absl::Status Close(const SignatureIndex& spent, const std::string& move);

 private:
  KeyGuard() = default;

  absl::Status OpenMark(const PrivateKey& key, const Guarding& guarding,
                        const std::optional<std::filesystem::path>& account);
  absl::Status CheckIsHere(const AccountMarks::Standing& standing) const;

  std::string name_;
  bool has_stamps_ = false;
  bool may_have_been_away_ = false;
  bool awaits_new_mark_ = false;
  absl::Status ownership_;
  std::unique_ptr<MarkStore> mark_store_;
  std::optional<Mark> mark_;
  std::optional<AccountMarks> account_marks_;
  AccountMarks::Standing standing_;
};

}  // namespace keygrove
