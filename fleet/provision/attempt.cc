#include "fleet/provision/attempt.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/crypto/sha256.h"
#include "base/files/parallel_files.h"
#include "base/files/staged_file.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "client/remote/unpacker.h"
#include "fleet/provision/job.h"

namespace keygrove {

namespace fs = std::filesystem;

ManifestEntry EntryFor(const v1::FleetPart& part, const v1::FleetDevice& device) {
  ManifestEntry entry;
  entry.device_id = device.id();
  entry.params = part.params();
  entry.format = part.format();
  entry.profile = part.profile();
  if (!part.recipients().empty()) {
    entry.recipient = Sha256Hex(AsBytes(part.recipients().at(device.recipient())));
  }
  entry.generation = device.generation();
  entry.supersedes = device.supersedes();
  entry.columns = device.columns();
  return entry;
}

v1::KeySpec SpecFor(const v1::FleetPart& part, v1::KeySpec base) {
  base.set_params(part.params());
  base.set_format(part.format());
  base.set_profile(part.profile());
  if (part.verifies_fully()) base.set_verification(v1::VERIFICATION_FULL);
  base.set_portable(true);
  base.set_count(part.devices_size());
  for (const v1::FleetDevice& device : part.devices()) {
    if (part.recipients_size() <= 1 && base.recipients_size() == part.recipients_size()) break;
    base.add_recipients()->set_public_key(part.recipients().at(device.recipient()));
  }
  return base;
}

// A refusal gives its cause only in words, so this asks what the server would allow.
absl::Status ExplainRefusal(Client& client, v1::KeySpec spec, const absl::Status& refusal) {
  if (!absl::IsPermissionDenied(refusal) || spec.count() == 1) return refusal;
  if (spec.recipients_size() > 1) {
    spec.mutable_recipients()->DeleteSubrange(1, spec.recipients_size() - 1);
  }
  if (!absl::IsPermissionDenied(client.Estimate(spec, /*promptly=*/true).status())) return refusal;
  spec.set_count(1);
  const bool allows_one = client.Estimate(spec, /*promptly=*/true).ok();
  return allows_one ? WithCause(refusal, Cause::kPartTooLarge) : refusal;
}

namespace {

DeviceKey DeviceKeyOf(const v1::FleetPart& part, KeyFiles files) {
  ManifestEntry entry = EntryFor(part, part.devices().at(static_cast<int>(files.number)));
  SecretBytes& file = files.private_files.front().content;
  entry.public_key = ToHex(files.public_key);
  entry.key_sha256 = Sha256Hex(file.Reveal());
  return {entry.ToLine(), entry.KeyFile().filename(), std::move(file)};
}

}  // namespace

absl::Status MakeDeviceKeys(
    Client& client, const v1::FleetPart& part, const v1::KeySpec& base,
    const std::function<absl::Status(const v1::Progress&, absl::Span<const DeviceKey>)>& take) {
  v1::KeySpec spec = SpecFor(part, base);
  KG_ASSIGN_OR_RETURN(KeyPair own, KeyPair::Generate(KeyUse::kRecipient));
  KG_ASSIGN_OR_RETURN(const Unpacker unpacker, Unpacker::Create(spec, std::move(own)));
  const absl::Status status = client.Generate(
      spec,
      [&](const v1::Progress& progress, const KeyMessages& keys) -> absl::Status {
        if (!keys.empty() && keys.rbegin()->index() >= spec.count()) {
          return absl::InternalError("the server sent too many keys");
        }
        KG_ASSIGN_OR_RETURN(std::vector<KeyFiles> files, unpacker.UnpackAll(keys));
        KG_ASSIGN_OR_RETURN(const std::vector<DeviceKey> made,
                            ParallelMap<DeviceKey>(Stage::kEnter, files.size(), [&](size_t i) {
                              return DeviceKeyOf(part, std::move(files[i]));
                            }));
        return take(progress, made);
      },
      /*share_encapsulation=*/true);
  return ExplainRefusal(client, SpecFor(part, base), status);
}

// Makes no missing parent: a job that has been closed must stay closed.
absl::StatusOr<std::unique_ptr<Attempt>> Attempt::Begin(const fs::path& job) {
  KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
  const fs::path path = job / absl::StrCat("attempt-", ToHex(random.Reveal()));
  if (MakeFolder(path, 0700) != 0) return FileError("create the folder", path);
  KG_ASSIGN_OR_RETURN(Folder folder, Folder::Open(path));
  return std::unique_ptr<Attempt>(new Attempt(std::move(folder)));
}

Attempt::~Attempt() {
  std::error_code ignored;  // The next run removes what is left.
  fs::remove_all(folder_.path(), ignored);
}

absl::Status Attempt::Add(absl::Span<const DeviceKey> keys) {
  std::vector<NewFile> files;
  std::string entries;
  for (const DeviceKey& key : keys) {
    files.push_back({key.file_name, key.file.Reveal()});
    entries += key.line;
  }
  if (!files.empty()) KG_RETURN_IF_ERROR(WriteNewFileSets(folder_, files, 1));
  entries_ += entries;
  return absl::OkStatus();
}

// A committed folder is never empty, and no file system renames a folder over such a one.
absl::StatusOr<fs::path> Attempt::Commit(uint64_t number, const std::optional<KeyPair>& signer,
                                         Voucher voucher) {
  std::vector<NewFile> files = {{kEntriesFile, AsBytes(entries_)}};
  std::string signature;
  if (signer.has_value()) {
    voucher.sha256 = Sha256Hex(AsBytes(entries_));
    KG_ASSIGN_OR_RETURN(signature, voucher.Sign(*signer));
    files.push_back({absl::StrCat(kEntriesFile, kVoucherSuffix), AsBytes(signature)});
  }
  KG_RETURN_IF_ERROR(WriteNewFiles(folder_, files));
  const fs::path job = folder_.path().parent_path();
  fs::path target = CommittedPath(job, number);
  if (rename(folder_.path().c_str(), target.c_str()) != 0) {
    if (errno == ENOTEMPTY) errno = EEXIST;
    return FileError("create", target);
  }
  KG_ASSIGN_OR_RETURN(const Folder parent, Folder::Open(job));
  KG_RETURN_IF_ERROR(parent.Sync());
  return target;
}

}  // namespace keygrove
