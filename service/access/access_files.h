// The policy, certificates and revocations in force, kept in step with their files.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "rpc/pem.h"
#include "service/access/policy.h"
#include "service/access/tls_listener.h"
#include "service/layout.h"

namespace keygrove {

struct AccessRules {
  std::shared_ptr<const Policy> policy;
  std::shared_ptr<const std::vector<Certificate>> authorities;
  std::shared_ptr<const std::vector<RevocationList>> revocations;
  absl::Time certificate_expiry;
};

// Thread-safe.
class AccessFiles {
 public:
  // `part` is "policy", "certificates" or "revocations".
  using ReloadLog = std::function<void(std::string_view part, const absl::Status& outcome)>;

  static absl::StatusOr<std::unique_ptr<AccessFiles>> Load(ConfigFolder config, ReloadLog log);

  // First reloads each part whose files have changed. A part that does not load stays as it was.
  AccessRules Current();

  const TlsListener& listener() const { return listener_; }

 private:
  struct Part {
    std::string_view name;
    std::vector<std::filesystem::path> files;
    absl::Status (AccessFiles::*load)();
    std::string stamp = "";
  };

  AccessFiles(ConfigFolder config, ReloadLog log);

  absl::Status LoadPolicy();
  absl::Status LoadCertificates();
  absl::Status LoadRevocations();

  const ConfigFolder config_;
  const ReloadLog log_;
  std::mutex mutex_;
  std::vector<Part> parts_;
  AccessRules rules_;
  TlsListener listener_;
};

absl::StatusOr<Policy> ReadPolicy(const std::filesystem::path& path);

}  // namespace keygrove
