// What can be told of another tool's private key without computing a tree. None of it is secret.
#pragma once

#include <optional>
#include <string_view>

#include "schemes/wire.h"

namespace keygrove {

struct ForeignKey {
  std::string_view format;  // As `gen --format` names it.
  ParameterSet params;
  std::optional<PublicKey> public_key;  // Some files hold no root.
  SignatureIndex next_index;
  SignatureIndex end_index;
};

// Nothing for a file that does not name its parameter set, as wolfSSL's XMSS keys do not.
std::optional<ForeignKey> ReadForeignKey(ByteView file);

}  // namespace keygrove
