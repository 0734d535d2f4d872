// A fleet's public keys for the back office: each device's last key, in the manifest's order.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

#include "absl/status/statusor.h"
#include "keys/sealing/trust.h"

namespace keygrove {

struct ExportOptions {
  enum class Form : uint8_t {
    kCsv,          // Has each id exactly.
    kSpreadsheet,  // The same, with a mark before each id that a spreadsheet would change or run.
    kPem,
  };

  std::filesystem::path folder;
  Form form = Form::kCsv;
  Trust trust;
  bool allows_formulas = false;  // For kCsv that no spreadsheet will open.
};

struct ExportSummary {
  uint64_t devices = 0;
  uint64_t taken = 0;
};

// Checks the whole manifest, and who has signed it, before it calls `write`.
absl::StatusOr<ExportSummary> ExportFleet(
    const ExportOptions& options, const std::function<absl::Status(std::string_view)>& write);

// Whether the file starts as ExportFleet writes this form.
bool LooksLikeExport(ByteView file, ExportOptions::Form form);

}  // namespace keygrove
