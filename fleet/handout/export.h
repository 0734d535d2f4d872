// A fleet's public keys for the back office, from its folder or from its server.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/json_line.h"
#include "fleet/manifest/manifest.h"
#include "keygrove/v1/fleet_service.pb.h"
#include "keys/sealing/trust.h"

namespace keygrove {

// All forms but the last have only each device's current key.
enum class ExportForm : uint8_t {
  kCsv,          // Has each id exactly.
  kSpreadsheet,  // The same, with a mark before each id that a spreadsheet would change or run.
  kPem,
  kJsonLines,
};

struct ExportSummary {
  uint64_t devices = 0;  // With a current key.
  uint64_t taken = 0;    // Of those.
  uint64_t retired = 0;  // Keys.
  uint64_t written = 0;
};

class Exporter {
 public:
  using Sink = std::function<absl::Status(std::string_view)>;

  // `allows_formulas` is for kCsv that no spreadsheet will open.
  Exporter(ExportForm form, bool allows_formulas)
      : form_(form), allows_formulas_(allows_formulas) {}

  // Leaves out each key that this earlier export in kJsonLines has just as it is now. Of several
  // exports, the last that has a key counts.
  absl::Status LeaveOut(const std::filesystem::path& earlier);

  // Whether Add would refuse the id.
  absl::Status CheckCanWrite(const std::string& device_id) const;

  absl::Status Begin(const Sink& write) const;
  absl::Status Add(const v1::DeviceRecord& key, const Sink& write);

  const ExportSummary& summary() const { return summary_; }

  // Whether the file starts as this form does.
  bool LooksLikeExport(ByteView file) const;

 private:
  absl::StatusOr<std::string> TextFor(v1::DeviceRecord key) const;

  const ExportForm form_;
  const bool allows_formulas_;
  absl::flat_hash_map<Digest128, Digest128> known_;  // Each line's fields, by its public key.
  ExportSummary summary_;
};

// A line of kJsonLines.
Record FieldsOfDevice(const v1::DeviceRecord& key);

// What the folder knows of a key beyond its manifest's line. The station is its host's name.
absl::StatusOr<v1::DeviceRecord> RecordInFolder(const std::filesystem::path& folder,
                                                const ManifestEntry& entry);

// In the manifest's order. Checks the whole manifest, and who has signed it, before it writes.
absl::Status ExportFolder(const std::filesystem::path& folder, const Trust& trust,
                          Exporter& exporter, const Exporter::Sink& write);

}  // namespace keygrove
