// A list's lines as one stream, for a parser that pays no heed to lines. The list is never in
// memory whole.
#pragma once

#include <cstdint>
#include <streambuf>

#include "absl/status/status.h"
#include "fleet/list/text_lines.h"

namespace keygrove {

class ListStream final : public std::streambuf {
 public:
  explicit ListStream(TextLines& lines) : lines_(lines) {}

  // That of the last character that was read.
  uint64_t line() const { return piece_.number; }
  bool has_reached_end() const { return has_reached_end_; }
  // After an error, the stream seems to end.
  const absl::Status& status() const { return status_; }

  // So does it soon after an element has grown too long, since the parser holds each whole.
  bool has_long_element() const;
  void EndElement() { element_start_ = position(); }

 protected:
  int_type underflow() override;

 private:
  uint64_t position() const { return piece_start_ + (gptr() - eback()); }

  TextLines& lines_;
  TextLine piece_;
  uint64_t piece_start_ = 0;
  uint64_t element_start_ = 0;
  bool has_reached_end_ = false;
  absl::Status status_;
};

}  // namespace keygrove
