// The policy, keys, certificates and revocations in force, kept in step with their files.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/files/state_file.h"
#include "base/json_line.h"
#include "rpc/pem.h"
#include "service/access/chain_memo.h"
#include "service/access/issuer_keys.h"
#include "service/access/policy.h"
#include "service/access/revoked.h"
#include "service/access/tls_listener.h"
#include "service/layout.h"

namespace keygrove {

struct AccessRules {
  std::shared_ptr<const Policy> policy;
  std::shared_ptr<const Authorities> authorities;
  std::shared_ptr<const IssuerKeys> issuers;
  std::shared_ptr<const std::vector<RevocationList>> revocations;
  std::shared_ptr<const RevokedSet> ever_revoked = std::make_shared<const RevokedSet>();
  std::shared_ptr<ChainMemo> chains = std::make_shared<ChainMemo>();  // Under these very rules.
  absl::Time certificate_expiry;
  std::string server_key;  // Its fingerprint.

  // An error while any part's last reload has failed.
  absl::Status health;
  // An error while a file cannot be read. It may take a right away, so no key should leave.
  absl::Status certainty;
};

// Thread-safe.
class AccessFiles {
 public:
  // `part` is "policy", "certificates", "issuer" or "revocations".
  struct Observer {
    // Runs before any call sees the new rules, and in Load for new revocations. After an error the
    // part is loaded again.
    std::function<absl::Status(const Record& changes)> record;
    // Runs for each reload, but not when a retry fails as the last one did.
    std::function<void(std::string_view part, const absl::Status& outcome)> report;
  };

  // The caller must hold the lock on `state`.
  static absl::StatusOr<std::unique_ptr<AccessFiles>> Load(ConfigFolder config, StateFolder state,
                                                           SecretBytes issuer_passphrase,
                                                           Observer observer);

  // First reloads each part whose files have changed, or whose last reload failed. A part that
  // does not load stays as it was.
  AccessRules Current();

  // As the last call to Current has left it.
  KeyPair issuer();

  // For the record of the server's start: its keys and the whole policy.
  const Record& first_rules() const { return first_rules_; }

  const TlsListener& listener() const { return listener_; }

 private:
  // Why a part is not as its files say.
  struct Fault {
    enum class Kind : uint8_t {
      kInDoubt,   // The new version may take a right away, but is unusable or not recorded.
      kHarmless,  // One of the server's own keys is unusable, and the old one serves.
      kUnkept,    // All rules apply, but a file is missing or out of date. The server can start.
    };
    Kind kind = Kind::kHarmless;
    absl::Status status;
  };

  struct Part {
    std::string_view name;
    std::vector<std::filesystem::path> files;
    Fault (AccessFiles::*load)();
    std::string stamp = "";
    Fault fault = {};
  };

  AccessFiles(ConfigFolder config, StateFolder state, SecretBytes issuer_passphrase,
              Observer observer);

  void Refresh(Part& part);
  absl::Status RecordOf(std::string_view part, Record changes) const;
  absl::Status RecordChanges(std::string_view part);
  absl::Status RecordRevocations(const RevokedSet& kept);
  Fault LoadPolicy();
  Fault LoadCertificates();
  Fault LoadIssuer();
  Fault LoadRevocations();

  const ConfigFolder config_;
  const StateFolder state_;
  const Observer observer_;
  std::mutex mutex_;
  IssuerReader issuer_reader_;
  std::vector<Part> parts_;
  AccessRules rules_;
  // As far as the audit log knows.
  std::shared_ptr<const Policy> recorded_policy_;
  std::optional<RevokedSet> recorded_revoked_;
  Record first_rules_;
  TlsListener listener_;
};

// Keeps two commands from changing a configuration at once, or one from reading it meanwhile.
inline absl::StatusOr<StateFile> LockConfig(const ConfigFolder& config) {
  return StateFile::Hold(config.policy());
}

absl::StatusOr<Policy> ReadPolicy(const std::filesystem::path& path);
absl::StatusOr<Authorities> ReadAuthorities(const ConfigFolder& config);

}  // namespace keygrove
