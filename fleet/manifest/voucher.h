// A signature on a file of an unfinished job. It lets a later run tell that file from one that was
// planted by someone who can write the folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

// After the name of the file that it vouches for.
inline constexpr char kVoucherSuffix[] = ".sig";

struct Voucher {
  enum class Claim : uint8_t {
    kPlanned,       // The issuer asks workers for this part.
    kMadeByIssuer,  // The run that held the issuer's key made these entries itself.
    kMadeByWorker,
  };

  // The text of its file.
  absl::StatusOr<std::string> Sign(const KeyPair& signer) const;

  // Whether `file` has this voucher beside it, signed by one of `signers`.
  absl::StatusOr<bool> IsBeside(const std::filesystem::path& file,
                                absl::Span<const PublicHalf> signers) const;

  Claim claim = Claim::kPlanned;
  // These two keep it from serving in another fleet, or a second time in this one.
  std::string job;   // The name under which the job was started.
  std::string seal;  // The statement of the manifest's seal at that time. Workers leave it empty.

  std::string sha256;  // Of the file.
};

}  // namespace keygrove
