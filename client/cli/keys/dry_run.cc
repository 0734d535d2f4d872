#include "client/cli/keys/dry_run.h"

#include <algorithm>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/files/staged_file.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "client/cli/output.h"
#include "client/remote/unpacker.h"
#include "keys/formats/format.h"
#include "keys/formats/profile.h"
#include "keys/sealing/seal.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr int kTrials = 8;

// Where all keys are opened here they share an encapsulation, and that takes no time to speak of.
absl::StatusOr<absl::Duration> TimeToOpen(ByteView content) {
  KG_ASSIGN_OR_RETURN(const KeyPair recipient, KeyPair::Generate(KeyUse::kRecipient));
  KG_ASSIGN_OR_RETURN(const Sealer sealer, Sealer::For(recipient.public_half()));
  KG_ASSIGN_OR_RETURN(const Bytes sealed, sealer.Seal(content));
  const absl::Time start = absl::Now();
  for (int i = 0; i < kTrials; ++i) KG_RETURN_IF_ERROR(Unseal(recipient, sealed).status());
  return (absl::Now() - start) / kTrials;
}

// Files are synced in groups, as WriteNewFiles does it.
absl::StatusOr<absl::Duration> TimeToWrite(ByteView content, const fs::path& target) {
  std::error_code ignored;
  fs::path nearest = fs::absolute(target, ignored);
  while (nearest.has_relative_path() && !Exists(nearest).value_or(true))
    nearest = nearest.parent_path();
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(nearest));
  std::vector<StagedFile> files;
  const absl::Time start = absl::Now();
  for (int i = 0; i < 2 * kTrials; ++i) {
    KG_ASSIGN_OR_RETURN(StagedFile file, StagedFile::Create(folder, "trial", 0600));
    KG_RETURN_IF_ERROR(files.emplace_back(std::move(file)).Write(content));
  }
  for (StagedFile& file : files) KG_RETURN_IF_ERROR(file.Sync());
  return (absl::Now() - start) / files.size();
}

// What sealing adds to all the keys' files together.
absl::StatusOr<uint64_t> SealingBytes(const v1::EstimateResponse& estimate, const v1::KeySpec& spec,
                                      size_t signature_size) {
  KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(spec.params()));
  KG_ASSIGN_OR_RETURN(const KeyFormat* format, FindFormat(spec.format()));
  KG_ASSIGN_OR_RETURN(const FormatPlan plan, format->Plan(params));
  const uint64_t files = spec.count() * SuffixesOf(plan, spec.sectors()).size();
  uint64_t bytes = 0;
  for (const v1::Recipient& recipient : spec.recipients()) {
    if (recipient.public_key().empty()) continue;
    KG_ASSIGN_OR_RETURN(const PublicHalf key,
                        PublicHalf::Parse(AsBytes(recipient.public_key()), KeyUse::kRecipient));
    KG_ASSIGN_OR_RETURN(const uint64_t each,
                        SealingOverhead(key, estimate.params().public_key_bytes(), signature_size,
                                        files, spec.sectors() > 0 ? spec.recipients_size() : 1));
    bytes += each * (files / spec.recipients_size());
  }
  return bytes;
}

// What their owners add to those files of one key that are opened here.
absl::StatusOr<uint64_t> StampingBytes(const v1::KeySpec& spec) {
  KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(spec.params()));
  if (spec.format() != kOwnFormat || spec.portable() || !CountsSignatures(params) ||
      !NeedsOwnKey(spec)) {
    return 0;
  }
  const auto is_sealed = [](const v1::Recipient& each) { return !each.public_key().empty(); };
  const uint64_t sealed =
      spec.sectors() > 0 ? std::ranges::count_if(spec.recipients(), is_sealed) : 0;
  return SizeOfStamping() * (std::max<uint64_t>(spec.sectors(), 1) - sealed);
}

}  // namespace

absl::Duration TimeToStore(const v1::EstimateResponse& estimate, const v1::KeySpec& spec,
                           const fs::path& folder) {
  // For a few keys the trial would take longer than the real thing.
  if (spec.count() < 4 * kTrials) return absl::ZeroDuration();
  const uint32_t private_files = std::max(spec.sectors(), 1U);
  const Bytes content(std::min<uint64_t>(estimate.private_key_bytes() / private_files, 1 << 20));
  absl::Duration each;
  if (NeedsOwnKey(spec) && spec.recipients_size() > 1) {
    each += private_files * TimeToOpen(content).value_or(absl::Duration());
  }
  if (!folder.empty()) {
    each += (private_files + 1) * TimeToWrite(content, folder).value_or(absl::Duration());
  }
  return each * spec.count() / ParallelThreads();
}

size_t SealSignatureSize(bool on_server, const std::optional<KeyPair>& issuer) {
  if (on_server) return kUsualSignatureSize;
  return issuer.has_value() ? EVP_PKEY_get_size(issuer->get()) : 0;
}

absl::Status PrintEstimate(const v1::EstimateResponse& estimate, const v1::KeySpec& spec,
                           size_t seal_signature_size, absl::Duration duration,
                           const std::string& settings, bool json) {
  const v1::ParameterSet& params = estimate.params();
  const std::vector<std::string> devices(estimate.devices().begin(), estimate.devices().end());
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(spec.profile()));
  KG_ASSIGN_OR_RETURN(const uint64_t sealing, SealingBytes(estimate, spec, seal_signature_size));
  const uint64_t hss_count = profile.bare ? sizeof(uint32_t) : 0;
  const uint64_t public_key = params.public_key_bytes() - hss_count;
  const uint64_t signature = params.signature_bytes() - hss_count;
  KG_ASSIGN_OR_RETURN(const uint64_t stamping, StampingBytes(spec));
  const uint64_t private_key = estimate.private_key_bytes() + stamping;
  const uint64_t total = spec.count() * (private_key + public_key) + sealing;
  Record record;
  if (json) {
    record = {{"params", params.name()},
              {"count", spec.count()},
              {"seconds", absl::ToDoubleSeconds(duration)},
              {"devices", devices},
              {"threads", uint64_t{estimate.threads()}},
              {"signatures", params.signatures()},
              {"private_key_bytes", private_key},
              {"public_key_bytes", public_key},
              {"signature_bytes", signature},
              {"total_bytes", total}};
  } else {
    record = {{"keys", absl::StrCat(spec.count(), " x ", params.name())},
              {"time", absl::StrCat("about ", HumanDuration(duration), " on ",
                                    absl::StrJoin(devices, " and "), " with ",
                                    Counted(estimate.threads(), "CPU thread"))},
              {"signatures", params.signatures() + " for each key"},
              {"private key", HumanSize(static_cast<double>(private_key))},
              {"public key", HumanSize(static_cast<double>(public_key))},
              {"signature", HumanSize(static_cast<double>(signature))},
              {"all files", HumanSize(static_cast<double>(total))}};
  }
  if (!settings.empty()) record.emplace_back("settings", settings);
  PrintRecord(record, json);
  return absl::OkStatus();
}

}  // namespace keygrove
