#include "client/cli/keys/report.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/crypto/sha256.h"
#include "base/files/folder.h"
#include "base/program/process.h"
#include "base/status_macros.h"
#include "client/cli/output.h"
#include "keys/formats/profile.h"
#include "keys/private/key_folder.h"
#include "keys/sealing/report_seal.h"
#include "keys/sealing/sealed_file.h"
#include "schemes/lms/wire.h"

namespace keygrove {
namespace {

constexpr uint64_t kMostReportedKeys = 10'000;

}  // namespace

CeremonyReport::CeremonyReport(OutputFile file, const Delivery& delivery, std::string server,
                               std::optional<KeyPair> issuer)
    : file_(std::move(file)),
      delivery_(&delivery),
      server_(std::move(server)),
      issuer_(std::move(issuer)),
      start_(absl::Now()) {}

absl::StatusOr<CeremonyReport> CeremonyReport::Begin(const std::filesystem::path& path,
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
  if (as_folder(path.parent_path()) == as_folder(delivery.folder)) {
    KG_RETURN_IF_ERROR(Folder::Create(delivery.folder).status());
  }
  KG_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Check(path));
  return CeremonyReport(std::move(file), delivery, std::move(server), std::move(issuer));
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
  if (spec.verification() == v1::VERIFICATION_FULL) checks.emplace_back("full");
  return {{"record", "request"},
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
          {"bound", delivery_->state_folder.has_value()},
          {"checks", checks}};
}

Record CeremonyReport::DescribeKey(uint64_t index, ByteView raw) const {
  return {{"record", "key"},
          {"name", KeyName(delivery_->first_number + index)},
          {"public_key", ToHex(FindProfile(delivery_->spec.profile())->Form(raw))},
          {"fingerprint", Fingerprint(raw)}};
}

void CeremonyReport::Add(const v1::Key& key, const v1::Progress& progress) {
  const std::string name = KeyName(delivery_->first_number + key.index());
  std::vector<std::string> sealed;
  for (const v1::Envelope& envelope : key.envelopes()) {
    if (envelope.trailer().empty()) continue;  // It was opened here.
    sealed.push_back(absl::StrCat(Sha256Hex(AsBytes(envelope.content() + envelope.trailer())), "  ",
                                  name, envelope.suffix(), kSealedSuffix));
  }
  Record record = DescribeKey(key.index(), AsBytes(key.public_key()));
  record.insert(record.end(), {{"backend", key.backend()}, {"sealed_files", sealed}});
  if (progress.has_audit_record()) {
    record.emplace_back("audit_record", absl::StrCat(progress.audit_record().number(), ":",
                                                     progress.audit_record().hash()));
  }
  keys_[key.index()] = std::move(record);
}

// Of a key that an interrupted run has stored, only its file tells.
absl::StatusOr<Record> CeremonyReport::DescribeEarlierKey(uint64_t index) const {
  const std::string name = absl::StrCat(KeyName(delivery_->first_number + index), kPublicSuffix);
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(delivery_->folder / name, 1 << 20));
  const bool is_bare = FindProfile(delivery_->spec.profile())->bare;
  Record record =
      DescribeKey(index, is_bare ? WithHssCount(1, file.Reveal()) : ToBytes(file.Reveal()));
  record.emplace_back("from_earlier_run", true);
  return record;
}

absl::Status CeremonyReport::Write() const {
  std::string lines = ToJson(DescribeRequest()) + "\n";
  for (uint64_t index = 0; index < delivery_->spec.count(); ++index) {
    const auto seen = keys_.find(index);
    KG_ASSIGN_OR_RETURN(const Record record, seen == keys_.end()
                                                 ? DescribeEarlierKey(index)
                                                 : absl::StatusOr<Record>(seen->second));
    absl::StrAppend(&lines, ToJson(record), "\n");
  }
  KG_ASSIGN_OR_RETURN(const std::string seal, SealOfReport(lines, issuer_));
  return file_.Write(AsBytes(lines + seal));
}

}  // namespace keygrove
