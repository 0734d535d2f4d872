#include "client/cli/machine/bench_report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "client/cli/output.h"

namespace keygrove {
namespace {

using Rows = std::vector<BenchRow>;

double RateOf(const BenchRow& row) { return row.measured.keys_per_second().median(); }

std::string Number(double value) {
  return value >= 100 ? absl::StrFormat("%.0f", value) : absl::StrFormat("%.3g", value);
}

std::string Percentage(double share) {
  return share > 0 ? absl::StrFormat("%.0f%%", 100 * share) : "-";
}

std::string WithSpread(const v1::Figure& figure) {
  if (figure.median() <= 0) return "-";
  return absl::StrFormat("%s +-%.0f%%", Number(figure.median()),
                         50 * (figure.highest() - figure.lowest()) / figure.median());
}

// Each group's fastest row comes first.
std::map<std::string, Rows> ByParams(const Rows& rows) {
  std::map<std::string, Rows> groups;
  for (const BenchRow& row : rows) groups[row.params].push_back(row);
  for (auto& [name, group] : groups) std::ranges::stable_sort(group, std::greater(), RateOf);
  return groups;
}

std::string AsXml(std::string_view text) {
  return absl::StrReplaceAll(Shown(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

}  // namespace

Record ToRecord(const BenchRow& row) {
  const v1::BenchmarkResponse& m = row.measured;
  Record record = {{"params", row.params},
                   {"backend", row.backend},
                   {"device", row.device},
                   {"threads", uint64_t{m.threads()}},
                   {"version", m.version()}};
  for (const auto& [name, figure] : {std::pair("keys_per_second", &m.keys_per_second()),
                                     {"delivered_keys_per_second", &row.delivered},
                                     {"fleet_keys_per_second", &row.fleet},
                                     {"latency_seconds", &m.latency_seconds()}}) {
    record.insert(record.end(), {{name, figure->median()},
                                 {absl::StrCat(name, "_lowest"), figure->lowest()},
                                 {absl::StrCat(name, "_highest"), figure->highest()}});
  }
  record.insert(record.end(), {{"compressions_per_second", m.compressions_per_second()},
                               {"ceiling_per_second", m.ceiling_per_second()},
                               {"share_of_ceiling", m.share_of_ceiling()},
                               {"share_of_instruction_ceiling", m.share_of_instruction_ceiling()}});
  return record;
}

absl::StatusOr<Rows> ReadBenchRows(const std::string& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, size_t{4} << 20));
  const absl::StatusOr<SecretBytes> text = ToUtf8(file.Reveal());
  if (!text.ok()) return AboutFile(path, text.status());
  absl::Status wrong = AboutFile(
      path, absl::InvalidArgumentError("this is not the output of `keygrove bench --json`"));
  Rows rows;
  for (const std::string_view line :
       absl::StrSplit(AsText(text->Reveal()), '\n', absl::SkipWhitespace())) {
    TextFields fields = ParseJsonObject(line).value_or(TextFields());
    double rate = 0;
    uint32_t threads = 0;
    if (!absl::SimpleAtod(fields["keys_per_second"], &rate) || !std::isfinite(rate) || rate <= 0 ||
        !absl::SimpleAtoi(fields["threads"], &threads)) {
      return wrong;
    }
    BenchRow& row = rows.emplace_back(path, fields["params"], fields["backend"], fields["device"]);
    row.measured.mutable_keys_per_second()->set_median(rate);
    row.measured.set_threads(threads);
    row.measured.set_version(fields["version"]);
  }
  if (rows.empty()) return wrong;
  return rows;
}

void PrintBenchTable(const Rows& rows) {
  std::vector<Record> records;
  for (const BenchRow& row : rows) {
    const v1::BenchmarkResponse& m = row.measured;
    records.push_back({{"params", row.params},
                       {"back end", row.backend},
                       {"keys/s", WithSpread(m.keys_per_second())},
                       {"delivered", WithSpread(row.delivered)},
                       {"fleet", WithSpread(row.fleet)},
                       {"one key", Number(m.latency_seconds().median() * 1e3) + " ms"},
                       {"compressions/s", Number(m.compressions_per_second() / 1e6) + " M"},
                       {"of ceiling", Percentage(m.share_of_ceiling())},
                       {"of instructions", Percentage(m.share_of_instruction_ceiling())}});
  }
  PrintRecords(records, /*json=*/false);
}

void PrintComparison(const Rows& rows, bool json) {
  std::vector<Record> records;
  for (const auto& [params, group] : ByParams(rows)) {
    for (const BenchRow& row : group) {
      const double share = RateOf(row) / RateOf(group.front());
      const auto text = [&](const std::string& value) { return json ? value : Shown(value); };
      records.push_back({{"params", text(params)},
                         {"file", text(row.source)},
                         {"device", text(row.device)},
                         {"backend", text(row.backend)},
                         {"threads", uint64_t{row.measured.threads()}},
                         {"keys_per_second", json ? Field(RateOf(row)) : Number(RateOf(row))},
                         {"of_fastest", json ? Field(share) : Percentage(share)}});
    }
  }
  PrintRecords(records, json);
}

std::vector<std::string> Differences(const Rows& rows) {
  std::set<std::string> versions;
  std::set<uint32_t> threads;
  for (const BenchRow& row : rows) {
    versions.insert(Shown(row.measured.version()));
    threads.insert(row.measured.threads());
  }
  std::vector<std::string> differences;
  if (versions.size() > 1)
    differences.push_back("the versions differ: " + absl::StrJoin(versions, ", "));
  if (threads.size() > 1)
    differences.push_back("the threads differ: " + absl::StrJoin(threads, ", "));
  return differences;
}

std::string ToChart(const Rows& rows) {
  constexpr int kLine = 22;
  constexpr int kBarWidth = 380;
  size_t longest_label = 0;
  const auto label = [](const BenchRow& row) {
    return row.source.empty() ? row.backend : absl::StrCat(row.source, ": ", row.backend);
  };
  for (const BenchRow& row : rows) longest_label = std::max(longest_label, label(row).size());
  const int left = 24 + 8 * static_cast<int>(longest_label);
  std::string body;
  int y = kLine;
  const auto add_text = [&](int x, std::string_view style, std::string_view text) {
    absl::StrAppendFormat(&body, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, style,
                          AsXml(text));
  };
  add_text(12, "font-size=\"15\"", "Keys a second; each group has its own scale");
  for (const auto& [params, group] : ByParams(rows)) {
    y += 3 * kLine / 2;
    add_text(12, "font-weight=\"bold\"", params);
    for (const BenchRow& row : group) {
      y += kLine;
      const int width =
          std::max(1, static_cast<int>(kBarWidth * RateOf(row) / RateOf(group.front())));
      add_text(left - 8, "text-anchor=\"end\"", label(row));
      absl::StrAppendFormat(&body,
                            "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"16\" fill=\"%s\"/>\n",
                            left, y - 13, width, &row == &group.front() ? "#2e7d4f" : "#8a9a90");
      add_text(left + width + 6, "", Number(RateOf(row)));
    }
  }
  return absl::StrFormat(
      "%s width=\"%d\" height=\"%d\" font-family=\"sans-serif\" font-size=\"13\">\n"
      "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n",
      kChartStart, left + kBarWidth + 70, y + kLine, body);
}

}  // namespace keygrove
