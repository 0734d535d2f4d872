#include "service/job.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <climits>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "keys/formats/profile.h"
#include "keys/sealing/sealed_file.h"
#include "service/limits.h"

namespace keygrove {
namespace {

// An ML-KEM-1024 envelope and an ML-DSA-87 trailer, rounded up.
constexpr uint64_t kSealOverhead = 7000;

int Saturated(uint32_t value) { return static_cast<int>(std::min<uint32_t>(value, INT_MAX)); }

// A newer client's field might ask for a protection that this server would silently omit.
template <class Message>
absl::Status CheckAllKnown(const Message& message) {
  if (message.unknown_fields().empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("this server does not know field ",
                                                 message.unknown_fields().field(0).number(), " of ",
                                                 message.GetTypeName(), "; upgrade it"));
}

absl::StatusOr<Order> TakeOrder(const v1::KeySpec& spec) {
  Order order;
  if (spec.has_seeds()) {
    order.seeds.emplace(AsBytes(spec.seeds()));
    Wipe(*const_cast<v1::KeySpec&>(spec).mutable_seeds());
  }
  KG_RETURN_IF_ERROR(CheckAllKnown(spec));
  if (!v1::Verification_IsValid(spec.verification())) {
    return absl::InvalidArgumentError("this server does not know that kind of verification");
  }
  KG_ASSIGN_OR_RETURN(order.params, FindParameterSet(spec.params()));
  order.count = std::max<uint64_t>(spec.count(), 1);
  if (order.params.stateless && spec.sectors() > 0) return NoSectors(order.params);
  order.sectors = std::max<uint32_t>(spec.sectors(), 1);
  if (spec.has_bds_k()) order.bds_k = Saturated(spec.bds_k());
  if (!spec.backend().empty()) order.backend = spec.backend();
  order.threads = Saturated(spec.threads());
  if (spec.verification() == v1::VERIFICATION_FULL) order.verification = Verification::kFull;
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(spec.profile()));
  KG_RETURN_IF_ERROR(profile.check(order.params));
  order.profile = profile.name;
  KG_RETURN_IF_ERROR(Validate(order));
  return order;
}

absl::StatusOr<std::vector<Packer::Addressee>> AddresseesOf(const v1::KeySpec& spec) {
  const uint64_t given = spec.recipients_size();
  if (given > kMaxRecipients) {
    return absl::InvalidArgumentError(
        absl::StrCat("a request can name up to ", kMaxRecipients, " recipients"));
  }
  if (given > 1 && given != (spec.sectors() > 0 ? spec.sectors() : spec.count())) {
    return absl::InvalidArgumentError(absl::StrCat("give one recipient, or one for each ",
                                                   spec.sectors() > 0 ? "sector" : "key", ", not ",
                                                   given));
  }
  std::vector<Packer::Addressee> addressees;
  for (const v1::Recipient& recipient : spec.recipients()) {
    KG_RETURN_IF_ERROR(CheckAllKnown(recipient));
    KG_ASSIGN_OR_RETURN(PublicHalf key,
                        PublicHalf::Parse(AsBytes(recipient.public_key()), KeyUse::kRecipient));
    KG_ASSIGN_OR_RETURN(Sealer sealer, Sealer::For(std::move(key)));
    addressees.push_back({std::move(sealer), recipient.omit_trailer()});
  }
  return addressees;
}

NodeMap BlankNodes(absl::Span<const NodeId> ids) {
  NodeMap nodes;
  for (const NodeId id : ids) nodes.emplace_hint(nodes.end(), id, Node());
  return nodes;
}

// A key's first sector, with zeros for all its values. No later sector is larger but for its
// indexes.
GeneratedKey BlankKey(const Order& order) {
  const ParameterSet& params = order.params;
  const TreeRules& rules = TreeRulesFor(params.top());
  GeneratedKey blank;
  PrivateKey& key = blank.sectors.emplace_back();
  key.params = params;
  key.profile = order.profile;
  key.seeds = SecretBytes(rules.SeedSize(params.top()));
  key.public_key = {params.top(),
                    params.levels.size(),
                    rules.TreeFromSeeds(params.top(), key.seeds).public_seed,
                    {}};
  key.range = SectorRange(params, 0, order.sectors);
  if (params.stateless) {
    key.kept_nodes.resize(KeptIds(params).size());
    return blank;
  }
  for (size_t level = 0; level < params.levels.size(); ++level) {
    const TreeParams& tree = params.levels[level];
    const int k = BdsK(order, level);
    const size_t link_size = level + 1 < params.levels.size() ? tree.leaf.chains : 0;
    key.levels.push_back(
        {{k, BlankNodes(BdsLayout(tree.height, k, 0)), {}}, {}, std::vector<Node>(link_size)});
  }
  std::ranges::transform(order.extra_nodes, std::back_inserter(blank.extra_nodes), BlankNodes);
  return blank;
}

}  // namespace

