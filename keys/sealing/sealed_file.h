// A key that stays sealed: its CMS envelope, then a trailer that says what it is and who made it.
// docs/reference/formats.md gives the layout.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "keys/sealing/key_pair.h"
#include "keys/sealing/trust.h"

namespace keygrove {

inline constexpr std::string_view kSealedSuffix = ".sealed";
// What `unseal` adds to the name of a sealed file that it has opened.
inline constexpr std::string_view kOpenedSuffix = ".opened";
// Among the holders: the caller chose the key's seeds, or has kept one of its sectors.
inline constexpr std::string_view kCallerHasSeeds = "caller";
inline constexpr size_t kMaxSealedFileSize = size_t{40} << 20;

struct Origin {
  std::string recipient;  // Its fingerprint.
  Bytes public_key;       // Of the key inside.
  std::string suffix;     // Of the file inside.
  // key_file.proto describes these. Version 1 has none of them, and so counts as portable.
  std::string caller = "";
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  std::vector<std::string> holders = {};
  bool portable = false;
};

// Origin::holders, from the fingerprints of the recipients of all the key's private files.
std::vector<std::string> HoldersOf(std::vector<std::string> recipients, bool caller_has_seeds);

struct EnvelopeAndOrigin {
  ByteView envelope;
  Origin origin;
};

// Anyone can seal to a public key, so an issuer, if there is one, signs the origins and the
// envelopes. One signature serves them all, yet each file verifies alone. `threads` is as in
// ParallelFor.
absl::StatusOr<std::vector<Bytes>> MakeTrailers(absl::Span<const EnvelopeAndOrigin> files,
                                                const std::optional<KeyPair>& issuer,
                                                int threads = 0);
absl::StatusOr<Bytes> MakeTrailer(const Origin& origin, ByteView envelope,
                                  const std::optional<KeyPair>& issuer);

// How many bytes sealing adds to each of so many `files`, found by trying it. `signature_size` is
// that of the issuer's signatures, or zero if there is no issuer.
absl::StatusOr<uint64_t> SealingOverhead(const PublicHalf& recipient, size_t public_key_size,
                                         size_t signature_size, uint64_t files, size_t holders = 1);

// Whether it starts with a whole envelope.
bool LooksLikeSealedFile(ByteView file);

// What anyone can read in a sealed file. None of it has been checked.
struct SealedFile {
  ByteView envelope;
  std::optional<Origin> origin;  // A bare envelope has none.
  std::string signature;
  std::string issuer = "";  // Its fingerprint. Version 1 does not tell.
  uint32_t version = 0;
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  Bytes path = {};
};

// The result points into `file`.
absl::StatusOr<SealedFile> ParseSealedFile(ByteView file);

// Returns the fingerprint of the trusted issuer that has signed exactly this, or nothing if `trust`
// takes anyone. The errors are those of Trust, and DataLoss for a file that was changed.
absl::StatusOr<std::string> CheckOrigin(const SealedFile& sealed, const Trust& trust);

struct OpenedFile {
  SecretBytes content;
  std::optional<Origin> origin;  // A bare envelope has none.
  std::string issuer;            // As CheckOrigin gives it.
};

absl::StatusOr<OpenedFile> OpenSealedFile(ByteView file, const KeyPair& recipient,
                                          const Trust& trust);

}  // namespace keygrove
