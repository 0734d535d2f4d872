#include "fleet/handout/check.h"

#include <sys/stat.h>

#include <cerrno>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/files/folder.h"
#include "base/files/parallel_files.h"
#include "base/status_macros.h"
#include "fleet/manifest/ledger.h"
#include "fleet/manifest/manifest_index.h"
#include "fleet/manifest/ownership.h"
#include "fleet/manifest/recipients.h"
#include "fleet/manifest/retirement.h"
#include "fleet/manifest/take_record.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

struct Problem {
  std::string_view kind;
  std::string detail;
};

struct KeyFinding {
  bool is_taken = false;
  bool is_retired = false;
  std::optional<Problem> problem = std::nullopt;
};

// All that one line shows by itself.
struct Findings {
  absl::StatusOr<ManifestEntry> entry;
  Digest128 public_key;
  fs::path file;
  Digest128 file_digest;
  absl::StatusOr<KeyFinding> key = KeyFinding();
};

enum class FileKind : uint8_t { kExpected, kFolder, kWork, kUnlisted };

class Checker {
 public:
  explicit Checker(const CheckOptions& options) : options_(options) {}

  absl::StatusOr<CheckSummary> Run() {
    KG_RETURN_IF_ERROR(Folder::Open(options_.folder).status());
    KG_ASSIGN_OR_RETURN(const std::optional<uint64_t> size, SizeOfFile(kManifestFile));
    if (!size.has_value()) {
      Report("missing", kManifestFile, "there is no such file");
      return summary_;
    }
    KG_RETURN_IF_ERROR(CheckSeal(*size));
    uint64_t number = 0;
    absl::Status failure;
    const absl::StatusOr<LineFileEnd> end = ForEachExaminedLine<Findings>(
        options_.folder / kManifestFile, [&](std::string_view line) { return Examine(line); },
        [&](std::string_view /*line*/, const Findings& findings) {
          // The manifest's line would be blamed for a key file that cannot be read.
          failure = Tally(++number, findings);
          return failure;
        });
    KG_RETURN_IF_ERROR(failure);
    if (absl::IsDataLoss(end.status())) Report("changed", kManifestFile, end.status().message());
    if (!absl::IsDataLoss(end.status())) KG_RETURN_IF_ERROR(end.status());
    summary_.devices = ledger_.devices();
    if (options_.public_only) return summary_;
    if (summary_.problems == 0) KG_RETURN_IF_ERROR(CheckIndex());
    KG_RETURN_IF_ERROR(CheckRecipients());
    KG_RETURN_IF_ERROR(FindExtraFiles(""));
    summary_.ownership = Ownership::Check(options_.folder).status();
    if (!HasCause(summary_.ownership, Cause::kFleetIsCopy)) KG_RETURN_IF_ERROR(summary_.ownership);
    return summary_;
  }

 private:
  void Report(std::string_view kind, const fs::path& file, std::string_view detail) {
    ++summary_.problems;
    options_.on_problem(kind, file, detail);
  }

  // Nothing if no regular file has that name.
  absl::StatusOr<std::optional<uint64_t>> SizeOfFile(const fs::path& name) const {
    const fs::path path = options_.folder / name;
    struct stat facts = {};
    if (stat(path.c_str(), &facts) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      return FileError("examine", path);
    }
    if (!S_ISREG(facts.st_mode)) return std::nullopt;
    return facts.st_size;
  }

  absl::StatusOr<bool> StartsAsSealed(const ManifestSeal& seal) const {
    ManifestDigest digest;
    const absl::Status status =
        ForEachLine(options_.folder / kManifestFile, [&](std::string_view line) {
          if (digest.bytes() < seal.bytes) digest.AddLine(line);
          return absl::OkStatus();
        }).status();
    if (!absl::IsDataLoss(status)) KG_RETURN_IF_ERROR(status);
    return seal.Covers(digest);
  }

