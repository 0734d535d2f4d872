#include "fleet/handout/own_recipients.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/environment.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "fleet/devices/refusal.h"
#include "fleet/manifest/recipients.h"

namespace keygrove {
namespace {

constexpr char kOwnRecipients[] = "recipients";
constexpr char kOwnRecipientSuffix[] = ".pub";

enum class Acquaintance : uint8_t { kHasMadeIt, kHasMadeOthers, kHasMadeNone };

absl::StatusOr<Acquaintance> AcquaintanceWith(const std::string& fingerprint) {
  using enum Acquaintance;
  const std::optional<std::filesystem::path> account = AccountFolder();
  if (!account.has_value()) return kHasMadeNone;
  // An account has stored nothing in a home that it may not enter.
  if (access(account->c_str(), X_OK) != 0) {
    if (errno == ENOENT || errno == ENOTDIR || errno == EACCES) return kHasMadeNone;
    return FileError("examine", *account);
  }
  const std::filesystem::path path = *account / kOwnRecipients;
  KG_ASSIGN_OR_RETURN(const bool has_folder, Exists(path));
  if (!has_folder) return kHasMadeNone;
  KG_ASSIGN_OR_RETURN(const bool has_it, Exists(path / (fingerprint + kOwnRecipientSuffix)));
  if (has_it) return kHasMadeIt;
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  const auto is_key = [](const std::string& name) { return name.ends_with(kOwnRecipientSuffix); };
  return std::ranges::any_of(names, is_key) ? kHasMadeOthers : kHasMadeNone;
}

absl::StatusOr<bool> IsSoleRecipient(const SealedManifest& manifest,
                                     const std::string& fingerprint) {
  KG_ASSIGN_OR_RETURN(const std::optional<bool> listed,
                      IsSoleListedRecipient(manifest.folder(), fingerprint));
  if (listed.has_value()) return *listed;
  bool is_sole = true;
  KG_RETURN_IF_ERROR(manifest.ForEach([&](const ManifestLine& line) {
    is_sole = is_sole && (line.entry.recipient.empty() || line.entry.recipient == fingerprint);
    return absl::OkStatus();
  }));
  return is_sole;
}

}  // namespace

absl::Status RememberOwnRecipient(const PublicHalf& recipient) {
  const std::optional<std::filesystem::path> account = AccountFolder();
  if (!account.has_value()) return absl::FailedPreconditionError("this account has no home");
  KG_RETURN_IF_ERROR(Folder::Create(*account).status());
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Create(*account / kOwnRecipients));
  const std::string pem = ToPem("PUBLIC KEY", recipient.der());
  return ReplaceFileIn(folder, {recipient.fingerprint() + kOwnRecipientSuffix, AsBytes(pem), 0644});
}

absl::Status CheckIsForThisAccount(const SealedManifest& manifest, const ManifestEntry& entry) {
  if (entry.recipient.empty()) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const Acquaintance acquaintance, AcquaintanceWith(entry.recipient));
  if (acquaintance == Acquaintance::kHasMadeIt) return absl::OkStatus();
  std::string_view doubt = "this account has made only other recipients";
  if (acquaintance == Acquaintance::kHasMadeNone) {
    KG_ASSIGN_OR_RETURN(const bool is_sole, IsSoleRecipient(manifest, entry.recipient));
    if (is_sole) return absl::OkStatus();
    doubt = "nothing shows which of the fleet's recipients this station is";
  }
  return WithCause(DeviceRefusal(entry.device_id, reason::kWrongRecipient,
                                 absl::StrCat("has a key that is sealed to ",
                                              Shown(entry.recipient), ", and ", doubt)),
                   Cause::kMaybeWrongStation);
}

}  // namespace keygrove
