#include "client/remote/unpacker.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "keys/formats/format.h"
#include "keys/formats/profile.h"
#include "keys/private/key_file.h"
#include "keys/sealing/seal.h"
#include "keys/sealing/sealed_file.h"
#include "schemes/lms/wire.h"

namespace keygrove {
namespace {

absl::Status Wrong(const v1::Key& key, std::string_view what) {
  return absl::InternalError(absl::StrCat("the server's key ", key.index(), " is refused: ", what));
}

}  // namespace

bool NeedsOwnKey(const v1::KeySpec& spec) {
  return spec.recipients().empty() || std::ranges::any_of(spec.recipients(), [](const auto& each) {
           return each.public_key().empty();
         });
}

absl::Status CheckCanBeBound(const v1::KeySpec& spec) {
  KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(spec.params()));
  KG_RETURN_IF_ERROR(CheckCanHaveMark(params));
  KG_ASSIGN_OR_RETURN(const KeyFormat* format, FindFormat(spec.format()));
  if (format == *FindFormat(kOwnFormat) && NeedsOwnKey(spec)) return absl::OkStatus();
  return WithCause(
      absl::InvalidArgumentError(
          "only keys in the keygrove format that are opened here can be bound to a mark"),
      Cause::kCannotBeBound);
}

absl::StatusOr<Unpacker> Unpacker::Create(v1::KeySpec& spec, std::optional<KeyPair> own,
                                          const Passphrase* passphrase) {
  Unpacker self;
  KG_ASSIGN_OR_RETURN(self.params_, FindParameterSet(spec.params()));
  KG_ASSIGN_OR_RETURN(const KeyFormat* format, FindFormat(spec.format()));
  KG_ASSIGN_OR_RETURN(const FormatPlan plan, format->Plan(self.params_));
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(spec.profile()));
  self.suffixes_ = SuffixesOf(plan, spec.sectors());
  self.in_sectors_ = spec.sectors() > 0;
  self.own_format_ = format == *FindFormat(kOwnFormat);
  self.bare_ = profile.bare;
  self.own_ = std::move(own);
  self.protection_.passphrase = passphrase;
  self.protection_.portable = spec.portable();
  self.is_seeded_ = spec.has_seeds();
  if (spec.recipients().empty()) spec.add_recipients();
  for (v1::Recipient& recipient : *spec.mutable_recipients()) {
    self.is_own_.push_back(recipient.public_key().empty());
    if (!self.is_own_.back()) continue;
    if (!self.own_.has_value()) return absl::InvalidArgumentError("the keys have no recipient");
    recipient.set_public_key(AsText(self.own_->public_half().der()));
    recipient.set_omit_trailer(true);
  }
  // Only a trailer needs it, and a server of an earlier release would refuse it.
  if (std::ranges::count(self.is_own_, false) == 0) spec.clear_portable();
  return self;
}

absl::Status Unpacker::BindTo(const std::filesystem::path& state_folder) {
  protection_.state_folder = state_folder;
  return PrepareToFinish(params_, protection_);
}

absl::Status Unpacker::GuardIn(const Folder& folder) {
  if (std::ranges::count(is_own_, true) == 0 || !CountsSignatures(params_)) return absl::OkStatus();
  departs_ = is_seeded_ && (protection_.portable || !own_format_);
  if (!own_format_) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(owner_, OwnerOfNewKeys(params_, protection_, folder));
  if (departs_) owner_ = {Owner::Kind::kMoved};
  return absl::OkStatus();
}

absl::Status Unpacker::RecordDeparture(const v1::Key& key, const KeyFiles& files) const {
  if (!own_format_) {
    const std::optional<Departure> whole = Departure::OfForeignKey(AsBytes(key.public_key()));
    return whole.has_value() ? whole->Record() : absl::OkStatus();
  }
  for (const KeyFiles::Private& file : files.private_files) {
    if (file.owner != owner_) continue;  // It stays sealed.
    KG_ASSIGN_OR_RETURN(const StoredKey stored, DecodeKeyFile(file.content.Reveal()));
    KG_RETURN_IF_ERROR(Departure(stored.key.public_key, stored.key.range).Record());
  }
  return absl::OkStatus();
}

