#include "fleet/manifest/manifest_state.h"

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/files/file_io.h"
#include "base/files/parallel_files.h"
#include "base/status_macros.h"
#include "fleet/manifest/take_record.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

absl::Status CheckIsNewFleet(const fs::path& folder) {
  for (const char* name : {kManifestSealFile, kKeysFolder, kTakenFolder}) {
    KG_ASSIGN_OR_RETURN(const bool exists, Exists(folder / name));
    if (!exists) continue;
    return AboutFile(
        folder / kManifestFile,
        absl::FailedPreconditionError(
            "it is missing, and without it devices would get second keys; put it back"));
  }
  return absl::OkStatus();
}

absl::Status ReadManifestInto(const fs::path& folder, const std::optional<KeyPair>& issuer,
                              Ledger& ledger, ManifestState& state) {
  KG_ASSIGN_OR_RETURN(const std::optional<ManifestSeal> seal, ManifestSeal::Read(folder));
  const bool is_signed = seal.has_value() && seal->issuer.has_value();
  if (is_signed && (!issuer.has_value() || issuer->public_half().der() != seal->issuer->der())) {
    return WithCause(
        AboutFile(folder, absl::FailedPreconditionError(absl::StrCat("its manifest is signed by ",
                                                                     seal->issuer->fingerprint()))),
        Cause::kNeedsIssuer);
  }
  if (is_signed) state.signed_statement = seal->Statement();
  const uint64_t signed_bytes = is_signed ? seal->bytes : 0;
  bool starts_as_sealed = !seal.has_value() || seal->Covers(state.digest);
  const auto take = [&](std::string_view line, const ManifestEntry& entry) -> absl::Status {
    KG_RETURN_IF_ERROR(ledger.Add(entry));
    state.digest.AddLine(line);
    starts_as_sealed = starts_as_sealed || seal->Covers(state.digest);
    if (issuer.has_value() && state.digest.bytes() > signed_bytes) {
      state.unsigned_lines[ShortDigest(line)] = ledger.keys();
    }
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(
      ForEachExaminedLine<ManifestEntry>(folder / kManifestFile, &ManifestEntry::Parse, take)
          .status());
  if (starts_as_sealed) return absl::OkStatus();
  return AboutFile(
      folder / kManifestFile,
      absl::DataLossError("it was changed or cut short since manifest.sig was written"));
}

}  // namespace

absl::StatusOr<ManifestState> ManifestState::Read(const fs::path& folder,
                                                  const std::optional<KeyPair>& issuer,
                                                  Ledger& ledger) {
  ManifestState state;
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(folder / kManifestFile));
  KG_RETURN_IF_ERROR(AsDamagedInput(exists ? ReadManifestInto(folder, issuer, ledger, state)
                                           : CheckIsNewFleet(folder)));
  return state;
}

}  // namespace keygrove
