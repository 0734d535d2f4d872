// What reading a device list yields: rows, and problems.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace keygrove {

using NamedCell = std::pair<std::string, std::string>;
using NamedCells = std::vector<NamedCell>;

// Its cells are trimmed. Those that it lacks are empty.
struct ListRow {
  uint64_t line = 0;
  std::string device_id;
  std::string params;
  std::string recipient;
  NamedCells others;
  bool is_exported = false;  // Whether `export` has written it.
};

using TakeRow = std::function<absl::Status(const ListRow&)>;

// Collects what is wrong with a list, so that one run shows many of its faults.
class ListProblems {
 public:
  explicit ListProblems(std::filesystem::path list) : list_(std::move(list)) {}

  void Add(uint64_t line, std::string_view problem);
  void Add(uint64_t line, const absl::Status& problem);  // Keeps its causes.
  // Whether there are more than it shows. Readers then stop, because a fault can cost far more to
  // describe than a sound row costs to read.
  bool is_full() const;
  absl::Status status() const;

 private:
  std::filesystem::path list_;
  std::string text_;
  absl::Status causes_ = absl::InvalidArgumentError("");
  uint64_t count_ = 0;
};

}  // namespace keygrove
