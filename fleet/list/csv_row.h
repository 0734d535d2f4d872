// Splits one row of CSV into cells (RFC 4180), looking at each character once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace keygrove {

inline constexpr std::string_view kSeparators = ",;\t|";

using Cells = std::vector<std::string>;

// Also of no-break and zero-width spaces, and the byte-order marks that joined files have inside.
std::string_view Trim(std::string_view text);

// Trimmed, and without the formula ="007" by which one makes a spreadsheet keep leading zeros.
std::string_view CellText(std::string_view cell);

size_t CountFilled(const Cells& cells);

class CsvRow {
 public:
  // Any of `separators`, which must outlive the row, ends a cell.
  CsvRow(std::string_view separators, std::string_view first_line);

  // Whether it ends inside quotes, and so goes on in the next line.
  bool is_open() const { return state_ == State::kInQuotes; }
  void Continue(std::string_view line);

  // Trimmed, once the row is no longer open.
  const Cells& cells() const { return cells_; }
  // The positions of the cells in which text follows the closing quote.
  const std::vector<size_t>& misquoted() const { return misquoted_; }

 private:
  enum class State : uint8_t { kNoQuoteYet, kUnquoted, kInQuotes, kAfterQuotes };

  void Scan(std::string_view line);
  void EndCell();

  std::string_view separators_;
  Cells cells_;
  std::vector<size_t> misquoted_;
  std::string cell_;
  State state_ = State::kNoQuoteYet;
  size_t quoted_size_ = 0;
};

}  // namespace keygrove
