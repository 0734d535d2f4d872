#include "tests/support/daemon.h"

#include <csignal>

#include "absl/time/clock.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "client/remote/channel.h"

namespace keygrove {

Outcome Keygroved(const Words& arguments) { return Child(Words{kKeygroved} + arguments).Wait(); }

Daemon::Daemon() {
  CHECK_EQ(Keygroved({"init", config_}).exit_code, 0);
  alice_ = AddCaller("alice");
}

void Daemon::Start(const Words& flags) {
  server_.emplace(Words{kKeygroved, "serve", "--config", config_, "--listen", address_} + flags,
                  prepare_server_);
  constexpr std::string_view kMark = R"("event":"listening","addresses":[")";
  std::string log;
  CHECK(Eventually([&] {
    log = server_->ErrorsSoFar();
    return (log.find(kMark) != std::string::npos && log.ends_with('\n')) || server_->HasEnded();
  }));
  CHECK(log.find(kMark) != std::string::npos) << server_->ErrorsSoFar();
  log = log.substr(log.find(kMark) + kMark.size());
  address_ = log.substr(0, log.find('"'));
}

Outcome Daemon::Stop(int signal) {
  server_->Signal(signal);
  return server_->Wait();
}

Outcome Daemon::Health(const Words& more) const {
  return Keygroved(Words{"health", "--state", state_} + more);
}

bool Daemon::BecomesReady(bool ready) const {
  return Eventually([&] {
    absl::SleepFor(absl::Milliseconds(100));  // Each try starts a process.
    const Outcome outcome = Health();
    return ready ? outcome.exit_code == 0 : outcome.err.find("not ready") != std::string::npos;
  });
}

bool Daemon::Logs(const std::string& text) const {
  return Eventually([&] { return server_->ErrorsSoFar().find(text) != std::string::npos; });
}

bool Daemon::Measures(const std::string& text) const {
  return Eventually(
      [&] { return Slurp(state_ + "/metrics.prom").find(text) != std::string::npos; });
}

bool Daemon::IsIdle() const {
  const absl::Duration before = server_->CpuTime();
  absl::SleepFor(absl::Milliseconds(400));
  return server_->CpuTime() - before < absl::Milliseconds(60);
}

void Daemon::Revoke(const std::string& identity) const {
  const Outcome outcome = Keygroved({"revoke", identity + "/client.crt", "--config", config_});
  CHECK_EQ(outcome.exit_code, 0) << outcome.err;
}

std::string Daemon::AddCaller(const std::string& name) {
  std::string identity = scratch_ / ("identity-" + std::to_string(NamesIn(scratch_.path()).size()));
  const Outcome outcome = Keygroved({"add-caller", name, "--config", config_, "--out", identity});
  CHECK_EQ(outcome.exit_code, 0) << outcome.err;
  return identity;
}

void Daemon::EditPolicy(const std::string& from, const std::string& to, const std::string& caller) {
  std::string policy = Slurp(config_ + "/policy.toml");
  policy.replace(policy.find(from, policy.find("[callers.\"" + caller)), from.size(), to);
  CHECK_OK(ReplaceFile(config_ + "/policy.toml", AsBytes(policy), 0600));
}

Words Daemon::Remote(Words words, const std::string& identity) const {
  return std::move(words) +
         Words{"--server", address_, "--identity", identity.empty() ? alice_ : identity};
}

Words Daemon::Gen(const std::string& out, const Words& more, const std::string& identity) const {
  const bool has_params = std::ranges::count(more, "--params") > 0;
  return Remote(
      Words{"gen", "--out", out} + (has_params ? more : more + Words{"--params", kSmallSet}),
      identity);
}

std::unique_ptr<Client> Daemon::Connect(const std::string& identity) const {
  return Must(Client::Connect(address_, IdentityFolder{identity.empty() ? alice_ : identity}));
}

std::unique_ptr<v1::KeyService::Stub> Daemon::Stub(const std::string& identity) const {
  return v1::KeyService::NewStub(
      Must(OpenChannel(address_, IdentityFolder{identity.empty() ? alice_ : identity})));
}

v1::KeySpec Daemon::Spec(const std::string& params, uint64_t count) const {
  v1::KeySpec spec;
  spec.set_params(params);
  spec.set_count(count);
  spec.add_recipients()->set_public_key(AsText(recipient_.public_half().der()));
  return spec;
}

v1::Operation Daemon::Finished(Client& client, const v1::KeySpec& spec,
                               const std::string& request_id) {
  v1::Operation operation;
  CHECK(Eventually([&] {
    operation = Must(client.Submit(spec, request_id));
    return operation.state() != v1::Operation::STATE_RUNNING;
  }));
  return operation;
}

absl::StatusOr<std::vector<v1::Key>> Daemon::FetchAll(Client& client, const std::string& operation,
                                                      uint64_t first) {
  std::vector<v1::Key> all;
  KG_RETURN_IF_ERROR(
      client.Fetch(operation, first, [&](const v1::Progress&, const KeyMessages& keys) {
        all.insert(all.end(), keys.begin(), keys.end());
        return absl::OkStatus();
      }));
  return all;
}

std::string Daemon::AuditText() const {
  std::string text;
  for (const std::string& name : NamesIn(state_ + "/audit"))
    text += Slurp(state_ + "/audit/" + name);
  return text.substr(0, text.rfind('\n') + 1);
}

Outcome Daemon::VerifyAudit(const Words& more) const {
  return Keygroved(Words{"audit", "verify", "--state", state_} + more);
}

}  // namespace keygrove
