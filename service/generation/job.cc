#include "service/generation/job.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <climits>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "keys/formats/profile.h"
#include "service/limits.h"

namespace keygrove {
namespace {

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
  if (spec.sectors() > 0) KG_RETURN_IF_ERROR(StateOf(order.params).CheckHasSectors(order.params));
  order.sectors = std::max<uint32_t>(spec.sectors(), 1);
  if (spec.has_bds_k()) order.bds_k = Saturated(spec.bds_k());
  if (!spec.backend().empty()) order.backend = spec.backend();
  order.threads = Saturated(spec.threads());
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(spec.profile()));
  KG_RETURN_IF_ERROR(profile.check(order.params));
  order.profile = profile.name;
  KG_RETURN_IF_ERROR(Validate(order));
  return order;
}

Verification VerificationOf(const v1::KeySpec& spec, const Order& order) {
  if (spec.verification() == v1::VERIFICATION_UNSPECIFIED) return DefaultVerification(order);
  return spec.verification() == v1::VERIFICATION_SAMPLE ? Verification::kSample
                                                        : Verification::kFull;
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

}  // namespace

absl::StatusOr<Job> Job::Take(const v1::KeySpec& spec) {
  KG_ASSIGN_OR_RETURN(Order order, TakeOrder(spec));
  KG_ASSIGN_OR_RETURN(const KeyFormat* format, FindFormat(spec.format()));
  order.in_own_format = format == *FindFormat(kOwnFormat);
  order.verification = VerificationOf(spec, order);
  if (!order.in_own_format && (spec.sectors() > 0 || spec.has_bds_k())) {
    return absl::InvalidArgumentError(
        "only the keygrove format can hold sectors or a chosen BDS K: another tool would use the "
        "whole key, with its own K");
  }
  KG_ASSIGN_OR_RETURN(FormatPlan plan, format->Plan(order.params));
  order.params = WithDerivation(std::move(order.params), plan.derivation);
  order.top_tree_only = plan.top_tree_only;
  order.extra_nodes = std::move(plan.extra_nodes);
  KG_ASSIGN_OR_RETURN(std::vector<Packer::Addressee> addressees, AddresseesOf(spec));
  Packer packer(*format, SuffixesOf(plan, spec.sectors()), spec.sectors() > 0,
                std::move(addressees), order.threads);
  return Job{std::move(order), std::move(packer), plan.caveat};
}

}  // namespace keygrove
