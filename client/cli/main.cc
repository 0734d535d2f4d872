// keygrove: the command line. docs/cli.md is its manual.
#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>
#include <map>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/stop_signal.h"
#include "engine/engine.h"
#include "service/process.h"

namespace keygrove {
namespace {

// CLI11 by itself reads 010 as octal and wraps negative numbers.
CLI::Validator Decimal(uint64_t low, uint64_t high) {
  return {[=](std::string& text) {
            uint64_t value = 0;
            if (!absl::SimpleAtoi(text, &value) || value < low || value > high) {
              return absl::StrCat("takes a whole number from ", low, " to ", high);
            }
            text = absl::StrCat(value);
            return std::string();
          },
          ""};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string(kVersion));
    app_.require_subcommand(0, 1);  // With a minimum, CLI11 would not name a mistyped command.
    AddGen();
    AddServer(Add("params", "List the parameter sets", [this] { return RunParams(common_); }));
    AddServer(Add("devices", "List the back ends", [this] { return RunDevices(common_); }));
    Add("inspect", "Describe a private or public key; prints no secret",
        [this] { return RunInspect(common_, file_); })
        .add_option("file", file_)
        ->required();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kUsageExitCode;
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kUsageExitCode;
    }
    absl::Status status = actions_.at(app_.get_subcommands().front())();
    status.Update(FlushOutput());
    return ReportOutcome("keygrove", status);
  }

 private:
  CLI::App& Add(const std::string& name, const std::string& help,
                std::function<absl::Status()> action) {
    CLI::App* command = app_.add_subcommand(name, help);
    command->add_flag("--json", common_.json, "Print one JSON object a line");
    actions_[command] = std::move(action);
    return *command;
  }

  void AddServer(CLI::App& command) {
    command.add_option("--server", common_.server, "unix:PATH of a keygroved (default: work here)");
  }

  void AddGen() {
    CLI::App& gen = Add("gen", "Generate keys", [this] { return RunGen(common_, gen_); });
    gen.add_option("-p,--params", gen_.params, "The parameter set; see `keygrove params`")
        ->required();
    gen.add_option("-o,--out", gen_.out, "The folder for the keys; created if need be");
    gen.add_option("-n,--count", gen_.count, "How many keys (default: 1)")
        ->transform(Decimal(1, kMaxKeysPerOrder));
    gen.add_option("--first-number", gen_.first_number, "The first file's number (default: 0)")
        ->transform(Decimal(0, 999'999'999'999));
    gen.add_option("--bds-k", gen_.bds_k, "Top levels kept whole: larger keys that sign faster")
        ->transform(Decimal(kMinBdsK, kMaxBdsK));
    gen.add_option("--backend", gen_.backend, "Where to compute (default: auto)")
        ->transform(CLI::IsMember(
            {"auto", "cpu", "portable", "avx2", "sha-ni", "avx512", "cuda", "cuda-emulated"},
            CLI::ignore_case));
    gen.add_option("--threads", gen_.threads, "CPU threads (default: all usable)")
        ->transform(Decimal(1, kMaxThreads));
    gen.add_option("--verify", gen_.verify, "The check before release; use full for a root key")
        ->transform(CLI::IsMember({"sample", "full"}, CLI::ignore_case));
    gen.add_option("--seed-file", gen_.seed_file, "Make one key from the hex seeds in this file");
    gen.add_flag("--dry-run", gen_.dry_run, "Print the time and sizes, and write nothing");
    AddServer(gen);
  }

  CLI::App app_{"Generates stateful hash-based signature keys.", "keygrove"};
  std::map<const CLI::App*, std::function<absl::Status()>> actions_;
  CommonOptions common_;
  GenOptions gen_;
  std::string file_;
};

}  // namespace
}  // namespace keygrove

// NOLINTNEXTLINE(bugprone-exception-escape): besides ParseError, CLI11 throws only when misused.
int main(int argc, char** argv) {
  keygrove::PrepareProcess();
  keygrove::WatchStopSignals();
  const int exit_code = keygrove::CommandLine().Run(argc, argv);
  if (const int signal = keygrove::StopSignal(); signal != 0) keygrove::DieOfSignal(signal);
  return exit_code;
}
