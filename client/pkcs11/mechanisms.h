// The mechanisms that sign and verify, and what their parameters mean to libkeygrove.
#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"
#include "client/pkcs11/boundary.h"

namespace keygrove::pkcs11 {

// Without a type of key, all of them.
std::vector<CK_MECHANISM_TYPE> MechanismsFor(std::optional<CK_KEY_TYPE> key_type);

absl::StatusOr<CK_MECHANISM_INFO> MechanismInfo(CK_MECHANISM_TYPE type);

// A mechanism as the application has chosen it. It keeps none of the application's pointers.
struct Mechanism {
  static absl::StatusOr<Mechanism> From(const CK_MECHANISM& given);

  // The result points into this object.
  keygrove_message_options Options() const;

  CK_KEY_TYPE key_type = 0;
  Bytes context;
  const char* prehash = nullptr;
  size_t digest_size = 0;  // Unless zero, the data is a finished digest of this size.
  bool is_deterministic = false;
};

}  // namespace keygrove::pkcs11