  absl::Status CheckSeal(uint64_t manifest_size) {
    KG_ASSIGN_OR_RETURN(const std::optional<uint64_t> size, SizeOfFile(kManifestSealFile));
    absl::StatusOr<std::optional<ManifestSeal>> read = std::nullopt;
    if (size > kLargestSeal) {
      read = absl::DataLossError("it is larger than any seal");
    } else if (size.has_value()) {
      read = ManifestSeal::Read(options_.folder);
    }
    if (absl::IsDataLoss(read.status())) {
      Report("changed", kManifestSealFile, read.status().message());
      return absl::OkStatus();
    }
    KG_RETURN_IF_ERROR(read.status());
    if (!read->has_value()) {
      Report("missing", kManifestSealFile, "it was removed, or no run has finished yet");
      return absl::OkStatus();
    }
    const ManifestSeal& seal = **read;
    KG_ASSIGN_OR_RETURN(const bool starts_as_sealed, StartsAsSealed(seal));
    if (!starts_as_sealed) {
      Report("changed", kManifestFile, "it is not what manifest.sig vouches for");
    } else if (manifest_size != seal.bytes) {
      Report("changed", kManifestFile, "it has grown since it was sealed; a run may be unfinished");
    }
    summary_.issuer = seal.IssuerFingerprint();
    summary_.origin = options_.trust.Accepts(summary_.issuer);
    if (absl::IsDataLoss(summary_.origin)) {
      Report("untrusted", kManifestSealFile, summary_.origin.message());
    }
    return absl::OkStatus();
  }

  Findings Examine(std::string_view line) const {
    Findings findings;
    findings.entry = ManifestEntry::Parse(line);
    if (!findings.entry.ok()) return findings;
    findings.public_key = ShortDigest(findings.entry->public_key);
    if (options_.public_only) return findings;
    findings.file = findings.entry->KeyFile();
    findings.file_digest = ShortDigest(findings.file.native());
    findings.key = StateOfKey(*findings.entry);
    return findings;
  }

  absl::Status Tally(uint64_t number, const Findings& findings) {
    const auto report = [&](std::string_view kind, std::string_view detail) {
      Report(kind, kManifestFile, absl::StrCat("line ", number, ": ", detail));
    };
    const absl::StatusOr<ManifestEntry>& entry = findings.entry;
    if (!entry.ok()) {
      report("changed", entry.status().message());
      return absl::OkStatus();
    }
    ++summary_.keys;
    if (const absl::Status added = ledger_.Add(*entry); !added.ok())
      report("repeated", added.message());
    const auto [earlier, is_new] = public_keys_.try_emplace(findings.public_key, number);
    if (!is_new) {
      report("repeated", absl::StrCat("its public key ", entry->public_key, " is also on line ",
                                      earlier->second));
    }
    if (options_.public_only) return absl::OkStatus();
    files_.insert(findings.file_digest);
    KG_ASSIGN_OR_RETURN(const KeyFinding key, findings.key);
    if (key.is_taken) ++summary_.taken;
    if (key.is_retired) files_.insert(ShortDigest(Retirement::FileOf(*entry).native()));
    if (key.problem.has_value()) Report(key.problem->kind, findings.file, key.problem->detail);
    return absl::OkStatus();
  }

  absl::StatusOr<KeyFinding> StateOfKey(const ManifestEntry& entry) const {
    const std::string owner = absl::StrCat("the key of device \"", Shown(entry.device_id), "\"");
    // Stations may be at work. A key goes only after its record has come, so the key is read first.
    KG_ASSIGN_OR_RETURN(const std::optional<bool> is_whole, IsWhole(entry));
    const auto record = TakeRecords(options_.folder, entry).Read();
    KeyFinding state;
    if (absl::IsFailedPrecondition(record.status())) {
      state.problem = {"changed",
                       absl::StrCat("the record of its taking: ", record.status().message())};
      return state;
    }
    KG_RETURN_IF_ERROR(record.status());
    const auto retired = Retirement::Read(options_.folder, entry);
    state.is_retired = !retired.ok() || retired->has_value();
    if (absl::IsFailedPrecondition(retired.status())) {
      state.problem = {"changed", std::string(retired.status().message())};
      return state;
    }
    KG_RETURN_IF_ERROR(retired.status());
    if (record->has_value() && ((*record)->is_final || !is_whole.has_value())) {
      state.is_taken = true;
      KG_ASSIGN_OR_RETURN(const bool is_back, Exists(options_.folder / entry.KeyFile()));
      if (is_back) {
        state.problem = {"extra", absl::StrCat(owner, " was taken, so this is a second copy")};
      }
    } else if (state.is_retired) {
      if (is_whole.has_value()) {
        state.problem = {"extra", absl::StrCat(owner, " is retired; run `keygrove retire` again")};
      }
    } else if (!is_whole.value_or(false)) {
      state.problem = {is_whole.has_value() ? "changed" : "missing", owner};
    }
    return state;
  }

