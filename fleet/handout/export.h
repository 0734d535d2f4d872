// A fleet's public keys for the back office, from its folder or from its server.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/json_line.h"
#include "fleet/list/other_columns.h"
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
  uint64_t unlisted = 0;  // Devices that a joined list lacks.
};

class Exporter {
 public:
  using Sink = std::function<absl::Status(std::string_view)>;

  // `allows_formulas` is for kCsv that no spreadsheet will open.
  Exporter(ExportForm form, bool allows_formulas, ColumnChoice choice)
      : form_(form), allows_formulas_(allows_formulas), choice_(std::move(choice)) {}

  // The devices on this list get its other columns, in place of any that the fleet has kept.
  // Returns the notices about it.
  absl::StatusOr<std::vector<std::string>> Join(const std::filesystem::path& list,
                                                std::string_view id_column);

  // Leaves out each key that this earlier export in kJsonLines has just as it is now. Of several
  // exports, the last that has a key counts.
  absl::Status LeaveOut(const std::filesystem::path& earlier);

  // For each key that has columns, before Begin. An error if Add would refuse the id or those.
  absl::Status Expect(const std::string& device_id, std::string_view columns);

  absl::Status Begin(const Sink& write) const;
  absl::Status Add(const v1::DeviceRecord& key, std::string_view columns, const Sink& write);

  const ExportSummary& summary() const { return summary_; }

  // Whether the file starts as this form does. Begin then refuses to lose any of its columns, which
  // someone may have added by hand.
  bool MayReplace(ByteView file);

 private:
  absl::Status CheckCanWrite(const std::string& device_id) const;
  absl::StatusOr<NamedCells> ColumnsOf(const std::string& device_id, std::string_view kept) const;
  void NoteNames(const NamedCells& columns);
  std::string OtherCell(std::string_view text) const;
  std::string CsvRowOf(const v1::DeviceRecord& key, const NamedCells& columns) const;
  absl::StatusOr<std::string> TextFor(v1::DeviceRecord key, std::string_view kept) const;

  bool is_csv() const { return form_ == ExportForm::kCsv || form_ == ExportForm::kSpreadsheet; }

  const ExportForm form_;
  const bool allows_formulas_;
  const ColumnChoice choice_;
  absl::flat_hash_map<Digest128, std::string>
      joined_;                                       // Each device's columns, by its composed id.
  std::vector<std::string> names_;                   // Of the other columns in CSV.
  absl::flat_hash_map<std::string, size_t> places_;  // In those.
  std::vector<std::string> names_to_replace_;
  absl::flat_hash_map<Digest128, Digest128> known_;  // Each line's fields, by its public key.
  ExportSummary summary_;
};

// A line of kJsonLines, but for the list's other columns.
Record FieldsOfDevice(const v1::DeviceRecord& key);

// What the folder knows of a key beyond its manifest's line. The station is its host's name, and in
// a shared fleet its user's.
absl::StatusOr<v1::DeviceRecord> RecordInFolder(const std::filesystem::path& folder,
                                                const ManifestEntry& entry);

// In the manifest's order. Checks the whole manifest, and who has signed it, before it writes.
absl::Status ExportFolder(const std::filesystem::path& folder, const Trust& trust,
                          Exporter& exporter, const Exporter::Sink& write);

}  // namespace keygrove
