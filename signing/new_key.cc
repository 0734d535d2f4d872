#include "signing/new_key.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {

namespace {

std::string NameOfFile(const std::string& given, const std::vector<std::string>& suffixes,
                       size_t file) {
  // ".sector-0.key" has the extension ".key".
  const std::string extension = suffixes.front().substr(suffixes.front().rfind('.'));
  if (suffixes[file] == extension) return given;
  return absl::StrCat(absl::StripSuffix(given, extension), suffixes[file]);
}

}  // namespace

absl::StatusOr<NewKey> NewKey::Prepare(const KeyRecipe& recipe, Destination destination) {
  std::vector<std::optional<Sealer>> recipients = std::move(destination.recipients);
  if (recipients.size() > 1 && recipients.size() != recipe.order.sectors) {
    return absl::InvalidArgumentError(
        absl::StrCat("give one recipient, or one for each sector, not ", recipients.size()));
  }
  if (recipients.empty()) recipients.emplace_back();
  if (destination.issuer.has_value() &&
      std::ranges::none_of(recipients, [](const auto& each) { return each.has_value(); })) {
    return absl::InvalidArgumentError("an issuer signs only sealed files, so name a recipient");
  }
  const std::string name = destination.path.filename();
  if (name.empty())
    return AboutFile(destination.path, absl::InvalidArgumentError("it is a folder"));
  KG_ASSIGN_OR_RETURN(Folder folder, Folder::Open(destination.path.parent_path()));
  NewKey self(*recipe.format, std::move(destination), std::move(folder));
  for (size_t i = 0; i < recipe.suffixes.size(); ++i) {
    KG_RETURN_IF_ERROR(self.AddFile(NameOfFile(name, recipe.suffixes, i), recipe.suffixes[i],
                                    recipients[i % recipients.size()]));
  }
  KG_RETURN_IF_ERROR(CheckCanWriteIn(self.folder_, self.files_.back().name));

  const Protection& protection = self.destination_.protection;
  if (self.KeepsOwnFile()) {
    KG_RETURN_IF_ERROR(PrepareToFinish(recipe.order.params, protection));
    KG_ASSIGN_OR_RETURN(self.owner_, OwnerOfNewKeys(recipe.order.params, protection, self.folder_));
  } else if (protection.passphrase != nullptr || protection.state_folder.has_value()) {
    return absl::InvalidArgumentError(
        "only a key in Keygrove's format that stays open can have a passphrase or a mark; a sealed "
        "key gets them when it is opened");
  }
  return self;
}

absl::Status NewKey::AddFile(std::string name, const std::string& suffix,
                             const std::optional<Sealer>& sealer) {
  if (sealer.has_value()) name += kSealedSuffix;
  const std::filesystem::path path = folder_.path() / name;
  KG_ASSIGN_OR_RETURN(const bool exists, StateFile::IsThere(path));
  if (exists) {
    return absl::AlreadyExistsError(
        absl::StrCat(Shown(path), " exists, and a key is never overwritten"));
  }
  files_.push_back({std::move(name), suffix, sealer});
  return absl::OkStatus();
}

bool NewKey::KeepsOwnFile() const {
  return format_ == *FindFormat(kOwnFormat) &&
         std::ranges::any_of(files_, [](const File& file) { return !file.sealer.has_value(); });
}

absl::Status NewKey::Store(const GeneratedKey& key) const {
  std::vector<SecretBytes> contents = EncodePrivateFiles(*format_, key);
  std::vector<NewFile> written;
  for (size_t i = 0; i < files_.size(); ++i) {
    const File& file = files_[i];
    SecretBytes& content = contents.at(i);
    const bool is_sealed = file.sealer.has_value();
    KG_ASSIGN_OR_RETURN(content, is_sealed ? Seal(file, content.Reveal(), PublicKeyOf(key.key()))
                                           : Finish(std::move(content)));
    written.push_back(NewKeyFile(file.name, content.Reveal(), is_sealed ? Owner() : owner_));
  }
  return WriteNewFiles(folder_, written);
}

absl::StatusOr<SecretBytes> NewKey::Finish(SecretBytes content) const {
  if (!KeepsOwnFile()) return content;
  KG_ASSIGN_OR_RETURN(StoredKey stored, DecodeKeyFile(content.Reveal()));
  return FinishKey(std::move(content), std::move(stored), destination_.protection);
}

absl::StatusOr<SecretBytes> NewKey::Seal(const File& file, ByteView content,
                                         Bytes public_key) const {
  std::vector<std::string> recipients;
  for (const File& each : files_) {
    if (each.sealer.has_value()) recipients.push_back(each.sealer->recipient().fingerprint());
  }
  const Origin origin = {file.sealer->recipient().fingerprint(),
                         std::move(public_key),
                         file.suffix,
                         /*caller=*/"",
                         HoldersOf(recipients, recipients.size() < files_.size()),
                         destination_.protection.portable};
  KG_ASSIGN_OR_RETURN(const Bytes envelope, file.sealer->Seal(content));
  KG_ASSIGN_OR_RETURN(const Bytes trailer, MakeTrailer(origin, envelope, destination_.issuer));
  return JoinSecret({envelope, trailer});
}

}  // namespace keygrove
