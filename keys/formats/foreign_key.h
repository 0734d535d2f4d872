// Another tool's private key, as far as it can be read without computing a tree.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/secret.h"
#include "schemes/core/byte_reader.h"
#include "schemes/wire.h"

namespace keygrove {

struct ForeignKey {
  std::string_view format;  // As `gen --format` names it, or else the tool.
  ParameterSet params;
  std::optional<PublicKey> public_key;  // Some files hold no root.
  SignatureIndex next_index;
  SignatureIndex end_index;
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  SecretBytes seeds = {};  // As TreeRules::SeedLayout describes them.

  // Unless empty, why the key may have signed at `next_index` or after it.
  std::string_view index_doubt = "";
  // The profile of the verifier that the tool signs for, if any.
  std::string_view profile = "";
  // The LMS signature by which each upper tree of an HSS key has signed the one below, if the file
  // has them.
  // NOLINTNEXTLINE(readability-redundant-member-init): so that an initializer may leave it out.
  std::vector<Bytes> links = {};
  // The lower trees do not follow from the seeds, so `next_index` starts an unused top leaf.
  bool has_random_trees = false;
};

// Nothing for a file that does not name its parameter set, as wolfSSL's XMSS keys do not.
std::optional<ForeignKey> ReadForeignKey(ByteView file);

// Also reads the files that only their public key can explain. `readings` are that key's.
std::optional<ForeignKey> ReadForeignKey(ByteView file, const std::vector<PublicKey>& readings);

// The readers that they try. Each is in its tool's file, beside any writer.
std::optional<ForeignKey> FromPkcs8(ByteView file);
std::optional<ForeignKey> FromXmssReference(ByteView file);
std::optional<ForeignKey> FromWolfBoot(ByteView file);
std::optional<ForeignKey> FromWolfSslLms(ByteView file);
std::optional<ForeignKey> FromPyhsslmsTree(ByteView file);
std::optional<ForeignKey> FromPyhsslmsHss(ByteView file);
// These take what PKCS#8 wraps.
std::optional<ForeignKey> BotanHss(ByteView bytes);
std::optional<ForeignKey> BotanXmss(ByteView bytes);
std::optional<ForeignKey> BouncyCastleLms(ByteView bytes);
std::optional<ForeignKey> BouncyCastleXmss(ByteView bytes, std::string_view scheme);
std::optional<ForeignKey> CaliptraLms(ByteView bytes);
// These take what HssCore and XmssCore write. With the public key, the width of the index tells
// XMSS from XMSS^MT.
std::optional<ForeignKey> FromHssCore(ByteView core, std::string_view format);
std::optional<ForeignKey> FromXmssCore(ByteView core, ByteView public_key, std::string_view format);

// Whether the file has the layout of hash-sigs before June 2019, or with SECRET_METHOD 0 or 1.
bool IsEarlyHashSigsKey(ByteView file);

// What the readers share.
ForeignKey KeyOfSet(std::string_view format, const ParameterSet& params, uint64_t index);
std::optional<ForeignKey> KeyOfLevels(std::string_view format,
                                      const std::vector<const ParameterSet*>& levels,
                                      uint64_t index);
void SetPublicKey(ForeignKey& key, ByteView public_seed, ByteView root);
const ParameterSet* TakeLmsTypes(ByteReader& reader);
// Takes SEED and then I, and gives them as a key's seeds.
SecretBytes TakeSeedAndId(ByteReader& reader, const ParameterSet& params);
const ParameterSet* FindXmssType(uint32_t type, std::string_view scheme);

}  // namespace keygrove
