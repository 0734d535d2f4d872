#include "client/cli/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "absl/functional/overload.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace keygrove {
namespace {

using Row = std::vector<std::string>;

std::string AsPlainText(const Field& field) {
  const std::string text =
      std::visit(absl::Overload([](bool flag) { return std::string(flag ? "yes" : "no"); },
                                [](const Row& list) { return absl::StrJoin(list, ", "); },
                                [](const auto& value) { return absl::StrCat(value); }),
                 field);
  return IsPrintable(text) ? text : Shown(text);
}

void PrintColumns(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      absl::StrAppendFormat(&line, "%-*s  ", widths[i], row[i]);
    std::cout << absl::StripTrailingAsciiWhitespace(line) << '\n';
  }
}

}  // namespace

void PrintJson(const Record& record) { std::cout << ToJson(record) << '\n'; }

void PrintRecord(const Record& record, bool json) {
  if (json) {
    PrintJson(record);
    return;
  }
  std::vector<Row> rows;
  for (const auto& [name, field] : record) rows.push_back({name, AsPlainText(field)});
  PrintColumns(rows);
}

void PrintRecords(const std::vector<Record>& records, bool json) {
  if (json || records.empty()) {
    std::ranges::for_each(records, PrintJson);
    return;
  }
  std::vector<Row> rows(1);
  for (const auto& [name, field] : records.front()) rows[0].push_back(absl::AsciiStrToUpper(name));
  for (const Record& record : records) {
    Row& row = rows.emplace_back();
    for (const auto& [name, field] : record) row.push_back(AsPlainText(field));
  }
  PrintColumns(rows);
}

absl::Status FlushOutput() {
  return std::cout.flush() ? absl::OkStatus()
                           : absl::UnavailableError("cannot write to standard output");
}

void Note(std::string_view message) {
  std::cerr << absl::StrCat(isatty(STDERR_FILENO) == 1 ? "\r\033[K" : "", "keygrove: ", message,
                            "\n");
}

void Warn(std::string_view message) { Note(absl::StrCat("warning: ", message)); }

std::string Timestamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::string HumanDuration(absl::Duration duration) {
  const double seconds = absl::ToDoubleSeconds(duration);
  if (seconds < 0.9995) return absl::StrFormat("%.0f ms", seconds * 1e3);
  if (seconds < 59.95) return absl::StrFormat("%.1f s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return absl::StrFormat("%d min %02d s", whole / 60, whole % 60);
  if (whole < int64_t{48} * 3600)
    return absl::StrFormat("%d h %02d min", whole / 3600, whole / 60 % 60);
  return absl::StrFormat("%.1f days", seconds / 86400);
}

std::string HumanSize(double bytes) {
  if (bytes < 1024) return absl::StrFormat("%.0f bytes", bytes);
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    bytes /= 1024;
    if (bytes < 1024) return absl::StrFormat("%.1f %s", bytes, unit);
  }
  return absl::StrFormat("%.1f TiB", bytes / 1024);
}

std::string Counted(uint64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressBar::Show(double fraction, uint64_t keys_done, uint64_t keys_total,
                       absl::Duration left) {
  if (!on_terminal_) return;
  constexpr int kWidth = 24;
  fraction = std::clamp(fraction, 0.0, 1.0);
  std::string line = absl::StrFormat(
      "[%-*s] %3d%%  %s%s left", kWidth, std::string(static_cast<size_t>(fraction * kWidth), '#'),
      static_cast<int>(fraction * 100),
      keys_total > 1 ? absl::StrFormat("%d/%d keys  ", keys_done, keys_total) : "",
      HumanDuration(left));
  // A line that wraps cannot be redrawn.
  if (winsize size = {}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1) {
    line.resize(std::min<size_t>(line.size(), size.ws_col - 1));
  }
  std::cerr << absl::StrCat("\r", line, "\033[K");
  visible_ = true;
}

void ProgressBar::Clear() {
  if (std::exchange(visible_, false)) std::cerr << "\r\033[K";
}

OnWait NoteWait(std::string_view whom) {
  return [note = absl::StrCat("waiting for ", whom)] {
    Note(note);
    return absl::OkStatus();
  };
}

}  // namespace keygrove
