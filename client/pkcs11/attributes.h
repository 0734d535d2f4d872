// The token's objects, of which each key gives two, and their attributes.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/pkcs11/key.h"

namespace keygrove::pkcs11 {

inline constexpr CK_OBJECT_CLASS kObjectClasses[] = {CKO_PRIVATE_KEY, CKO_PUBLIC_KEY};

struct Object {
  // Whether only a user who is logged in sees it.
  bool IsPrivate() const { return object_class == CKO_PRIVATE_KEY && key->has_passphrase; }

  // CKA_UNIQUE_ID. Sectors and links share a public key, so it also depends on the file's name.
  std::string UniqueId() const;

  bool IsSensitive(CK_ATTRIBUTE_TYPE type) const {
    return object_class == CKO_PRIVATE_KEY && type == CKA_VALUE;
  }

  // Empty if the object lacks the attribute, or if that is sensitive.
  absl::StatusOr<std::optional<Bytes>> Attribute(CK_ATTRIBUTE_TYPE type, const Pin& pin) const;

  // The same for its size, which never opens the key.
  std::optional<size_t> AttributeSize(CK_ATTRIBUTE_TYPE type) const;

  std::shared_ptr<const Key> key;
  CK_OBJECT_CLASS object_class;
};

// Whether to read it opens the key, and so may wait for another process or ask a server.
inline bool OpensKey(CK_ATTRIBUTE_TYPE type) { return type == CKA_HSS_KEYS_REMAINING; }

}  // namespace keygrove::pkcs11
