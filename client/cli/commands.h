// The commands of `keygrove` and their options. main.cc fills these from the command line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"

namespace keygrove {

struct CommonOptions {
  bool json = false;
  std::optional<std::string> server;  // Otherwise the service runs in this process.
};

struct GenOptions {
  std::string params;
  std::string out;
  uint64_t count = 1;
  uint64_t first_number = 0;
  std::optional<uint32_t> bds_k;
  std::string backend = "auto";
  int threads = 0;
  std::string verify = "sample";
  std::optional<std::string> seed_file;
  bool dry_run = false;
};

absl::Status RunGen(const CommonOptions& common, const GenOptions& options);
absl::Status RunParams(const CommonOptions& common);
absl::Status RunDevices(const CommonOptions& common);
absl::Status RunInspect(const CommonOptions& common, const std::string& path);

}  // namespace keygrove
