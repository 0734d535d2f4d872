// What `keygroved renew` and `rotate` do to a configuration. A server may be running on it: each
// file changes atomically, and in an order in which every state works. After a crash, each step is
// finished by running it again. docs/reference/rotation.md describes the steps.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "service/authority/setup.h"

namespace keygrove {

struct ServerCertificateOrder {
  std::vector<std::string> more_hosts;
  int days = kDefaultCertificateDays;
  ByteView authority_passphrase;
};

// For `key`, or else for the present certificate's. It needs none of the server's private keys.
absl::Status RenewServer(const ConfigFolder& config, const ServerCertificateOrder& order,
                         const std::optional<PublicHalf>& key = std::nullopt);

// Without a type, each of these keeps the present one.
absl::Status RotateServerKey(const ConfigFolder& config, const ServerCertificateOrder& order,
                             std::optional<TlsKeyType> type);
// The same in two steps, between which the authority's machine answers the request in that file.
absl::Status RequestServerKey(const ConfigFolder& config, std::optional<TlsKeyType> type,
                              const std::filesystem::path& request);
absl::Status FinishServerKey(const ConfigFolder& config);

enum class RotationStep : uint8_t {
  kBegin,   // The new key is trusted too.
  kSwitch,  // It does the signing.
  kFinish,  // The old one is trusted no more.
};

// Its error stops a step that would lock callers out.
using CheckCallers = std::function<absl::Status()>;

absl::Status RotateIssuer(const ConfigFolder& config, RotationStep step, ByteView passphrase,
                          const CheckCallers& check_callers);

struct AuthorityRotation {
  ServerCertificateOrder order;
  std::optional<TlsKeyType> type;
  bool has_lost_key = false;
};
absl::Status RotateAuthority(const ConfigFolder& config, RotationStep step,
                             const AuthorityRotation& rotation, const CheckCallers& check_callers);

}  // namespace keygrove