  // Nothing if the key's file is not there.
  absl::StatusOr<std::optional<bool>> IsWhole(const ManifestEntry& entry) const {
    const fs::path path = options_.folder / entry.KeyFile();
    KG_ASSIGN_OR_RETURN(const std::optional<uint64_t> size, SizeOfFile(entry.KeyFile()));
    if (!size.has_value()) return std::nullopt;
    if (*size > kMaxSealedFileSize) return false;
    const absl::StatusOr<SecretBytes> file = ReadFile(path, kMaxSealedFileSize);
    if (file.ok()) return Sha256Hex(file->Reveal()) == entry.key_sha256;
    KG_ASSIGN_OR_RETURN(const bool is_still_there, Exists(path));
    if (is_still_there) return file.status();
    return std::nullopt;
  }

  absl::Status CheckIndex() {
    KG_ASSIGN_OR_RETURN(const SealedManifest manifest, SealedManifest::Open(options_.folder));
    KG_ASSIGN_OR_RETURN(const bool is_damaged, IndexIsDamaged(manifest));
    if (is_damaged) Report("changed", kIndexFile, "run `keygrove provision` again to mend it");
    return absl::OkStatus();
  }

  absl::Status CheckRecipients() {
    absl::Status read = FindRecipients(options_.folder, {}).status();
    if (!absl::IsDataLoss(read)) return read;
    Report("changed", kRecipientsFile, read.message());
    return absl::OkStatus();
  }

  bool IsListed(const fs::path& name) const {
    return files_.contains(ShortDigest(name.native())) ||
           files_.contains(ShortDigest(TakeRecords::KeyFileOf(name).native()));
  }

  absl::StatusOr<FileKind> KindOf(const fs::path& name) const {
    if (name == kManifestFile || name == kManifestSealFile || name == kIndexFile ||
        name == kNextIndexFile || name == kRecipientsFile || IsOwnershipFile(name))
      return FileKind::kExpected;
    if (name == kWorkFolder) return FileKind::kWork;
    const fs::path path = options_.folder / name;
    struct stat facts = {};
    if (lstat(path.c_str(), &facts) != 0) {
      // A station may have taken it since the folder was listed.
      if (errno == ENOENT) return FileKind::kExpected;
      return FileError("examine", path);
    }
    if (S_ISDIR(facts.st_mode)) return FileKind::kFolder;
    const bool is_lock = name == ".lock" && facts.st_size == 0;
    return is_lock || IsListed(name) ? FileKind::kExpected : FileKind::kUnlisted;
  }

  // Within one of the fleet's folders, which is given from the top.
  absl::Status FindExtraFiles(const fs::path& inner) {
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(options_.folder / inner));
    KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
    KG_ASSIGN_OR_RETURN(const std::vector<FileKind> kinds,
                        ParallelMap<FileKind>(Stage::kEnter, names.size(),
                                              [&](size_t i) { return KindOf(inner / names[i]); }));
    for (size_t i = 0; i < names.size(); ++i) {
      if (kinds[i] == FileKind::kFolder) {
        KG_RETURN_IF_ERROR(FindExtraFiles(inner / names[i]));
      } else if (kinds[i] == FileKind::kWork) {
        Report("extra", inner / names[i], "a run is unfinished; run `keygrove provision` again");
      } else if (kinds[i] == FileKind::kUnlisted) {
        Report("extra", inner / names[i], "the manifest does not list it");
      }
    }
    return absl::OkStatus();
  }

  const CheckOptions& options_;
  CheckSummary summary_;
  Ledger ledger_;
  absl::flat_hash_map<Digest128, uint64_t> public_keys_;
  absl::flat_hash_set<Digest128> files_;
};

}  // namespace

absl::StatusOr<CheckSummary> CheckFleet(const CheckOptions& options) {
  return Checker(options).Run();
}

}  // namespace keygrove
