#include "client/cli/dry_run.h"

#include <algorithm>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/file_io.h"
#include "base/status_macros.h"
#include "client/cli/output.h"
#include "client/remote/unpacker.h"
#include "keys/sealing/seal.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr int kTrials = 8;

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

}  // namespace

absl::Duration TimeToStore(const v1::EstimateResponse& estimate, const v1::KeySpec& spec,
                           const fs::path& folder) {
  // For a few keys the trial would take longer than the real thing.
  if (spec.count() < 4 * kTrials) return absl::ZeroDuration();
  const uint32_t private_files = std::max(spec.sectors(), 1U);
  const Bytes content(std::min<uint64_t>(estimate.private_key_bytes() / private_files, 1 << 20));
  absl::Duration each;
  if (NeedsOwnKey(spec)) each += private_files * TimeToOpen(content).value_or(absl::Duration());
  if (!folder.empty()) {
    each += (private_files + 1) * TimeToWrite(content, folder).value_or(absl::Duration());
  }
  return each * spec.count();
}

void PrintEstimate(const v1::EstimateResponse& estimate, uint64_t count, absl::Duration duration,
                   bool json) {
  const v1::ParameterSet& params = estimate.params();
  const std::vector<std::string> devices(estimate.devices().begin(), estimate.devices().end());
  const uint64_t total = count * (estimate.private_key_bytes() + params.public_key_bytes());
  if (json) {
    PrintJson({{"params", params.name()},
               {"count", count},
               {"seconds", absl::ToDoubleSeconds(duration)},
               {"devices", devices},
               {"threads", uint64_t{estimate.threads()}},
               {"signatures", params.signatures()},
               {"private_key_bytes", estimate.private_key_bytes()},
               {"public_key_bytes", uint64_t{params.public_key_bytes()}},
               {"signature_bytes", uint64_t{params.signature_bytes()}},
               {"total_bytes", total}});
    return;
  }
  PrintRecord({{"keys", absl::StrCat(count, " x ", params.name())},
               {"time", absl::StrCat("about ", HumanDuration(duration), " on ",
                                     absl::StrJoin(devices, " and "), " with ",
                                     Counted(estimate.threads(), "CPU thread"))},
               {"signatures", params.signatures() + " for each key"},
               {"private key", HumanSize(static_cast<double>(estimate.private_key_bytes()))},
               {"public key", HumanSize(params.public_key_bytes())},
               {"signature", HumanSize(params.signature_bytes())},
               {"all files", HumanSize(static_cast<double>(total))}},
              /*json=*/false);
}

}  // namespace keygrove
