// A fleet's public keys for the back office: each device's last key, in the manifest's order.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

struct ExportOptions {
  enum class Form : uint8_t { kCsv, kPem };

  std::filesystem::path folder;
  Form form = Form::kCsv;
  std::optional<PublicHalf> trusted;
  bool plain_ids = false;  // For programs, which unlike spreadsheets leave an id as it is.
};

struct ExportSummary {
  uint64_t devices = 0;
  uint64_t taken = 0;
};

// Checks the whole manifest before it calls `write`. DataLoss if `trusted` has not signed it.
absl::StatusOr<ExportSummary> ExportFleet(
    const ExportOptions& options, const std::function<absl::Status(std::string_view)>& write);

// Whether the file starts as ExportFleet writes this form.
bool LooksLikeExport(ByteView file, ExportOptions::Form form);

}  // namespace keygrove
