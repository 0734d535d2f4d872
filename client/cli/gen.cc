// keygrove gen
#include <filesystem>
#include <iostream>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/output.h"
#include "client/cli/stop_signal.h"
#include "client/store_keys.h"
#include "keys/key_folder.h"
#include "keys/seed_file.h"
#include "schemes/status_macros.h"
#include "service/messages.h"

namespace keygrove {
namespace {

absl::Status FillSpec(const GenOptions& options, v1::KeySpec& spec) {
  // Settled here, so that only known text goes into the request.
  KG_ASSIGN_OR_RETURN(const ParameterSet params, FindParameterSet(options.params));
  spec.set_params(params.name);
  spec.set_count(options.count);
  if (options.bds_k.has_value()) spec.set_bds_k(*options.bds_k);
  spec.set_backend(options.backend);
  spec.set_threads(options.threads);
  spec.set_verification(options.verify == "full" ? v1::VERIFICATION_FULL : v1::VERIFICATION_SAMPLE);
  if (options.seed_file.has_value()) {
    KG_ASSIGN_OR_RETURN(const SecretBytes seeds, ReadSeedFile(*options.seed_file));
    spec.set_seeds(AsText(seeds.Reveal()));
  }
  return absl::OkStatus();
}

void PrintEstimate(const v1::EstimateResponse& estimate, uint64_t count, bool json) {
  const v1::ParameterSet& params = estimate.params();
  const absl::Duration duration = FromMessage(estimate.duration());
  const std::vector<std::string> devices(estimate.devices().begin(), estimate.devices().end());
  const uint64_t total = count * (estimate.private_key_bytes() + params.public_key_bytes());
  if (json) {
    PrintJson({{"params", params.name()},
               {"count", count},
               {"seconds", absl::ToDoubleSeconds(duration)},
               {"devices", devices},
               {"threads", uint64_t{estimate.threads()}},
               {"signatures", params.signatures()},
               {"private_key_bytes", estimate.private_key_bytes()},
               {"public_key_bytes", uint64_t{params.public_key_bytes()}},
               {"signature_bytes", uint64_t{params.signature_bytes()}},
               {"total_bytes", total}});
    return;
  }
  PrintRecord({{"keys", absl::StrCat(count, " x ", params.name())},
               {"time", absl::StrCat("about ", HumanDuration(duration), " on ",
                                     absl::StrJoin(devices, " and "), " with ",
                                     Counted(estimate.threads(), "CPU thread"))},
               {"signatures", params.signatures() + " for each key"},
               {"private key", HumanSize(static_cast<double>(estimate.private_key_bytes()))},
               {"public key", HumanSize(params.public_key_bytes())},
               {"signature", HumanSize(params.signature_bytes())},
               {"all files", HumanSize(static_cast<double>(total))}},
              /*json=*/false);
}

void PrintKey(const v1::Key& key, const GenOptions& options, bool json) {
  const std::string name = KeyName(options.first_number + key.index());
  const std::string public_key = ToHex(AsBytes(key.public_key()));
  if (json) {
    PrintJson({{"name", name},
               {"params", key.params()},
               {"public_key", public_key},
               {"backend", key.backend()}});
  } else {
    std::cout << name << "  " << public_key << '\n';
  }
}

absl::Status MakeKeys(Client& client, const v1::KeySpec& spec, const GenOptions& options,
                      bool json) {
  KG_ASSIGN_OR_RETURN(const KeyFolder folder,
                      KeyFolder::Create(options.out, options.first_number, options.count));
  const absl::Time start = absl::Now();
  const OnStopSignal stop([&] { client.Interrupt(); });
  ProgressBar bar;
  uint64_t stored = 0;
  std::string backend;
  absl::Status status = client.Generate(spec, [&](const v1::GenerateResponse& response) {
    const uint64_t stored_before = stored;
    absl::Status outcome = StoreKeys(folder, options.first_number, response.keys(), stored);
    if (stored > stored_before) bar.Clear();
    for (const v1::Key& key : response.keys()) {
      if (key.index() < stored) PrintKey(key, options, json);
      backend = key.backend();
    }
    outcome.Update(FlushOutput());
    const v1::Progress& progress = response.progress();
    bar.Show(progress.fraction_done(), stored, options.count, FromMessage(progress.time_left()));
    return outcome;
  });
  bar.Clear();

  if (stored == options.count && status.ok()) {
    std::cerr << "Wrote " << Counted(stored, spec.params() + " key") << " to " << Shown(options.out)
              << " in " << HumanDuration(absl::Now() - start) << " (" << backend << ")\n";
    return status;
  }
  if (StopSignal() != 0) status = absl::CancelledError("interrupted");
  return {status.code(),
          absl::StrCat(status.message(), "; ", stored, " of ", Counted(options.count, "key"),
                       " written to ", Shown(options.out))};
}

}  // namespace

absl::Status RunGen(const CommonOptions& common, const GenOptions& options) {
  if (options.out.empty() && !options.dry_run)
    return absl::InvalidArgumentError("--out is required");
  v1::KeySpec spec;
  const absl::Cleanup wipe = [&] { Wipe(*spec.mutable_seeds()); };
  KG_RETURN_IF_ERROR(FillSpec(options, spec));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, Connect(common, options.threads));
  // Also for a real run: a request that the server refuses should leave no folder behind.
  KG_ASSIGN_OR_RETURN(const v1::EstimateResponse estimate, client->Estimate(spec));
  if (options.dry_run) {
    KG_RETURN_IF_ERROR(KeyFolder::CheckIsFree(options.out, options.first_number, options.count));
    PrintEstimate(estimate, options.count, common.json);
    return absl::OkStatus();
  }
  return MakeKeys(*client, spec, options, common.json);
}

}  // namespace keygrove
