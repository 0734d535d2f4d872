#include "signing/key_recipe.h"

#include <algorithm>
#include <iterator>

#include "base/status_macros.h"
#include "keys/formats/profile.h"
#include "schemes/params.h"

namespace keygrove {

absl::StatusOr<KeyRecipe> KeyRecipe::For(const KeyChoices& choices, Order order) {
  KG_ASSIGN_OR_RETURN(order.params, FindParameterSet(choices.params));
  if (choices.sectors > 0) KG_RETURN_IF_ERROR(StateOf(order.params).CheckHasSectors(order.params));
  order.sectors = std::max<uint32_t>(choices.sectors, 1);
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(choices.profile));
  KG_RETURN_IF_ERROR(profile.check(order.params));
  order.profile = profile.name;
  KG_RETURN_IF_ERROR(Validate(order));

  KG_ASSIGN_OR_RETURN(const KeyFormat* format, FindFormat(choices.format));
  order.in_own_format = format == *FindFormat(kOwnFormat);
  order.verification = choices.verification.value_or(DefaultVerification(order));
  if (!order.in_own_format && (choices.sectors > 0 || order.bds_k.has_value())) {
    return absl::InvalidArgumentError(
        "only the keygrove format can hold sectors or a chosen BDS K: another tool would use the "
        "whole key, with its own K");
  }
  KG_ASSIGN_OR_RETURN(FormatPlan plan, format->Plan(order.params));
  order.params = WithDerivation(std::move(order.params), plan.derivation);
  order.top_tree_only = plan.top_tree_only;
  order.extra_nodes = std::move(plan.extra_nodes);
  return KeyRecipe{std::move(order), format, SuffixesOf(plan, choices.sectors), plan.caveat};
}

std::vector<SecretBytes> EncodePrivateFiles(const KeyFormat& format, const GeneratedKey& key) {
  std::vector<SecretBytes> files;
  for (const PrivateKey& sector : key.sectors) {
    std::ranges::move(format.encode(sector, key.extra_nodes), std::back_inserter(files));
  }
  return files;
}

}  // namespace keygrove
