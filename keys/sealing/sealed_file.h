// A key that stays sealed: its CMS envelope, then a trailer that says what it is and who made it.
// docs/reference/formats.md gives the layout.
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

// How many bytes sealing adds to a key's file, found by trying it. `signature_size` is that of the
// issuer's signatures, or zero if there is no issuer.
absl::StatusOr<uint64_t> SealingOverhead(const PublicHalf& recipient, size_t public_key_size,
                                         size_t signature_size);

// Whether it starts with a whole envelope.
bool LooksLikeSealedFile(ByteView file);

// What anyone can read in a sealed file. None of it has been checked.
struct SealedFile {
  ByteView envelope;
  std::optional<Origin> origin;  // A bare envelope has none.
  std::string signature;
};

// The result points into `file`.
absl::StatusOr<SealedFile> ParseSealedFile(ByteView file);

struct OpenedFile {
  SecretBytes content;
  std::optional<Origin> origin;  // A bare envelope has none.
};

// DataLoss unless `trusted`, if given, has signed exactly this.
absl::StatusOr<OpenedFile> OpenSealedFile(ByteView file, const KeyPair& recipient,
                                          const std::optional<PublicHalf>& trusted);

}  // namespace keygrove
