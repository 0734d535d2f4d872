// What a keygrove_public_key holds.
#pragma once

#include <string>
#include <vector>

#include "client/c/boundary.h"
#include "client/signing/verifier.h"

struct keygrove_public_key {  // NOLINT(readability-identifier-naming): keygrove.h names it.
  explicit keygrove_public_key(std::vector<keygrove::PublicKey> keys, bool takes_bare = true);

  // Two for raw bytes that could be XMSS or XMSS^MT, and otherwise one.
  std::vector<keygrove::PublicKey> readings;
  keygrove::Verifier verifier;
  std::string scheme;
  std::string params;
  bool is_bare = false;  // Its raw form lacks HSS's leading count.
};

namespace keygrove::c {

// A program that links the library has no way to opt in to an experimental scheme.
absl::Status CheckIsStandard(const TreeParams& top);

}  // namespace keygrove::c
