#include "client/fleet/check.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/sha256.h"
#include "base/status_macros.h"
#include "client/fleet/fleet_folder.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

class Checker {
 public:
  explicit Checker(const CheckOptions& options) : options_(options) {}

  absl::StatusOr<CheckSummary> Run() {
    KG_RETURN_IF_ERROR(Folder::Open(options_.folder).status());
    if (!IsFile(kManifestFile)) {
      Report("missing", kManifestFile, "there is no such file");
      return summary_;
    }
    CheckSeal();
    uint64_t number = 0;
    const absl::StatusOr<LineFileEnd> end =
        ForEachLine(options_.folder / kManifestFile, [&](std::string_view line) {
          CheckLine(++number, line);
          return absl::OkStatus();
        });
    if (absl::IsDataLoss(end.status())) Report("changed", kManifestFile, end.status().message());
    if (!absl::IsDataLoss(end.status())) KG_RETURN_IF_ERROR(end.status());
    summary_.devices = ledger_.devices();
    if (!options_.public_only) KG_RETURN_IF_ERROR(FindExtraFiles());
    return summary_;
  }

 private:
  void Report(std::string_view kind, const fs::path& file, std::string_view detail) {
    ++summary_.problems;
    options_.on_problem(kind, file, detail);
  }

  bool IsFile(const fs::path& name) const {
    std::error_code ignored;
    return fs::is_regular_file(options_.folder / name, ignored);
  }

  void CheckSeal() {
    if (!IsFile(kManifestSealFile)) {
      Report("missing", kManifestSealFile, "it was removed, or no run has finished yet");
      return;
    }
    const auto read = ManifestSeal::Read(options_.folder);
    if (!read.ok()) {
      Report("changed", kManifestSealFile, read.status().message());
      return;
    }
    const ManifestSeal& seal = **read;
    std::error_code ignored;
    if (!seal.Check(options_.folder).ok()) {
      Report("changed", kManifestFile, "it is not what manifest.sig vouches for");
    } else if (fs::file_size(options_.folder / kManifestFile, ignored) != seal.bytes) {
      Report("changed", kManifestFile, "it has grown since it was sealed; a run may be unfinished");
    }
    if (seal.issuer.has_value()) summary_.issuer = seal.issuer->fingerprint();
    if (options_.trusted.has_value() && summary_.issuer != options_.trusted->fingerprint()) {
      Report("untrusted", kManifestSealFile,
             summary_.issuer.empty() ? "no one has signed it" : "another key has signed it");
    }
  }

  void CheckLine(uint64_t number, std::string_view line) {
    const auto report = [&](std::string_view kind, std::string_view detail) {
      Report(kind, kManifestFile, absl::StrCat("line ", number, ": ", detail));
    };
    const absl::StatusOr<ManifestEntry> entry = ManifestEntry::Parse(line);
    if (!entry.ok()) {
      report("changed", entry.status().message());
      return;
    }
    ++summary_.keys;
    if (const absl::Status added = ledger_.Add(*entry); !added.ok())
      report("repeated", added.message());
    const auto [earlier, is_new] = public_keys_.try_emplace(ShortDigest(entry->public_key), number);
    if (!is_new) {
      report("repeated", absl::StrCat("its public key ", entry->public_key, " is also on line ",
                                      earlier->second));
    }
    if (!options_.public_only) CheckKeyFile(*entry);
  }

  void CheckKeyFile(const ManifestEntry& entry) {
    const fs::path name = entry.KeyFile();
    const std::string owner = absl::StrCat("the key of device \"", Shown(entry.device_id), "\"");
    files_.insert(ShortDigest(name.native()));
    if (!IsFile(name)) {
      Report("missing", name, owner);
      return;
    }
    const absl::StatusOr<SecretBytes> file = ReadFile(options_.folder / name, kMaxSealedFileSize);
    if (!file.ok()) {
      Report("changed", name, file.status().message());
    } else if (Sha256Hex(file->Reveal()) != entry.key_sha256) {
      Report("changed", name, owner);
    }
  }

  absl::Status FindExtraFiles() {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(options_.folder, error), end;
         !error && entry != end; entry.increment(error)) {
      std::error_code ignored;
      const fs::path name = entry->path().lexically_relative(options_.folder);
      if (name == kWorkFolder) {
        Report("extra", name, "a run is unfinished; run `keygrove provision` again");
        entry.disable_recursion_pending();
      } else if ((!entry->is_directory(ignored) || entry->is_symlink(ignored)) &&
                 name != kManifestFile && name != kManifestSealFile &&
                 (name != ".lock" || entry->file_size(ignored) != 0) &&
                 !files_.contains(ShortDigest(name.native()))) {
        Report("extra", name, "the manifest does not list it");
      }
    }
    errno = error.value();
    return error ? FileError("list", options_.folder) : absl::OkStatus();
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
