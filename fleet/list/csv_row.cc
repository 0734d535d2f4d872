#include "fleet/list/csv_row.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace keygrove {

std::string_view CellText(std::string_view cell) {
  cell = Trim(cell);
  if (cell.size() >= 3 && cell.starts_with("=\"") && cell.find('"', 2) == cell.size() - 1) {
    return Trim(cell.substr(2, cell.size() - 3));
  }
  return cell;
}

std::string_view Trim(std::string_view text) {
  for (size_t before = text.size() + 1; text.size() < before;) {
    before = text.size();
    text = absl::StripAsciiWhitespace(text);
    for (const std::string_view blank : {"\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"}) {
      text = absl::StripSuffix(absl::StripPrefix(text, blank), blank);
    }
  }
  return text;
}

size_t CountFilled(const Cells& cells) {
  return cells.size() - std::ranges::count(cells, std::string());
}

CsvRow::CsvRow(std::string_view separators, std::string_view first_line) : separators_(separators) {
  Scan(first_line);
}

void CsvRow::Continue(std::string_view line) {
  cell_ += '\n';
  Scan(line);
}

void CsvRow::Scan(std::string_view line) {
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '"' && is_open() && line.substr(i + 1).starts_with('"')) {
      cell_ += line[i++];
    } else if (c == '"' && is_open()) {
      state_ = State::kAfterQuotes;
      quoted_size_ = cell_.size();
    } else if (c == '"' && state_ == State::kNoQuoteYet) {
      state_ = Trim(cell_).empty() ? State::kInQuotes : State::kUnquoted;
      if (!is_open()) cell_ += c;
    } else if (!is_open() && separators_.find(c) != std::string_view::npos) {
      EndCell();
    } else {
      cell_ += c;
    }
  }
  if (!is_open()) EndCell();
}

void CsvRow::EndCell() {
  if (state_ == State::kAfterQuotes &&
      !Trim(std::string_view(cell_).substr(quoted_size_)).empty()) {
    misquoted_.push_back(cells_.size());
  }
  cells_.emplace_back(CellText(cell_));
  cell_.clear();
  state_ = State::kNoQuoteYet;
}

}  // namespace keygrove
