// The files of a server's configuration and of its state.
#pragma once

#include <array>
#include <filesystem>
#include <string>

namespace keygrove {

inline constexpr char kEarlierIssuerPrefix[] = "issuer-";

// Where a key waits to take the place of this one.
inline std::filesystem::path NextKeyOf(std::filesystem::path key) {
  return key.replace_extension(".next.key");
}

struct ConfigFolder {
  std::filesystem::path path;
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  std::filesystem::path authority_key_elsewhere = {};

  std::filesystem::path policy() const { return path / "policy.toml"; }
  std::filesystem::path certificate() const { return path / "server.crt"; }
  std::filesystem::path key() const { return path / "server.key"; }
  // Whose client certificates count.
  std::filesystem::path authority() const { return path / "ca.crt"; }
  // Only for issuing and revoking. The server never reads it.
  std::filesystem::path authority_key() const {
    return authority_key_elsewhere.empty() ? path / "ca.key" : authority_key_elsewhere;
  }
  // The authorities with which the server renews callers' certificates, the newest last.
  std::filesystem::path renewers() const { return path / "renewal.crt"; }
  // Authorities that no longer count. What they have issued can still be named for revoking.
  std::filesystem::path retired_authorities() const { return path / "retired.crt"; }
  // Each of these two is there from the beginning of a rotation to its end.
  std::filesystem::path outgoing_authority() const { return path / "ca.old.crt"; }
  std::filesystem::path outgoing_issuer() const { return path / "issuer.old.pub"; }
  std::filesystem::path revocations() const { return path / "crl.pem"; }
  // All that `keygroved revoke` has revoked, in case the lists are lost.
  std::filesystem::path revoked() const { return path / "revoked.txt"; }
  // A copy of each caller's certificate, as SERIAL.crt. The server never reads them.
  std::filesystem::path issued() const { return path / "issued"; }
  // Signs the keys that stay sealed, and locks those that the server holds.
  std::filesystem::path issuer_key() const { return path / "issuer.key"; }
  std::filesystem::path issuer() const { return path / "issuer.pub"; }
  // An earlier issuer, whose key may still lock a held one. `suffix` is ".key" or ".pub".
  std::filesystem::path earlier_issuer(const std::string& fingerprint, const char* suffix) const {
    return path / (kEarlierIssuerPrefix + fingerprint.substr(0, 16) + suffix);
  }
  std::filesystem::path roster(const std::string& fleet) const {
    return path / (fleet + ".roster");
  }
  std::filesystem::path default_state() const { return path / "state"; }
};

struct StateFolder {
  std::filesystem::path path;

  std::filesystem::path database() const { return path / "operations.db"; }
  std::filesystem::path audit() const { return path / "audit"; }
  // The keys that stay on the server, and their database.
  std::filesystem::path held() const { return path / "held"; }
  std::filesystem::path held_database() const { return held() / "held.db"; }
  // Copies of the databases, while a backup is being taken.
  std::filesystem::path snapshots() const { return path / "snapshots"; }
  // Which device has which key.
  std::filesystem::path fleets() const { return path / "fleets.db"; }
  std::array<std::filesystem::path, 3> databases() const {
    return {database(), held_database(), fleets()};
  }
  std::filesystem::path metrics() const { return path / "metrics.prom"; }
  // The certificate that each caller has last used.
  std::filesystem::path callers() const { return path / "callers.jsonl"; }
  // All that the server has seen revoked.
  std::filesystem::path revoked() const { return path / "revoked.txt"; }
  // Holds room for cancelling and acknowledging on a full disk.
  std::filesystem::path reserve() const { return path / "reserve"; }
};

}  // namespace keygrove