absl::Status Unpacker::OpenBatchKeys(const v1::Key& key, BatchKeys& opened) const {
  for (const v1::Envelope& envelope : key.envelopes()) {
    if (envelope.protection() != v1::Envelope::PROTECTION_BATCH ||
        opened.contains(envelope.batch_key())) {
      continue;
    }
    // Such an envelope cannot be stored as a .sealed file.
    if (is_own_.size() != 1 || !is_own_.front()) return Wrong(key, "it is not sealed by itself");
    absl::StatusOr<BatchKey> batch_key = BatchKey::Open(*own_, AsBytes(envelope.batch_key()));
    if (!batch_key.ok()) return Wrong(key, batch_key.status().message());
    opened.emplace(envelope.batch_key(), *std::move(batch_key));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<KeyFiles>> Unpacker::UnpackAll(
    const google::protobuf::RepeatedPtrField<v1::Key>& keys) const {
  BatchKeys batch_keys;
  for (const v1::Key& key : keys) KG_RETURN_IF_ERROR(OpenBatchKeys(key, batch_keys));
  if (protection_.passphrase != nullptr) {
    KG_RETURN_IF_ERROR(protection_.passphrase->PrepareToLock());
  }
  return ParallelMap<KeyFiles>(Stage::kOpen, keys.size(), [&](size_t i) {
    return Unpack(keys[static_cast<int>(i)], batch_keys);
  });
}

absl::StatusOr<KeyFiles> Unpacker::Unpack(const v1::Key& key, const BatchKeys& batch_keys) const {
  const ByteView public_key = AsBytes(key.public_key());
  const bool fits = WireFor(params_.top()).ParsePublicKeyOf(params_, public_key).has_value();
  if (!fits || key.params() != params_.name) return Wrong(key, "it has other parameters");
  if (!std::ranges::equal(key.envelopes(), suffixes_, {}, &v1::Envelope::suffix)) {
    return Wrong(key, "it does not have the files that were asked for");
  }
  KeyFiles files = {key.index(), {}, ToBytes(bare_ ? WithoutHssCount(public_key) : public_key)};
  for (size_t i = 0; i < suffixes_.size(); ++i) {
    const v1::Envelope& envelope = key.envelopes(static_cast<int>(i));
    if (envelope.protection() != v1::Envelope::PROTECTION_CMS &&
        envelope.protection() != v1::Envelope::PROTECTION_BATCH) {
      return Wrong(key, "its envelope is of an unknown kind; upgrade this client");
    }
    if (is_own_[(in_sectors_ ? i : key.index()) % is_own_.size()]) {
      KG_ASSIGN_OR_RETURN(SecretBytes content, Open(key, envelope, batch_keys));
      files.private_files.push_back({suffixes_[i], std::move(content), owner_});
    } else {
      files.private_files.push_back(
          {absl::StrCat(suffixes_[i], kSealedSuffix),
           JoinSecret({AsBytes(envelope.content()), AsBytes(envelope.trailer())})});
    }
  }
  if (departs_) KG_RETURN_IF_ERROR(RecordDeparture(key, files));
  return files;
}

absl::StatusOr<SecretBytes> Unpacker::Open(const v1::Key& key, const v1::Envelope& envelope,
                                           const BatchKeys& batch_keys) const {
  const ByteView sealed = AsBytes(envelope.content());
  absl::StatusOr<SecretBytes> content =
      envelope.protection() == v1::Envelope::PROTECTION_CMS
          ? Unseal(*own_, sealed)
          : batch_keys.at(envelope.batch_key())
                .Decrypt({key.index(), AsBytes(key.public_key()), envelope.suffix()}, sealed);
  if (!content.ok()) return Wrong(key, content.status().message());
  if (!own_format_) return content;
  absl::StatusOr<StoredKey> stored = DecodeKeyFile(content->Reveal());
  if (!stored.ok()) return Wrong(key, stored.status().message());
  if (stored->key.params != params_ || AsText(PublicKeyOf(stored->key)) != key.public_key()) {
    return Wrong(key, "its two halves differ");
  }
  return FinishKey(*std::move(content), *std::move(stored), protection_);
}

}  // namespace keygrove