Packer::Packer(const KeyFormat& format, std::vector<std::string> suffixes, bool in_sectors,
               std::vector<Addressee> addressees)
    : format_(&format),
      suffixes_(std::move(suffixes)),
      in_sectors_(in_sectors),
      addressees_(std::move(addressees)) {}

std::vector<SecretBytes> Packer::Encode(const GeneratedKey& key) const {
  std::vector<SecretBytes> files;
  for (const PrivateKey& sector : key.sectors) {
    std::ranges::move(format_->Encode(sector, key.extra_nodes), std::back_inserter(files));
  }
  return files;
}

absl::StatusOr<v1::Key> Packer::Pack(const GeneratedKey& key, uint64_t index,
                                     const std::optional<KeyPair>& issuer) const {
  const Bytes public_key = PublicKeyOf(key.key());
  v1::Key message;
  message.set_index(index);
  message.set_params(key.key().params.name);
  message.set_public_key(AsText(public_key));
  message.set_backend(key.backend);
  const std::vector<SecretBytes> files = Encode(key);
  for (size_t i = 0; i < files.size(); ++i) {
    const Addressee& to = addressees_.at((in_sectors_ ? i : index) % addressees_.size());
    KG_ASSIGN_OR_RETURN(const Bytes sealed, to.sealer.Seal(files[i].Reveal()));
    v1::Envelope& envelope = *message.add_envelopes();
    envelope.set_protection(v1::Envelope::PROTECTION_CMS);
    envelope.set_content(AsText(sealed));
    envelope.set_suffix(suffixes_[i]);
    if (to.omit_trailer) continue;
    KG_ASSIGN_OR_RETURN(const Bytes trailer,
                        MakeTrailer({to.sealer.recipient().fingerprint(), public_key, suffixes_[i]},
                                    sealed, issuer));
    envelope.set_trailer(AsText(trailer));
  }
  return message;
}

std::vector<std::string> Packer::Recipients() const {
  std::vector<std::string> fingerprints(addressees_.size());
  std::ranges::transform(addressees_, fingerprints.begin(),
                         [](const Addressee& to) { return to.sealer.recipient().fingerprint(); });
  return fingerprints;
}

uint64_t Packer::OpenBytes(const Order& order) const {
  uint64_t bytes = 0;
  for (const SecretBytes& file : Encode(BlankKey(order))) bytes += file.size();
  return bytes * order.sectors;
}

uint64_t Packer::SealedBytes(const Order& order) const {
  return OpenBytes(order) + suffixes_.size() * kSealOverhead;
}

absl::Duration Packer::TimeToPack(const Order& order, const std::optional<KeyPair>& issuer) const {
  constexpr uint64_t kTrials = 3;
  if (order.count < 10 * kTrials || addressees_.empty()) return absl::ZeroDuration();
  const GeneratedKey blank = BlankKey(order);
  absl::Duration best = absl::InfiniteDuration();
  for (uint64_t trial = 0; trial < kTrials; ++trial) {
    const absl::Time start = absl::Now();
    Pack(blank, 0, issuer).IgnoreError();
    best = std::min(best, absl::Now() - start);
  }
  return best * static_cast<double>(order.count * order.sectors);
}

absl::StatusOr<Job> Job::Take(const v1::KeySpec& spec) {
  KG_ASSIGN_OR_RETURN(Order order, TakeOrder(spec));
  KG_ASSIGN_OR_RETURN(const KeyFormat* format, FindFormat(spec.format()));
  if (format != *FindFormat(kOwnFormat) && (spec.sectors() > 0 || spec.has_bds_k())) {
    return absl::InvalidArgumentError(
        "only the keygrove format can hold sectors or a chosen BDS K: another tool would use the "
        "whole key, with its own K");
  }
  KG_ASSIGN_OR_RETURN(FormatPlan plan, format->Plan(order.params));
  for (TreeParams& level : order.params.levels) level.leaf.derivation = plan.derivation;
  order.top_tree_only = plan.top_tree_only;
  order.extra_nodes = std::move(plan.extra_nodes);
  KG_ASSIGN_OR_RETURN(std::vector<Packer::Addressee> addressees, AddresseesOf(spec));
  return Job{
      std::move(order),
      Packer(*format, SuffixesOf(plan, spec.sectors()), spec.sectors() > 0, std::move(addressees)),
      plan.caveat};
}

}  // namespace keygrove
