#include "fleet/list/id_shapes.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace keygrove {
namespace {

// Real lists have a handful. This bounds the memory for those whose ids are random text.
constexpr size_t kMostShapes = 10'000;

bool IsInWord(char c) { return absl::ascii_isalnum(c) || !absl::ascii_isascii(c); }

// The first byte, in UTF-8, of Chinese and Japanese characters.
bool StartsIdeograph(char c) {
  const auto byte = static_cast<uint8_t>(c);
  return byte >= 0xe3 && byte <= 0xe9;
}

}  // namespace

std::string ShapeOf(std::string_view text) {
  std::string shape;
  while (!text.empty()) {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, IsInWord));
    if (word.empty()) {
      shape += text[0];
    } else if (std::ranges::any_of(word, StartsIdeograph)) {
      shape += 'w';
    } else {
      shape += HasDigit(word) ? '9' : 'a';
    }
    text.remove_prefix(std::max<size_t>(word.size(), 1));
  }
  return shape;
}

bool HasDigit(std::string_view text) { return std::ranges::any_of(text, absl::ascii_isdigit); }

bool HasSeveralWords(std::string_view text) {
  return std::ranges::any_of(text, [](char c) { return c == ' ' || StartsIdeograph(c); });
}

bool IdShapes::Add(std::string_view id) {
  ++count_;
  all_have_digits_ = all_have_digits_ && HasDigit(id);
  all_are_ascii_ = all_are_ascii_ && std::ranges::all_of(id, absl::ascii_isascii);
  return shapes_.size() < kMostShapes && shapes_.insert(ShapeOf(id)).second;
}

}  // namespace keygrove
