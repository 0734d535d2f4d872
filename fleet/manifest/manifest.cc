#include "fleet/manifest/manifest.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files/staged_file.h"
#include "base/format_version.h"
#include "base/json_line.h"
#include "base/status_macros.h"
#include "fleet/devices/device.h"
#include "fleet/manifest/sharing.h"
#include "keys/sealing/sealed_file.h"
#include "keys/sealing/signed_statement.h"
#include "schemes/core/plain_hash.h"

namespace keygrove {
namespace {

constexpr uint64_t kVersion = 1;
constexpr uint64_t kVersionOfLineWithProfile = 2;
constexpr uint64_t kVersionOfLineWithColumns = 3;
constexpr std::string_view kContext = "keygrove manifest 1";
// A seal is written under this fixed name, so that the next run finds what a crash leaves.
constexpr char kNextSealFile[] = ".manifest.sig.next";

// A check of the fleet reports a line that it cannot read as changed.
absl::Status CheckVersion(TextFields& fields, uint64_t newest) {
  const absl::Status known = CheckFormatVersion(fields["version"], newest);
  return known.ok() ? known : absl::DataLossError(known.message());
}

Record SealFields(const ManifestSeal& seal) {
  return {{"version", kVersion}, {"bytes", seal.bytes}, {"sha256", seal.sha256}};
}

absl::StatusOr<ManifestSeal> ParseSeal(std::string_view text) {
  TextFields fields = ParseJsonObject(text).value_or(TextFields());
  KG_RETURN_IF_ERROR(CheckVersion(fields, kVersion));
  const SignedStatement proof = SignedStatement::From(fields);
  ManifestSeal seal = {0, fields["sha256"], proof.issuer};
  if (!absl::SimpleAtoi(fields["bytes"], &seal.bytes) || proof.Line(SealFields(seal)) != text) {
    return absl::DataLossError("it was changed");
  }
  KG_RETURN_IF_ERROR(proof.Check(kContext, seal.Statement()));
  return seal;
}

}  // namespace

Digest128 ShortDigest(std::string_view text) {
  const Node digest = PlainHash(HashFunction::kSha256, 16).Of({AsBytes(text)});
  return {ReadBigEndian(ValueOf(digest, 8)), ReadBigEndian(ValueOf(digest, 16).last(8))};
}

std::filesystem::path ManifestEntry::KeyFile() const {
  const std::string stem = FileStemFor(device_id);
  // The start of the id's digest spreads the keys over folders.
  return std::filesystem::path(kKeysFolder) / stem.substr(stem.rfind('-') + 1, 2) /
         absl::StrCat(stem, generation > 0 ? absl::StrCat(".r", generation) : "", ".key",
                      recipient.empty() ? "" : kSealedSuffix);
}

std::string ManifestEntry::ToLine() const {
  Record record = {{"device_id", device_id},   {"params", params},
                   {"public_key", public_key}, {"key_file", KeyFile().string()},
                   {"key_sha256", key_sha256}, {"format", format},
                   {"recipient", recipient},   {"generation", uint64_t{generation}}};
  if (generation > 0) record.emplace_back("supersedes", supersedes);
  if (!profile.empty()) record.emplace_back("profile", profile);
  if (!columns.empty()) {
    // They are JSON already, and a Record has no inner objects.
    return absl::StrCat(absl::StripSuffix(ToJson(record), "}"), R"(,"columns":)", columns,
                        R"(,"version":)", kVersionOfLineWithColumns, "}\n");
  }
  record.emplace_back("version", profile.empty() ? kVersion : kVersionOfLineWithProfile);
  return ToJson(record) + "\n";
}

absl::StatusOr<ManifestEntry> ManifestEntry::Parse(std::string_view line) {
  TextFields f = ParseJsonObject(line).value_or(TextFields());
  KG_RETURN_IF_ERROR(CheckVersion(f, kVersionOfLineWithColumns));
  ManifestEntry entry = {
      f["device_id"], f["params"], f["public_key"], f["key_sha256"], f["format"],
      f["recipient"], 0,           f["supersedes"], f["profile"],    f["columns"]};
  if (absl::SimpleAtoi(f["generation"], &entry.generation) &&
      entry.ToLine() == absl::StrCat(line, "\n")) {
    return entry;
  }
  return absl::DataLossError("it was changed");
}

absl::StatusOr<std::optional<ManifestSeal>> ManifestSeal::Read(
    const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kManifestSealFile;
  KG_ASSIGN_OR_RETURN(const bool exists, Exists(path));
  if (!exists) return std::nullopt;
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ReadFile(path, kLargestSeal));
  absl::StatusOr<ManifestSeal> seal = ParseSeal(AsText(text.Reveal()));
  if (!seal.ok()) return AboutFile(path, seal.status());
  return *std::move(seal);
}

absl::Status ManifestSeal::Recover(const Folder& folder) {
  KG_ASSIGN_OR_RETURN(const bool has_seal, Exists(folder.path() / kManifestSealFile));
  KG_ASSIGN_OR_RETURN(const bool has_next, Exists(folder.path() / kNextSealFile));
  if (has_seal || !has_next) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const SecretBytes text,
                      ReadFile(folder.path() / kNextSealFile, kLargestSeal));
  // A crash may have cut a fleet's first seal short.
  if (!ParseSeal(AsText(text.Reveal())).ok()) return absl::OkStatus();
  return folder.MoveOut(kNextSealFile, folder, kManifestSealFile);
}

absl::Status ManifestSeal::Write(const Folder& folder, const std::optional<KeyPair>& signer) const {
  KG_ASSIGN_OR_RETURN(const auto proof, SignedStatement::Sign(signer, kContext, Statement()));
  KG_RETURN_IF_ERROR(Recover(folder));
  return ReplaceFleetFile(folder, {kManifestSealFile, AsBytes(proof.Line(SealFields(*this))), 0644},
                          kNextSealFile);
}

std::string ManifestSeal::Statement() const { return absl::StrCat(bytes, " ", sha256); }

bool ManifestSeal::Covers(const ManifestDigest& digest) const {
  return digest.bytes() == bytes && digest.Seal().sha256 == sha256;
}

void ManifestDigest::Add(std::string_view lines) {
  hash_.Add(AsBytes(lines));
  bytes_ += lines.size();
}

void ManifestDigest::AddLine(std::string_view line) {
  Add(line);
  Add("\n");
}

ManifestSeal ManifestDigest::Seal() const { return {bytes_, hash_.Hex(), std::nullopt}; }

}  // namespace keygrove
