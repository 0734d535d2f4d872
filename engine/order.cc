#include "engine/order.h"

#include "absl/strings/str_cat.h"
#include "schemes/scheme.h"

namespace keygrove {

absl::Status Validate(const Order& order) {
  if (order.count == 0 || order.count > kMaxKeysPerOrder) {
    return absl::InvalidArgumentError(
        absl::StrCat("the count is ", order.count, "; ask for 1 to ", kMaxKeysPerOrder, " keys"));
  }
  if (order.threads < 0) return absl::InvalidArgumentError("the thread count is out of range");
  if (order.seeds.has_value()) {
    const SchemeRules& rules = RulesFor(order.params.tree);
    const size_t size = rules.SeedSize(order.params.tree);
    if (order.seeds->size() != size) {
      return absl::InvalidArgumentError(absl::StrCat(order.params.name, " takes ", size,
                                                     " bytes of seeds (", rules.SeedLayout(),
                                                     "), not ", order.seeds->size()));
    }
    if (order.count != 1) {
      return absl::InvalidArgumentError(
          "given seeds make exactly one key: copies of a stateful key lead to forgeries");
    }
  }
  return ValidateBdsK(BdsK(order), order.params.tree.height);
}

}  // namespace keygrove
