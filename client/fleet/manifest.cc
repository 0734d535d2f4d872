#include "client/fleet/manifest.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/json_line.h"
#include "base/line_file.h"
#include "base/sha256.h"
#include "base/status_macros.h"
#include "keys/sealing/sealed_file.h"
#include "schemes/core/plain_hash.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kVersion = 1;
constexpr std::string_view kContext = "keygrove manifest 1";
constexpr size_t kReadableIdSize = 40;

absl::Status CheckVersion(TextFields& fields) {
  uint64_t version = 0;
  if (absl::SimpleAtoi(fields["version"], &version) && version > kVersion) {
    return absl::DataLossError("it is from a newer release, or was changed");
  }
  return absl::OkStatus();
}

// Of the whole lines within the first `most` bytes.
absl::StatusOr<ManifestSeal> Summarize(const fs::path& folder, uint64_t most) {
  PlainHash hash(HashFunction::kSha256, 32);
  hash.Start();
  ManifestSeal seal;
  bool is_past = false;
  KG_RETURN_IF_ERROR(ForEachLine(folder / kManifestFile, [&](std::string_view line) {
                       is_past = is_past || seal.bytes + line.size() >= most;
                       if (is_past) return absl::OkStatus();
                       hash.Add(AsBytes(line));
                       hash.Add(AsBytes("\n"));
                       seal.bytes += line.size() + 1;
                       return absl::OkStatus();
                     }).status());
  Node digest;
  hash.Finish(digest);
  seal.sha256 = ToHex(ValueOf(digest, 32));
  return seal;
}

std::string Statement(const ManifestSeal& seal) {
  return absl::StrCat(seal.bytes, " ", seal.sha256);
}

std::string SealText(const ManifestSeal& seal, ByteView signature) {
  return ToJson({{"version", kVersion},
                 {"bytes", seal.bytes},
                 {"sha256", seal.sha256},
                 {"issuer", seal.issuer.has_value() ? ToHex(seal.issuer->der()) : ""},
                 {"signature", ToHex(signature)}}) +
         "\n";
}

absl::StatusOr<ManifestSeal> ParseSeal(std::string_view text) {
  TextFields fields = ParseJsonObject(text).value_or(TextFields());
  KG_RETURN_IF_ERROR(CheckVersion(fields));
  ManifestSeal seal = {0, fields["sha256"], std::nullopt};
  if (auto issuer = PublicHalf::Parse(AsBytes(fields["issuer"]), KeyUse::kIssuer); issuer.ok()) {
    seal.issuer = *std::move(issuer);
  }
  std::string signature;
  if (!absl::SimpleAtoi(fields["bytes"], &seal.bytes) ||
      !absl::HexStringToBytes(fields["signature"], &signature) ||
      SealText(seal, AsBytes(signature)) != text) {
    return absl::DataLossError("it was changed");
  }
  const bool is_valid =
      seal.issuer.has_value()
          ? seal.issuer->Verifies(kContext, AsBytes(Statement(seal)), AsBytes(signature))
          : signature.empty();
  if (!is_valid) return absl::DataLossError("its signature is invalid");
  return seal;
}

}  // namespace

Digest128 ShortDigest(std::string_view text) {
  const Node digest = PlainHash(HashFunction::kSha256, 16).Of({AsBytes(text)});
  return {ReadBigEndian(ValueOf(digest, 8)), ReadBigEndian(ValueOf(digest, 16).last(8))};
}

// The digest tells apart ids that differ only in case or punctuation, and spreads them over
// folders.
fs::path ManifestEntry::KeyFile() const {
  std::string readable = device_id.substr(0, kReadableIdSize);
  std::ranges::replace_if(
      readable, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '_');
  if (readable.starts_with('-')) readable[0] = '_';
  const std::string digest = Sha256Hex(AsBytes(device_id));
  return fs::path(kKeysFolder) / digest.substr(0, 2) /
         absl::StrCat(readable, "-", digest.substr(0, 24),
                      generation > 0 ? absl::StrCat(".r", generation) : "", ".key",
                      recipient.empty() ? "" : kSealedSuffix);
}

std::string ManifestEntry::ToLine() const {
  Record record = {{"device_id", device_id},   {"params", params},
                   {"public_key", public_key}, {"key_file", KeyFile().string()},
                   {"key_sha256", key_sha256}, {"format", format},
                   {"recipient", recipient},   {"generation", uint64_t{generation}}};
  if (generation > 0) record.emplace_back("supersedes", supersedes);
  record.emplace_back("version", kVersion);
  return ToJson(record) + "\n";
}

absl::StatusOr<ManifestEntry> ManifestEntry::Parse(std::string_view line) {
  TextFields f = ParseJsonObject(line).value_or(TextFields());
  KG_RETURN_IF_ERROR(CheckVersion(f));
  ManifestEntry entry = {f["device_id"], f["params"], f["public_key"], f["key_sha256"], f["format"],
                         f["recipient"], 0,           f["supersedes"]};
  if (absl::SimpleAtoi(f["generation"], &entry.generation) &&
      entry.ToLine() == absl::StrCat(line, "\n")) {
    return entry;
  }
  return absl::DataLossError("it was changed");
}

absl::StatusOr<std::optional<ManifestSeal>> ManifestSeal::Read(const fs::path& folder) {
  const fs::path path = folder / kManifestSealFile;
  if (!PathExists(path)) return std::nullopt;
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ReadFile(path, 1 << 20));
  absl::StatusOr<ManifestSeal> seal = ParseSeal(AsText(text.Reveal()));
  if (!seal.ok()) return AboutFile(path, seal.status());
  return *std::move(seal);
}

absl::Status ManifestSeal::Write(const fs::path& folder, const std::optional<KeyPair>& issuer) {
  KG_ASSIGN_OR_RETURN(ManifestSeal seal, Summarize(folder, UINT64_MAX));
  Bytes signature;
  if (issuer.has_value()) {
    seal.issuer = issuer->public_half();
    KG_ASSIGN_OR_RETURN(signature, issuer->Sign(kContext, AsBytes(Statement(seal))));
  }
  // Under a fixed hidden name, so that the next run removes what a crash leaves.
  constexpr char kHiddenName[] = ".manifest.sig.next";
  KG_ASSIGN_OR_RETURN(const Folder opened, Folder::Open(folder));
  opened.Remove(kHiddenName);
  KG_ASSIGN_OR_RETURN(StagedFile file,
                      StagedFile::Create(opened, kManifestSealFile, 0644, kHiddenName));
  KG_RETURN_IF_ERROR(file.Write(AsBytes(SealText(seal, signature))));
  KG_RETURN_IF_ERROR(file.Sync());
  KG_RETURN_IF_ERROR(file.PublishOver());
  return opened.Sync();
}

absl::Status ManifestSeal::Check(const fs::path& folder) const {
  KG_ASSIGN_OR_RETURN(const ManifestSeal found, Summarize(folder, bytes));
  if (found.bytes == bytes && found.sha256 == sha256) return absl::OkStatus();
  return AboutFile(
      folder / kManifestFile,
      absl::DataLossError("it was changed or cut short since manifest.sig was written"));
}

}  // namespace keygrove
