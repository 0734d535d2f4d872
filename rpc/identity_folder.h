// The files of a caller's identity.
#pragma once

#include <filesystem>

#include "keys/sealing/trust.h"

namespace keygrove {

struct IdentityFolder {
  std::filesystem::path path;
  bool tries_renewal = false;  // A new certificate proves itself before it replaces the old one.

  std::filesystem::path certificate() const {
    return path / (tries_renewal ? "client.next.crt" : "client.crt");
  }
  std::filesystem::path key() const { return path / "client.key"; }
  std::filesystem::path request() const { return path / "client.csr"; }
  // Whose server certificates count.
  std::filesystem::path authority() const { return path / "ca.crt"; }
  std::filesystem::path issuer() const { return path / kServerIssuerFile; }
};

}  // namespace keygrove
