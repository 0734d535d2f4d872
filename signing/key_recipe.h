// What a caller has chosen for a new key, checked, and turned into an order and a list of files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/order.h"
#include "keys/formats/format.h"

namespace keygrove {

struct KeyChoices {
  std::string_view params;
  std::string_view profile;
  std::string_view format;                   // Empty for Keygrove's own.
  uint32_t sectors = 0;                      // Zero for a key that is not in sectors.
  std::optional<Verification> verification;  // By default as DefaultVerification says.
};

struct KeyRecipe {
  // `order` has the fields that `choices` does not decide, such as the count and the threads.
  static absl::StatusOr<KeyRecipe> For(const KeyChoices& choices, Order order);

  Order order;
  const KeyFormat* format = nullptr;
  std::vector<std::string> suffixes;  // One for each private file.
  std::string caveat;                 // As in FormatPlan.
};

// The key's private files, in the order of their suffixes.
std::vector<SecretBytes> EncodePrivateFiles(const KeyFormat& format, const GeneratedKey& key);

}  // namespace keygrove
