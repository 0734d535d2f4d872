#include "fleet/manifest/voucher.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/format_version.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "keys/sealing/signed_statement.h"

namespace keygrove {
namespace {

constexpr uint64_t kVoucherVersion = 1;
constexpr size_t kLargestVoucher = 64 << 10;

std::string_view ContextOf(Voucher::Claim claim) {
  switch (claim) {
    case Voucher::Claim::kPlanned:
      return "keygrove fleet part 1";
    case Voucher::Claim::kMadeByIssuer:
      return "keygrove fleet entries 1";
    case Voucher::Claim::kMadeByWorker:
      return "keygrove worker entries 1";
  }
  return "";
}

// Only the last part could hold a newline.
std::string StatementOf(const Voucher& voucher) {
  return absl::StrCat(voucher.sha256, "\n", voucher.seal, "\n", voucher.job);
}

}  // namespace

absl::StatusOr<std::string> Voucher::Sign(const KeyPair& signer) const {
  KG_ASSIGN_OR_RETURN(const Bytes signature,
                      signer.Sign(ContextOf(claim), AsBytes(StatementOf(*this))));
  return ToJson({{"version", kVoucherVersion}, {"signature", ToHex(signature)}}) + "\n";
}

absl::StatusOr<bool> Voucher::IsBeside(const std::filesystem::path& file,
                                       absl::Span<const PublicHalf> signers) const {
  const std::filesystem::path path = file.native() + kVoucherSuffix;
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (!exists) return false;
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ReadFile(path, kLargestVoucher));
  TextFields fields = ParseJsonObject(AsText(text.Reveal())).value_or(TextFields());
  if (const absl::Status known = CheckFormatVersion(fields["version"], kVoucherVersion);
      !known.ok()) {
    return AboutFile(path, known);
  }
  const Bytes signature = SignedStatement::From(fields).signature;
  return std::ranges::any_of(signers, [&](const PublicHalf& signer) {
    return signer.Verifies(ContextOf(claim), AsBytes(StatementOf(*this)), signature);
  });
}

}  // namespace keygrove
