#include "schemes/core/set_family.h"

#include <algorithm>

#include "absl/strings/numbers.h"

namespace keygrove {

std::optional<int> TakeNumber(std::string_view& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  int number = 0;
  if (digits > 4 || !absl::SimpleAtoi(text.substr(0, digits), &number)) return std::nullopt;
  text.remove_prefix(digits);
  return number;
}

}  // namespace keygrove
