// Finds the rows of a device list, however it was saved: CSV, JSON Lines, or one id a line.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace keygrove {

// Its cells are trimmed. Those that it lacks are empty.
struct ListRow {
  uint64_t line = 0;
  std::string device_id;
  std::string params;
  std::string recipient;
};

// Collects what is wrong with a list, so that one run shows many of its faults.
class ListProblems {
 public:
  explicit ListProblems(std::filesystem::path list) : list_(std::move(list)) {}

  void Add(uint64_t line, std::string_view problem);
  absl::Status status() const;

 private:
  std::filesystem::path list_;
  std::string text_;
  uint64_t count_ = 0;
};

// A row that cannot be understood goes to `problems`. An error from `take` ends the reading.
absl::Status ReadList(const std::filesystem::path& path, ListProblems& problems,
                      const std::function<absl::Status(const ListRow&)>& take);

}  // namespace keygrove
