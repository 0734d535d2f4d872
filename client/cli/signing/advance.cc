// keygrove advance
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/signing/key_flags.h"
#include "engine/engine.h"
#include "signing/advancing.h"

namespace keygrove {
namespace {

struct AdvanceOptions : KeyFlags {
  std::optional<std::string> to;
  bool bind = false;
  bool replace_lost_mark = false;
  bool give_up_all = false;
  std::string backend = "cpu";
};

absl::Status RunAdvance(const AdvanceOptions& options) {
  const bool binds = options.bind || options.replace_lost_mark;
  if (binds && !options.state_dir.has_value()) {
    return absl::InvalidArgumentError("binding a key needs --state-dir");
  }
  if (options.replace_lost_mark && !options.to.has_value()) {
    return absl::InvalidArgumentError(
        "--replace-lost-mark needs --to, with an index that no copy of the key can have reached");
  }
  Advancing advancing = {std::nullopt, binds, options.give_up_all};
  if (options.to.has_value()) {
    KG_ASSIGN_OR_RETURN(advancing.to, SignatureIndex::FromDecimal(*options.to));
  }
  SignerOptions signer_options;
  if (options.backend != "cpu") signer_options.devices = &DeviceSources::ThisMachine;
  signer_options.mark_is_lost = options.replace_lost_mark;
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Signer> signer, options.Open(signer_options));
  if (!options.to.has_value() && !options.state_dir.has_value() && !signer->bound()) {
    return absl::InvalidArgumentError("give --to, or --state-dir to go to its high-water mark");
  }
  KG_RETURN_IF_ERROR(AdvanceKey(*signer, advancing));
  options.ReportPosition(*signer);
  return absl::OkStatus();
}

}  // namespace

void AddAdvanceCommand(CommandLine& line) {
  Command advance = line.AddCommand("advance", "Give up a key's indexes below a given one",
                                    "advance --key keys/key-000000.key --to 100");
  auto& options = advance.Keep<AdvanceOptions>();
  options.Add(advance);
  advance.Add("--to", options.to, "The next index to sign with (default: the high-water mark)");
  advance.Switch("--bind", options.bind, "From now on, sign only with the mark in --state-dir");
  advance.Switch("--replace-lost-mark", options.replace_lost_mark,
                 "Bind a key whose mark is lost to a new one; needs --to");
  advance.Switch("--give-up-all", options.give_up_all, "Allow a --to that leaves no signature");
  advance.Add("--backend", options.backend, "auto lets GPUs help with a long way (default: cpu)")
      .OneOf({"cpu", "auto"});
  advance.Runs([&] { return RunAdvance(options); });
}

}  // namespace keygrove
