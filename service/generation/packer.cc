#include "service/generation/packer.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "engine/plans/key_plan.h"
#include "keys/formats/profile.h"
#include "keys/sealing/sealed_file.h"
#include "signing/key_recipe.h"

namespace keygrove {
namespace {

// An ML-KEM-1024 envelope, and an ML-DSA-87 trailer with its path, both rounded up.
constexpr uint64_t kEnvelopeOverhead = 2000;
constexpr uint64_t kTrailerSize = 5600;
constexpr uint64_t kHolderSize = 70;

}  // namespace

Packer::Packer(const KeyFormat& format, std::vector<std::string> suffixes, bool in_sectors,
               std::vector<Addressee> addressees, int threads)
    : format_(&format),
      suffixes_(std::move(suffixes)),
      in_sectors_(in_sectors),
      addressees_(std::move(addressees)),
      threads_(threads) {}

void Packer::ShareEncapsulation() {
  shares_encapsulation_ = addressees_.size() == 1 && addressees_.front().omit_trailer;
}

void Packer::NameRequest(std::string caller, const v1::KeySpec& spec, const Order& order) {
  caller_ = std::move(caller);
  portable_ = spec.portable();
  caller_has_seeds_ = order.seeds.has_value();
}

std::vector<std::string> Packer::HoldersWith(const std::string& recipient) const {
  return HoldersOf(in_sectors_ ? Recipients() : std::vector{recipient}, caller_has_seeds_);
}

absl::StatusOr<std::optional<BatchKey>> Packer::DrawBatchKey() const {
  if (!shares_encapsulation_) return std::nullopt;
  return BatchKey::Draw(addressees_.front().sealer);
}

absl::StatusOr<std::vector<v1::Key>> Packer::Pack(
    std::vector<std::shared_ptr<const GeneratedKey>> keys, uint64_t offset,
    const std::optional<KeyPair>& issuer) const {
  KG_ASSIGN_OR_RETURN(const auto packing, BeginPacking(std::move(keys), offset, issuer));
  return packing->Finish();
}

absl::StatusOr<std::unique_ptr<Packer::Packing>> Packer::BeginPacking(
    std::vector<std::shared_ptr<const GeneratedKey>> keys, uint64_t offset,
    const std::optional<KeyPair>& issuer) const {
  auto packing = std::make_unique<Packing>();
  if (!keys.empty()) {
    KG_ASSIGN_OR_RETURN(packing->batch_key_, DrawBatchKey());
  }
  packing->packer_ = this;
  packing->issuer_ = issuer;
  packing->messages_.resize(keys.size());
  packing->keys_ = std::move(keys);
  const auto pack = [this, &work = *packing, offset](size_t i) -> absl::Status {
    // This thread frees it.
    const std::shared_ptr<const GeneratedKey> key = std::move(work.keys_[i]);
    KG_ASSIGN_OR_RETURN(work.messages_[i], PackOne(*key, offset + key->index, work.batch_key_));
    return absl::OkStatus();
  };
  packing->loop_.emplace(Stage::kSeal, packing->size(), pack, threads_);
  return packing;
}

absl::StatusOr<std::vector<v1::Key>> Packer::Packing::Finish() {
  KG_RETURN_IF_ERROR(loop_->Finish());
  KG_RETURN_IF_ERROR(packer_->AddTrailers(absl::MakeSpan(messages_), issuer_));
  return std::move(messages_);
}

bool Packer::GainsFromOverlap() const {
  return !shares_encapsulation_ && (threads_ == 0 || threads_ >= ParallelThreads());
}

const Packer::Addressee& Packer::AddresseeOf(uint64_t index, size_t file) const {
  return addressees_.at((in_sectors_ ? file : index) % addressees_.size());
}

absl::StatusOr<v1::Key> Packer::PackOne(const GeneratedKey& key, uint64_t index,
                                        const std::optional<BatchKey>& batch_key) const {
  const Bytes public_key = PublicKeyOf(key.key());
  v1::Key message;
  message.set_index(index);
  message.set_params(key.key().params.name);
  message.set_public_key(AsText(public_key));
  message.set_backend(key.backend);
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(key.key().profile));
  message.set_bare(profile.bare);
  const std::vector<SecretBytes> files = EncodePrivateFiles(*format_, key);
  for (size_t i = 0; i < files.size(); ++i) {
    v1::Envelope& envelope = *message.add_envelopes();
    envelope.set_suffix(suffixes_[i]);
    if (batch_key.has_value()) {
      KG_ASSIGN_OR_RETURN(const Bytes encrypted,
                          batch_key->Encrypt({index, public_key, suffixes_[i]}, files[i].Reveal()));
      envelope.set_protection(v1::Envelope::PROTECTION_BATCH);
      envelope.set_content(AsText(encrypted));
      envelope.set_batch_key(AsText(batch_key->sealed()));
      continue;
    }
    KG_ASSIGN_OR_RETURN(const Bytes sealed, AddresseeOf(index, i).sealer.Seal(files[i].Reveal()));
    envelope.set_protection(v1::Envelope::PROTECTION_CMS);
    envelope.set_content(AsText(sealed));
  }
  return message;
}

