// The two JSON fields by which an issuer vouches for a manifest or a report.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json_line.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

// Both fields are empty if no one has signed.
struct SignedStatement {
  static absl::StatusOr<SignedStatement> Sign(const std::optional<KeyPair>& signer,
                                              std::string_view context, std::string_view statement);

  // A damaged field becomes empty, so the caller compares Line with what it has read.
  static SignedStatement From(TextFields& fields);

  // The fields of `head`, then these, then a newline.
  std::string Line(Record head) const;

  // DataLoss if the signature is invalid.
  absl::Status Check(std::string_view context, std::string_view statement) const;

  std::optional<PublicHalf> issuer;
  Bytes signature;
};

}  // namespace keygrove
