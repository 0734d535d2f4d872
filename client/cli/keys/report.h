// The evidence of a key ceremony that `gen --report` writes. docs/reference/formats.md gives the
// layout.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/json_line.h"
#include "client/cli/output_file.h"
#include "client/remote/deliver.h"

namespace keygrove {

class CeremonyReport final : public Witness {
 public:
  // `delivery` must outlive the report, and `server` is empty for keys that are made here.
  static absl::StatusOr<CeremonyReport> For(const std::filesystem::path& path,
                                            const Delivery& delivery, std::string server,
                                            std::optional<KeyPair> issuer);

  // Makes sure that the file can be written, before any key is made.
  absl::Status Begin(const std::string& request_id, const v1::KeySpec& spec) override;
  std::string Describe(const v1::Progress& progress, const KeyMessages& keys) const override;
  absl::Status Conclude(const std::string& notes) override;

 private:
  CeremonyReport(std::filesystem::path path, const Delivery& delivery, std::string server,
                 std::optional<KeyPair> issuer);

  Record DescribeRequest() const;

  std::filesystem::path path_;
  const Delivery* delivery_;
  std::string server_;
  std::optional<KeyPair> issuer_;
  absl::Time start_;
  std::string request_id_;
  bool computes_twice_ = false;
  std::optional<OutputFile> file_;
};

}  // namespace keygrove