absl::Status Packer::AddTrailers(absl::Span<v1::Key> messages,
                                 const std::optional<KeyPair>& issuer) const {
  std::vector<EnvelopeAndOrigin> files;
  std::vector<v1::Envelope*> envelopes;
  for (v1::Key& message : messages) {
    for (int i = 0; i < message.envelopes_size(); ++i) {
      const Addressee& to = AddresseeOf(message.index(), i);
      if (to.omit_trailer) continue;
      const std::string& recipient = to.sealer.recipient().fingerprint();
      const v1::Envelope& envelope = *envelopes.emplace_back(message.mutable_envelopes(i));
      files.push_back({AsBytes(envelope.content()),
                       {recipient, ToBytes(AsBytes(message.public_key())), envelope.suffix(),
                        caller_, HoldersWith(recipient), portable_}});
    }
  }
  KG_ASSIGN_OR_RETURN(const std::vector<Bytes> trailers, MakeTrailers(files, issuer, threads_));
  for (size_t i = 0; i < trailers.size(); ++i) envelopes[i]->set_trailer(AsText(trailers[i]));
  return absl::OkStatus();
}

std::vector<std::string> Packer::Recipients() const {
  std::vector<std::string> fingerprints(addressees_.size());
  std::ranges::transform(addressees_, fingerprints.begin(),
                         [](const Addressee& to) { return to.sealer.recipient().fingerprint(); });
  return fingerprints;
}

uint64_t Packer::OpenBytes(const Order& order) const {
  uint64_t bytes = 0;
  for (const SecretBytes& file : EncodePrivateFiles(*format_, BlankKey(order)))
    bytes += file.size();
  return bytes * order.sectors;
}

uint64_t Packer::SealedBytes(const Order& order) const {
  const bool has_trailers = !std::ranges::all_of(addressees_, &Addressee::omit_trailer);
  const uint64_t trailer = kTrailerSize + kHolderSize * (in_sectors_ ? addressees_.size() : 1);
  return OpenBytes(order) + suffixes_.size() * (kEnvelopeOverhead + (has_trailers ? trailer : 0));
}

absl::Duration Packer::TimeToPack(const Order& order) const {
  constexpr uint64_t kTrials = 3;
  if (order.count < 10 * kTrials || addressees_.empty()) return absl::ZeroDuration();
  const GeneratedKey blank = BlankKey(order);
  const std::optional<BatchKey> batch_key = DrawBatchKey().value_or(std::nullopt);
  absl::Duration best = absl::InfiniteDuration();
  for (uint64_t trial = 0; trial < kTrials; ++trial) {
    const absl::Time start = absl::Now();
    PackOne(blank, 0, batch_key).IgnoreError();
    best = std::min(best, absl::Now() - start);
  }
  return best * static_cast<double>(order.count * order.sectors);
}

}  // namespace keygrove
