// Who may sign with a key file. A key that is bound to a mark names no owner, since its mark
// decides.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/files/staged_file.h"

namespace keygrove {

struct Owner {
  enum class Kind : uint8_t {
    kAnyone,    // Whoever signs first.
    kFile,      // The file whose stamp is `id`.
    kAccount,   // Any file in the account of that `id`, whose marks then tell the copies apart.
    kLeaving,   // No one: this is the source of the unfinished move `id`.
    kArriving,  // No one: this is that move's target.
    kMoved,     // Whoever signs first, even in the account that has given the key away.
  };

  Kind kind = Kind::kAnyone;
  std::string id = "";

  bool operator==(const Owner&) const = default;
};

absl::StatusOr<Owner> OwnerOf(ByteView file);

// False if the file with this stamp is not the one that `owner` names.
inline bool FitsStamp(const Owner& owner, std::string_view stamp) {
  return owner.kind != Owner::Kind::kFile || (!stamp.empty() && owner.id == stamp);
}

// FailedPrecondition, for a key that belongs to another file or account. `name` is as shown.
absl::Status KeyIsCopy(std::string_view name);

// `plain`, which names no owner, as that owner's. An owner of kFile becomes the new file itself.
// The results refer to `plain`.
StampedContent OwnedBy(Owner owner, ByteView plain);
NewFile NewKeyFile(std::string name, ByteView plain, Owner owner);

// What OwnedBy adds to a new key's size.
size_t SizeOfStamping();

}  // namespace keygrove
