// What can be told of another tool's private key without computing a tree. None of it is secret.
#pragma once

#include <optional>
#include <string_view>

#include <vector>
#include "schemes/core/byte_reader.h"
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

// The readers that it tries. Each is in its tool's file, beside the writer.
std::optional<ForeignKey> FromPkcs8(ByteView file);
std::optional<ForeignKey> FromXmssReference(ByteView file);
std::optional<ForeignKey> FromWolfBoot(ByteView file);
std::optional<ForeignKey> FromWolfSslLms(ByteView file);
// These take what PKCS#8 wraps.
std::optional<ForeignKey> BotanHss(ByteView bytes);
std::optional<ForeignKey> BotanXmss(ByteView bytes);
std::optional<ForeignKey> BouncyCastleLms(ByteView bytes);
std::optional<ForeignKey> BouncyCastleXmss(ByteView bytes, std::string_view scheme);
// These take what HssCore and XmssCore write. With the public key, the width of the index tells
// XMSS from XMSS^MT.
std::optional<ForeignKey> FromHssCore(ByteView core, std::string_view format);
std::optional<ForeignKey> FromXmssCore(ByteView core, ByteView public_key, std::string_view format);

// What the readers share.
ForeignKey KeyOfSet(std::string_view format, const ParameterSet& params, uint64_t index);
std::optional<ForeignKey> KeyOfLevels(std::string_view format,
                                      const std::vector<const ParameterSet*>& levels,
                                      uint64_t index);
void SetPublicKey(ForeignKey& key, ByteView public_seed, ByteView root);
const ParameterSet* TakeLmsTypes(ByteReader& reader);
const ParameterSet* FindXmssType(uint32_t type, std::string_view scheme);

}  // namespace keygrove
