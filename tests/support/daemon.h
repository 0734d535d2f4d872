// A real keygroved on loopback, with a configuration and a caller, "alice", of its own.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/client.h"
#include "keygrove/v1/key_service.grpc.pb.h"
#include "tests/support/child.h"
#include "tests/support/signing.h"
#include "tests/support/vectors.h"

namespace keygrove {

Outcome Keygroved(const Words& arguments);

class Daemon : public testing::Test {
 protected:
  Daemon();

  // After the first time, on the same port.
  void Start(const Words& flags = {});
  Outcome Stop(int signal);

  Outcome Health(const Words& more = {}) const;
  // These wait for it.
  bool BecomesReady(bool ready = true) const;
  bool Logs(const std::string& text) const;
  bool Measures(const std::string& text) const;
  // Working, it would use a whole core or more.
  bool IsIdle() const;

  void Revoke(const std::string& identity) const;

  std::string AddCaller(const std::string& name);
  // Replaces the first `from` in the named caller's table.
  void EditPolicy(const std::string& from, const std::string& to,
                  const std::string& caller = "alice");

  // `words`, then the flags that name this server and an identity, by default alice's.
  Words Remote(Words words, const std::string& identity = "") const;
  Words Gen(const std::string& out, const Words& more = {}, const std::string& identity = "") const;
  std::unique_ptr<Client> Connect(const std::string& identity = "") const;

  // For calls that Client does not offer, such as one that is never read.
  std::unique_ptr<v1::KeyService::Stub> Stub(const std::string& identity = "") const;

  // For keys sealed to recipient_.
  v1::KeySpec Spec(const std::string& params, uint64_t count = 1) const;
  // Once all its keys are stored.
  static v1::Operation Finished(Client& client, const v1::KeySpec& spec,
                                const std::string& request_id);
  static absl::StatusOr<std::vector<v1::Key>> FetchAll(Client& client, const std::string& operation,
                                                       uint64_t first = 0);

  std::string AuditText() const;
  std::vector<Fields> Audit() const { return ReadJsonLines(AuditText()); }
  Outcome VerifyAudit(const Words& more = {}) const;

  ScratchFolder scratch_;
  const std::string config_ = scratch_ / "config";
  std::string state_ = config_ + "/state";  // As this process reaches it.
  const std::string out_ = scratch_ / "keys";
  std::string alice_;
  const KeyPair recipient_ = Must(KeyPair::Generate(KeyUse::kRecipient));
  std::string address_ = "127.0.0.1:0";
  std::function<void()> prepare_server_;  // Runs between fork and exec.
  std::optional<Child> server_;
};

MATCHER_P(HasRecord, fields, testing::PrintToString(fields)) {
  return testing::ExplainMatchResult(testing::Contains(testing::IsSupersetOf(fields)), arg,
                                     result_listener);
}

}  // namespace keygrove
