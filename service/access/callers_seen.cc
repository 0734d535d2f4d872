#include "service/access/callers_seen.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/files/line_file.h"
#include "base/files/staged_file.h"
#include "base/format_version.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "rpc/pem.h"

namespace keygrove {
namespace {

constexpr uint64_t kCallersSeenVersion = 1;

}  // namespace

absl::StatusOr<SeenCertificate> SeenCertificate::Of(std::string chain) {
  KG_ASSIGN_OR_RETURN(const std::vector<Certificate> parsed, ParseCertificates(AsBytes(chain)));
  return SeenCertificate{std::move(chain), StartOf(parsed.front().get()),
                         ExpiryOf(parsed.front().get())};
}

absl::StatusOr<SeenByCaller> ReadCallersSeen(const std::filesystem::path& path) {
  SeenByCaller seen;
  const auto take = [&](std::string_view line) -> absl::Status {
    std::optional<TextFields> fields = ParseJsonObject(line);
    if (!fields.has_value()) return UnknownFormat();
    KG_RETURN_IF_ERROR(CheckFormatVersion((*fields)["version"], kCallersSeenVersion));
    KG_ASSIGN_OR_RETURN(seen[(*fields)["caller"]], SeenCertificate::Of((*fields)["chain"]));
    return absl::OkStatus();
  };
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (exists) KG_RETURN_IF_ERROR(ForEachLine(path, take).status());
  return seen;
}

void CallersSeen::Note(const std::string& caller, const std::string& chain) {
  const std::scoped_lock lock(mutex_);
  const auto known = seen_.find(caller);
  if (known != seen_.end() && known->second.chain == chain) return;
  absl::StatusOr<SeenCertificate> certificate = SeenCertificate::Of(chain);
  if (!certificate.ok()) return;  // The next call tries again.
  seen_[caller] = *std::move(certificate);
  ++changes_;
}

SeenByCaller CallersSeen::All() {
  const std::scoped_lock lock(mutex_);
  return seen_;
}

absl::Status CallersSeen::Store() {
  const std::scoped_lock turn(storing_);
  std::unique_lock lock(mutex_);
  const uint64_t changes = changes_;
  lock.unlock();
  if (changes == changes_stored_) return absl::OkStatus();
  std::string text;
  for (const auto& [caller, certificate] : All()) {
    absl::StrAppend(
        &text,
        ToJson(
            {{"version", kCallersSeenVersion}, {"caller", caller}, {"chain", certificate.chain}}),
        "\n");
  }
  KG_RETURN_IF_ERROR(ReplaceFile(path_, AsBytes(text), 0600));
  changes_stored_ = changes;
  return absl::OkStatus();
}

}  // namespace keygrove
