// What a list's ids look like. An id may be any text, so only its likeness to the others can tell
// it from a title, a header or a line of a note.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"

namespace keygrove {

// The text with each word reduced to its kind: "cam-001" and "gw-7f" are both "a-9".
std::string ShapeOf(std::string_view text);

bool HasDigit(std::string_view text);

// Whether it has a space, or is in a script that writes sentences without any.
bool HasSeveralWords(std::string_view text);

class IdShapes {
 public:
  // True if no earlier id had its shape.
  bool Add(std::string_view id);

  bool Has(std::string_view text) const { return shapes_.contains(ShapeOf(text)); }
  uint64_t count() const { return count_; }
  bool all_have_digits() const { return all_have_digits_; }
  bool all_are_ascii() const { return all_are_ascii_; }

 private:
  absl::flat_hash_set<std::string> shapes_;
  uint64_t count_ = 0;
  bool all_have_digits_ = true;
  bool all_are_ascii_ = true;
};

}  // namespace keygrove
