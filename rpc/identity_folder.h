// The files of a caller's identity.
#pragma once

#include <filesystem>

#include "keys/sealing/trust.h"

namespace keygrove {

struct IdentityFolder {
  std::filesystem::path path;

  std::filesystem::path certificate() const { return path / "client.crt"; }
  std::filesystem::path key() const { return path / "client.key"; }
  // Whose server certificates count.
  std::filesystem::path authority() const { return path / "ca.crt"; }
  std::filesystem::path issuer() const { return path / kServerIssuerFile; }
};

}  // namespace keygrove
