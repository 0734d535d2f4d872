// keygrove bench
#include <algorithm>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/machine/bench_report.h"
#include "client/cli/output.h"
#include "client/cli/output_file.h"
#include "client/remote/unpacker.h"
#include "service/generation/messages.h"

namespace keygrove {
namespace {

struct BenchOptions {
  ServiceFlags service;
  std::vector<std::string> params;
  std::vector<std::string> compare;
  std::optional<std::string> chart;
  bool json = false;
};

// Keys that reach this process sealed, and touch no disk. They are opened and checked, unless they
// are for a `fleet`'s recipient. Zero for a caller who may not ask for them.
absl::StatusOr<v1::Figure> MeasureDelivery(Client& client, const v1::BenchmarkRequest& request,
                                           const v1::BenchmarkResponse& measured, bool fleet) {
  constexpr double kTurnSeconds = 0.15;
  v1::KeySpec spec;
  spec.set_params(request.params());
  spec.set_backend(request.backend());
  spec.set_threads(request.threads());
  spec.set_count(
      static_cast<uint64_t>(std::max(1.0, measured.keys_per_second().median() * kTurnSeconds)));
  KG_ASSIGN_OR_RETURN(KeyPair own, KeyPair::Generate(KeyUse::kRecipient));
  if (fleet) spec.add_recipients()->set_public_key(AsText(own.public_half().der()));
  KG_ASSIGN_OR_RETURN(const Unpacker unpacker, Unpacker::Create(spec, std::move(own)));
  std::vector<double> rates(measured.latency_seconds().median() < 1 ? 3 : 1);
  for (double& rate : rates) {
    const absl::Time start = absl::Now();
    const absl::Status status = client.Generate(
        spec,
        [&](const v1::Progress&, const KeyMessages& keys) -> absl::Status {
          return unpacker.UnpackAll(keys).status();
        },
        /*share_encapsulation=*/!fleet);
    if (absl::IsPermissionDenied(status)) return v1::Figure();
    KG_RETURN_IF_ERROR(status);
    rate = static_cast<double>(spec.count()) / absl::ToDoubleSeconds(absl::Now() - start);
  }
  return ToMessage(Figure::Of(rates));
}

absl::StatusOr<BenchRow> Measure(Client& client, const BenchOptions& options,
                                 const std::string& params, const std::string& backend) {
  v1::BenchmarkRequest request;
  request.set_params(params);
  request.set_backend(backend);
  request.set_threads(options.service.threads);
  BenchRow row = {"", params, backend, "", {}, {}, {}};
  KG_ASSIGN_OR_RETURN(row.measured, client.Benchmark(request));
  for (const v1::Device& device : row.measured.devices()) {
    absl::StrAppend(&row.device, row.device.empty() ? "" : " + ", device.description());
  }
  KG_ASSIGN_OR_RETURN(row.delivered,
                      MeasureDelivery(client, request, row.measured, /*fleet=*/false));
  KG_ASSIGN_OR_RETURN(row.fleet, MeasureDelivery(client, request, row.measured, /*fleet=*/true));
  return row;
}

absl::StatusOr<std::vector<std::string>> BackendsToMeasure(Client& client,
                                                           const BenchOptions& options) {
  if (!options.service.backend.empty()) return std::vector{options.service.backend};
  KG_ASSIGN_OR_RETURN(const v1::ListDevicesResponse list, client.ListDevices());
  std::vector<std::string> backends;
  for (const v1::Device& device : list.devices()) {
    if (device.available() && device.backend() != "cuda-emulated" &&
        std::ranges::count(backends, device.backend()) == 0) {
      backends.push_back(device.backend());
    }
  }
  return backends;
}

absl::StatusOr<std::vector<BenchRow>> MeasureAll(const BenchOptions& options) {
  const std::vector<std::string> defaults = {
      "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8", "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W4",
      "LMS_SHAKE_M32_H10/LMOTS_SHAKE_N32_W4", "XMSS-SHA2_10_256"};
  std::vector<ParameterSet> sets;
  for (const std::string& name : options.params.empty() ? defaults : options.params) {
    KG_ASSIGN_OR_RETURN(sets.emplace_back(), FindParameterSet(name));
  }
  KG_ASSIGN_OR_RETURN(KeyPair issuer, KeyPair::Generate(KeyUse::kIssuer));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client,
                      options.service.Connect(std::move(issuer)));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> backends, BackendsToMeasure(*client, options));
  const bool both_are_named = !options.params.empty() && !options.service.backend.empty();
  std::vector<BenchRow> rows;
  ProgressBar bar;
  const absl::Time start = absl::Now();
  double turn = 0;
  for (const ParameterSet& set : sets) {
    for (const std::string& backend : backends) {
      const double done = turn++ / static_cast<double>(sets.size() * backends.size());
      if (done > 0) bar.Show(done, 0, 0, (absl::Now() - start) * (1 / done - 1));
      absl::StatusOr<BenchRow> row = Measure(*client, options, set.name, backend);
      // Some back ends have kernels for only some sets.
      if (absl::IsUnavailable(row.status()) &&
          absl::StrContains(row.status().message(), "no kernel") && !both_are_named) {
        continue;
      }
      KG_ASSIGN_OR_RETURN(rows.emplace_back(), std::move(row));
    }
  }
  return rows;
}

absl::StatusOr<std::vector<BenchRow>> RunAndPrint(const BenchOptions& options) {
  std::vector<BenchRow> rows;
  for (const std::string& path : options.compare) {
    KG_ASSIGN_OR_RETURN(const std::vector<BenchRow> more, ReadBenchRows(path));
    rows.insert(rows.end(), more.begin(), more.end());
  }
  if (!rows.empty()) {
    PrintComparison(rows, options.json);
    std::ranges::for_each(Differences(rows), Warn);
    return rows;
  }
  KG_ASSIGN_OR_RETURN(rows, MeasureAll(options));
  if (options.json) {
    for (const BenchRow& row : rows) PrintJson(ToRecord(row));
  } else if (!rows.empty()) {
    std::cout << Shown(rows.front().device) << ", "
              << Counted(rows.front().measured.threads(), "CPU thread") << "\n";
    PrintBenchTable(rows);
    Note(
        "\"delivered\" is the rate of `gen`, and \"fleet\" that of `provision` with a recipient; "
        "neither counts the disk");
  }
  return rows;
}

absl::Status RunBench(const BenchOptions& options) {
  if (!options.chart.has_value()) return RunAndPrint(options).status();
  KG_ASSIGN_OR_RETURN(const OutputFile chart, OutputFile::Check(*options.chart, [](ByteView old) {
                        return AsText(old).starts_with(kChartStart);
                      }));
  KG_ASSIGN_OR_RETURN(const std::vector<BenchRow> rows, RunAndPrint(options));
  return chart.Write(AsBytes(ToChart(rows)));
}

}  // namespace

void AddBenchCommand(CommandLine& line) {
  Command bench = line.AddCommand("bench", "Measure each back end, or compare machines",
                                  "bench --params XMSS-SHA2_10_256 --backend cpu");
  auto& options = bench.Keep<BenchOptions>();
  bench.Add("-p,--params", options.params, "Parameter sets (default: four common ones)");
  options.service.AddDevices(bench);
  bench.Add("--compare", options.compare, "Files of earlier --json output, in place of measuring");
  bench.Add("--svg", options.chart, "Also draw a chart into this file");
  AddJsonFlag(bench, options.json);
  bench.Runs([&] { return RunBench(options); });
}

}  // namespace keygrove
