#include "client/cli/keys/report.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/crypto/sha256.h"
#include "base/program/process.h"
#include "base/status_macros.h"
#include "client/cli/output.h"
#include "keys/formats/profile.h"
#include "keys/private/key_folder.h"
#include "keys/sealing/report_seal.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

constexpr uint64_t kMostReportedKeys = 10'000;

// Empty if the file is no report of a request.
std::string RequestIdIn(ByteView file) {
  const std::string_view first = AsText(file).substr(0, AsText(file).find('\n'));
  return ParseJsonObject(first).value_or(TextFields())["request_id"];
}

}  // namespace

CeremonyReport::CeremonyReport(std::filesystem::path path, const Delivery& delivery,
                               std::string server, std::optional<KeyPair> issuer)
    : path_(std::move(path)),
      delivery_(&delivery),
      server_(std::move(server)),
      issuer_(std::move(issuer)),
      start_(absl::Now()) {}

absl::StatusOr<CeremonyReport> CeremonyReport::For(const std::filesystem::path& path,
                                                   const Delivery& delivery, std::string server,
                                                   std::optional<KeyPair> issuer) {
  if (delivery.spec.count() > kMostReportedKeys) {
    return absl::InvalidArgumentError(
        "a report covers up to 10,000 keys; `keygrove provision` records more in a manifest");
  }
  if (path == "-" || KeyNumberOf(path.filename().native()).has_value()) {
    return absl::InvalidArgumentError("--report needs a file's name that is not like a key's");
  }
  // The report may go beside the keys, in a folder that is yet to be made.
  const auto as_folder = [](const std::filesystem::path& folder) {
    std::error_code ignored;
    return std::filesystem::absolute(folder / ".", ignored).lexically_normal();
  };
  if (as_folder(path.parent_path()) != as_folder(delivery.folder)) {
    const auto may_be_own = [](ByteView old) { return !RequestIdIn(old).empty(); };
    KG_RETURN_IF_ERROR(OutputFile::Check(path, may_be_own).status());
  }
  return CeremonyReport(path, delivery, std::move(server), std::move(issuer));
}

absl::Status CeremonyReport::Begin(const std::string& request_id, const v1::KeySpec& spec) {
  request_id_ = request_id;
  computes_twice_ = spec.verification() == v1::VERIFICATION_FULL;
  // An earlier run may have written it, and ended before it had closed the request.
  const auto is_own = [&](ByteView old) { return RequestIdIn(old) == request_id; };
  KG_ASSIGN_OR_RETURN(file_, OutputFile::Check(path_, is_own));
  return absl::OkStatus();
}

Record CeremonyReport::DescribeRequest() const {
  const v1::KeySpec& spec = delivery_->spec;
  std::vector<std::string> recipients;
  for (const v1::Recipient& recipient : spec.recipients()) {
    const std::string& key = recipient.public_key();
    recipients.push_back(key.empty() ? "self" : Sha256Hex(AsBytes(key)));
  }
  // No key is released unless each of these has passed.
  std::vector<std::string> checks = {"self-test", "sample"};
  if (computes_twice_) checks.emplace_back("full");
  const bool opens_all = std::ranges::count(recipients, "self") == std::ssize(recipients);
  return {{"record", "request"},
          {"request_id", request_id_},
          {"keygrove", std::string(kVersion)},
          {"started", Timestamp(start_)},
          {"finished", Timestamp(absl::Now())},
          {"server", server_},
          {"params", spec.params()},
          {"profile", spec.profile()},
          {"format", spec.format()},
          {"count", spec.count()},
          {"sectors", uint64_t{spec.sectors()}},
          {"recipients", recipients},
          {"seeds", spec.has_seeds() ? "supplied" : "fresh"},
          {"passphrase", delivery_->passphrase != nullptr},
          {"bound", delivery_->state_folder.has_value() && opens_all},
          {"checks", checks}};
}

std::string CeremonyReport::Describe(const v1::Progress& progress, const KeyMessages& keys) const {
  std::string lines;
  for (const v1::Key& key : keys) {
    const std::string name = KeyName(delivery_->first_number + key.index());
    std::vector<std::string> sealed;
    for (const v1::Envelope& envelope : key.envelopes()) {
      if (envelope.trailer().empty()) continue;  // It is opened here.
      sealed.push_back(absl::StrCat(Sha256Hex(AsBytes(envelope.content() + envelope.trailer())),
                                    "  ", name, envelope.suffix(), kSealedSuffix));
    }
    const ByteView raw = AsBytes(key.public_key());
    Record record = {{"record", "key"},
                     {"name", name},
                     {"public_key", ToHex(FindProfile(delivery_->spec.profile())->Form(raw))},
                     {"fingerprint", Fingerprint(raw)},
                     {"backend", key.backend()},
                     {"sealed_files", sealed}};
    if (progress.has_audit_record()) {
      record.emplace_back("audit_record", absl::StrCat(progress.audit_record().number(), ":",
                                                       progress.audit_record().hash()));
    }
    absl::StrAppend(&lines, ToJson(record), "\n");
  }
  return lines;
}

absl::Status CeremonyReport::Conclude(const std::string& notes) {
  const std::string lines = absl::StrCat(ToJson(DescribeRequest()), "\n", notes);
  KG_ASSIGN_OR_RETURN(const std::string seal, SealOfReport(lines, issuer_));
  KG_RETURN_IF_ERROR(file_->Write(AsBytes(lines + seal)));
  const auto reported = static_cast<uint64_t>(std::ranges::count(notes, '\n'));
  if (reported < delivery_->spec.count()) {
    Note(absl::StrCat("the report names ", reported, " of ",
                      Counted(delivery_->spec.count(), "key")));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
