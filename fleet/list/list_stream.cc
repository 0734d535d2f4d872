#include "fleet/list/list_stream.h"

#include <optional>
#include <utility>

namespace keygrove {

bool ListStream::has_long_element() const {
  constexpr size_t kLongestElement = 1 << 20;
  return position() - element_start_ > kLongestElement;
}

ListStream::int_type ListStream::underflow() {
  if (!status_.ok() || has_long_element()) return traits_type::eof();
  absl::StatusOr<std::optional<TextLine>> next = lines_.NextPiece();
  status_ = next.status();
  if (!next.ok()) return traits_type::eof();
  has_reached_end_ = !next->has_value();
  if (!next->has_value()) return traits_type::eof();
  piece_start_ = position();
  piece_ = **std::move(next);
  std::string& text = piece_.text;
  if (!piece_.goes_on) text += '\n';
  setg(text.data(), text.data(), text.data() + text.size());
  return traits_type::to_int_type(text.front());
}

}  // namespace keygrove
