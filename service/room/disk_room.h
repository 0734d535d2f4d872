// The room on the state's disk. Deleting keys takes room too, for the audit record and for the
// database's log, so a file holds some in reserve for when the disk is full.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <utility>

#include "absl/status/statusor.h"
#include "base/files/file_io.h"

namespace keygrove {

// Thread-safe.
class DiskRoom {
 public:
  enum class Purpose : uint8_t {
    kOrdinary,  // May use an eighth of the reserve.
    kFreeing,   // Leads to keys being deleted, and may use all of it.
  };

  // `reserve` is the file. An empty path stands for a state in memory, which always has room.
  explicit DiskRoom(std::filesystem::path reserve = {}) : path_(std::move(reserve)) {}

  // Fills the reserve up. ResourceExhausted unless `bytes` are free besides.
  absl::Status Check(uint64_t bytes);

  // Runs `write`, and again with more of the reserve each time that it fails on a full disk.
  absl::Status WithReserve(Purpose purpose, const std::function<absl::Status()>& write);

 private:
  struct Sizes {
    uint64_t reserved = 0;
    uint64_t free = 0;
  };

  absl::StatusOr<Sizes> Measure();
  bool Draw(uint64_t bytes, uint64_t floor);

  const std::filesystem::path path_;
  std::mutex mutex_;
  Descriptor file_;
};

}  // namespace keygrove
