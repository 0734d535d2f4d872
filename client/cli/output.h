// What the commands print: tables and figures for people, JSON lines for scripts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/files/state_file.h"
#include "base/json_line.h"

namespace keygrove {

void PrintJson(const Record& record);

// As JSON, or as one "name  value" line for each field.
void PrintRecord(const Record& record, bool json);

// As JSON lines, or as columns under the fields' names.
void PrintRecords(const std::vector<Record>& records, bool json);

// An error if anything printed so far was lost.
absl::Status FlushOutput();

void Note(std::string_view message);
void Warn(std::string_view message);

std::string Timestamp(absl::Time time);
std::string HumanDuration(absl::Duration duration);
std::string HumanSize(double bytes);

// "1 key", "2 keys".
std::string Counted(uint64_t count, std::string_view noun);

// One line on standard error, redrawn in place. Does nothing unless that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { Clear(); }

  void Show(double fraction, uint64_t keys_done, uint64_t keys_total, absl::Duration left);
  void Clear();

 private:
  const bool on_terminal_;
  bool visible_ = false;
};

// Says for whom the command waits.
OnWait NoteWait(std::string_view whom);

}  // namespace keygrove
