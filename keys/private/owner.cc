#include "keys/private/owner.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/cause.h"
#include "base/format_version.h"
#include "base/status_macros.h"
#include "keys/private/key_frame.h"

namespace keygrove {
namespace {

// In the order of Owner::Kind.
constexpr auto kKindsOfOwner =
    std::to_array<std::string_view>({"anyone", "file", "account", "leaving", "arriving", "moved"});

}  // namespace

absl::StatusOr<Owner> OwnerOf(ByteView file) {
  KG_ASSIGN_OR_RETURN(const KeyFrame frame, UnwrapOuterFrame(file));
  if (frame.version != kOwnedKeyVersion) return Owner();
  const std::pair<std::string, std::string> words =
      absl::StrSplit(AsText(frame.body), absl::MaxSplits(' ', 1));
  const auto* const kind = std::ranges::find(kKindsOfOwner, words.first);
  if (kind == kKindsOfOwner.end()) return UnknownFormat();
  return Owner{static_cast<Owner::Kind>(kind - kKindsOfOwner.begin()), words.second};
}

absl::Status KeyIsCopy(std::string_view name) {
  return WithCause(absl::FailedPreconditionError(
                       "this is a copy of the key, or a restored backup, and it could repeat an "
                       "index that the original has spent"),
                   Cause::kKeyIsCopy, name);
}

StampedContent OwnedBy(Owner owner, ByteView plain) {
  return [owner = std::move(owner), plain](std::string_view stamp) {
    if (owner.kind == Owner::Kind::kAnyone) return SecretBytes(plain);
    const std::string text = absl::StrCat(kKindsOfOwner[static_cast<size_t>(owner.kind)], " ",
                                          owner.kind == Owner::Kind::kFile ? stamp : owner.id);
    return WrapKeyFrame({plain, AsBytes(text), kOwnedKeyVersion});
  };
}

NewFile NewKeyFile(std::string name, ByteView plain, Owner owner) {
  if (owner.kind == Owner::Kind::kAnyone) return {std::move(name), plain};
  return {.name = std::move(name), .content = {}, .stamped = OwnedBy(std::move(owner), plain)};
}

size_t SizeOfStamping() {
  return OwnedBy({Owner::Kind::kFile}, {})(std::string(kStampSize, '0')).size();
}

}  // namespace keygrove
