// A key that stays sealed: its CMS envelope, then a trailer that says what it is and who made it.
// docs/key-files.md gives the layout.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

inline constexpr std::string_view kSealedSuffix = ".sealed";
inline constexpr size_t kMaxSealedFileSize = size_t{40} << 20;

struct Origin {
  std::string recipient;  // Its fingerprint.
  Bytes public_key;       // Of the key inside.
  std::string suffix;     // Of the file inside.
};

// Anyone can seal to a public key, so an issuer, if there is one, signs the origin and the
// envelope.
absl::StatusOr<Bytes> MakeTrailer(const Origin& origin, ByteView envelope,
                                  const std::optional<KeyPair>& issuer);

struct OpenedFile {
  SecretBytes content;
  std::optional<Origin> origin;  // A bare envelope has none.
};

// DataLoss unless `trusted`, if given, has signed exactly this.
absl::StatusOr<OpenedFile> OpenSealedFile(ByteView file, const KeyPair& recipient,
                                          const std::optional<PublicHalf>& trusted);

}  // namespace keygrove
