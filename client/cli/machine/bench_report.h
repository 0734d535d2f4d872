// What `keygrove bench` prints and reads back: tables, JSON lines and a chart.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/json_line.h"
#include "keygrove/v1/key_service.pb.h"

namespace keygrove {

struct BenchRow {
  std::string source;  // The file that it was read from, if any.
  std::string params;
  std::string backend;
  std::string device;
  v1::BenchmarkResponse measured;
  v1::Figure delivered;  // Keys a second. Zero if the caller may not generate.
  v1::Figure fleet;      // The same where each is sealed to another recipient, and signed.
};

Record ToRecord(const BenchRow& row);
absl::StatusOr<std::vector<BenchRow>> ReadBenchRows(const std::string& path);

void PrintBenchTable(const std::vector<BenchRow>& rows);

// Grouped by parameter set, each row against the group's fastest.
void PrintComparison(const std::vector<BenchRow>& rows, bool json);

// What makes the rows not like for like: other releases or thread counts.
std::vector<std::string> Differences(const std::vector<BenchRow>& rows);

inline constexpr std::string_view kChartStart =
    R"(<svg xmlns="http://www.w3.org/2000/svg" class="keygrove")";
std::string ToChart(const std::vector<BenchRow>& rows);

}  // namespace keygrove
