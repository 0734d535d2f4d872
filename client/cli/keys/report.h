// The evidence of a key ceremony that `gen --report` writes. docs/reference/formats.md gives the
// layout.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/json_line.h"
#include "client/cli/output_file.h"
#include "client/remote/deliver.h"

namespace keygrove {

class CeremonyReport {
 public:
  // Makes sure that the file can be written, before any key is made. `delivery` must outlive the
  // report, and `server` is empty for keys that are made here.
  static absl::StatusOr<CeremonyReport> Begin(const std::filesystem::path& path,
                                              const Delivery& delivery, std::string server,
                                              std::optional<KeyPair> issuer);

  void Add(const v1::Key& key, const v1::Progress& progress);

  // Once all keys are stored.
  absl::Status Write() const;

 private:
  CeremonyReport(OutputFile file, const Delivery& delivery, std::string server,
                 std::optional<KeyPair> issuer);

  Record DescribeRequest() const;
  absl::StatusOr<Record> DescribeEarlierKey(uint64_t index) const;
  Record DescribeKey(uint64_t index, ByteView raw) const;

  OutputFile file_;
  const Delivery* delivery_;
  std::string server_;
  std::optional<KeyPair> issuer_;
  absl::Time start_;
  std::map<uint64_t, Record> keys_;
};

}  // namespace keygrove
