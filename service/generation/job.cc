#include "service/generation/job.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <climits>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "service/limits.h"
#include "signing/key_recipe.h"

namespace keygrove {
namespace {

int Saturated(uint32_t value) { return static_cast<int>(std::min<uint32_t>(value, INT_MAX)); }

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
  order.count = std::max<uint64_t>(spec.count(), 1);
  if (spec.has_bds_k()) order.bds_k = Saturated(spec.bds_k());
  if (!spec.backend().empty()) order.backend = spec.backend();
  order.threads = Saturated(spec.threads());
  return order;
}

std::optional<Verification> VerificationOf(const v1::KeySpec& spec) {
  if (spec.verification() == v1::VERIFICATION_UNSPECIFIED) return std::nullopt;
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
    KG_ASSIGN_OR_RETURN(Sealer sealer, SealerFor(recipient));
    addressees.push_back({std::move(sealer), recipient.omit_trailer()});
  }
  return addressees;
}

}  // namespace

absl::Status CheckAllKnown(const google::protobuf::Message& message) {
  const google::protobuf::UnknownFieldSet& unknown =
      message.GetReflection()->GetUnknownFields(message);
  if (unknown.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("this server does not know field ",
                                                 unknown.field(0).number(), " of ",
                                                 message.GetTypeName(), "; upgrade it"));
}

absl::StatusOr<Sealer> SealerFor(const v1::Recipient& recipient) {
  KG_RETURN_IF_ERROR(CheckAllKnown(recipient));
  KG_ASSIGN_OR_RETURN(PublicHalf key,
                      PublicHalf::Parse(AsBytes(recipient.public_key()), KeyUse::kRecipient));
  return Sealer::For(std::move(key));
}

absl::StatusOr<Job> Job::Take(const v1::KeySpec& spec) {
  KG_ASSIGN_OR_RETURN(Order order, TakeOrder(spec));
  const KeyChoices choices = {spec.params(), spec.profile(), spec.format(), spec.sectors(),
                              VerificationOf(spec)};
  KG_ASSIGN_OR_RETURN(KeyRecipe recipe, KeyRecipe::For(choices, std::move(order)));
  KG_ASSIGN_OR_RETURN(std::vector<Packer::Addressee> addressees, AddresseesOf(spec));
  Packer packer(*recipe.format, std::move(recipe.suffixes), spec.sectors() > 0,
                std::move(addressees), recipe.order.threads);
  return Job{std::move(recipe.order), std::move(packer), recipe.caveat};
}

}  // namespace keygrove
