#include "client/cli/connect.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/output.h"
#include "engine/engine.h"

namespace keygrove {

std::vector<std::string> BackendNames() {
  return {"auto",   "cpu",        "portable", "avx2",         "sha-ni",
          "avx512", "avx512-sha", "cuda",     "cuda-emulated"};
}

void ServiceFlags::AddServer(Command& command) {
  command.Add("--server", server, "HOST:PORT or unix:PATH of a keygroved (default: work here)");
  command.Add("--identity", identity, "The folder that `keygroved add-caller` made");
}

void ServiceFlags::AddDevices(Command& command) {
  AddServer(command);
  command.Add("--backend", backend, "Where to compute").OneOf(BackendNames());
  command.Add("--threads", threads, "CPU threads (default: all usable)").Between(1, kMaxThreads);
}

void ServiceFlags::AddAll(Command& command) {
  AddDevices(command);
  command.Add("--verify", verify, "The check before release; use full for a root key")
      .OneOf({"sample", "full"});
}

void ServiceFlags::Fill(v1::KeySpec& spec) const {
  spec.set_backend(backend);
  spec.set_threads(threads);
  spec.set_verification(verify == "full" ? v1::VERIFICATION_FULL : v1::VERIFICATION_SAMPLE);
}

absl::StatusOr<std::unique_ptr<Client>> ServiceFlags::Connect(std::optional<KeyPair> issuer) const {
  if (server.has_value()) {
    return Client::Connect(
        *server, identity.has_value() ? std::optional(IdentityFolder{*identity}) : std::nullopt);
  }
  if (identity.has_value()) return absl::InvalidArgumentError("--identity needs --server");
  EngineOptions options;
  options.threads = static_cast<int>(threads);
  options.fault_log = [](const Device& device, const absl::Status& reason) {
    Warn(absl::StrCat(device.info().name, " was taken out of use: ", reason.message()));
  };
  return Client::Embedded(std::move(options), std::move(issuer));
}

}  // namespace keygrove
