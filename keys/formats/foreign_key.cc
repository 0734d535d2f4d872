#include "keys/formats/foreign_key.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/openssl.h"
#include "base/text.h"
#include "keys/formats/parts.h"
#include "keys/public/key_info.h"
#include "schemes/core/byte_reader.h"
#include "schemes/lms/rules.h"
#include "schemes/xmss/rules.h"
#include "schemes/xmss/sets.h"

namespace keygrove {
namespace {

using Reading = std::optional<ForeignKey>;
using Levels = std::vector<const ParameterSet*>;
using PrivateKeyInfo = Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free>;

// The index and a byte for each level, before SEED and I.
constexpr size_t kHssCoreHeader = 8 + kMaxHssLevels;

ForeignKey KeyOfSet(std::string_view format, const ParameterSet& params, uint64_t index) {
  return {format, params, std::nullopt, index, SignatureCount(params)};
}

Reading KeyOfLevels(std::string_view format, const Levels& levels, uint64_t index) {
  if (std::ranges::count(levels, nullptr) > 0) return std::nullopt;
  const absl::StatusOr<ParameterSet> params = FindParameterSet(absl::StrJoin(
      levels, ",", [](std::string* out, const ParameterSet* level) { out->append(level->name); }));
  if (!params.ok()) return std::nullopt;
  return KeyOfSet(format, *params, index);
}

void SetPublicKey(ForeignKey& key, ByteView public_seed, ByteView root) {
  key.public_key = {key.params.top(), key.params.levels.size(), ToBytes(public_seed),
                    NodeFrom(root)};
}

const ParameterSet* TakeLmsTypes(ByteReader& reader) {
  const uint32_t tree_type = reader.TakeU32();
  return FindLmsTypes(tree_type, reader.TakeU32());
}

const ParameterSet* FindXmssType(uint32_t type, std::string_view scheme) {
  const auto found = std::ranges::find_if(XmssSets(), [&](const ParameterSet& set) {
    return set.top().tree_type == type && SchemeName(set) == scheme;
  });
  return found == XmssSets().end() ? nullptr : &*found;
}

Reading BotanHss(ByteView bytes) {
  ByteReader reader(bytes);
  const uint32_t count = reader.TakeU32();
  const uint64_t index = reader.TakeInteger(8);
  if (count > kMaxHssLevels) return std::nullopt;
  Levels levels(count);
  for (const ParameterSet*& level : levels) level = TakeLmsTypes(reader);
  Reading key = KeyOfLevels("botan", levels, index);
  if (key.has_value()) reader.Take(key->params.top().leaf.n + kLmsIdSize);
  return reader.ended_exactly() ? key : std::nullopt;
}

Reading BotanXmss(ByteView bytes) {
  ByteReader reader(bytes);
  const ParameterSet* set = FindXmssType(reader.TakeU32(), "xmss");
  if (set == nullptr) return std::nullopt;
  const int n = set->top().leaf.n;
  const ByteView root = reader.Take(n);
  const ByteView public_seed = reader.Take(n);
  ForeignKey key = KeyOfSet("botan", *set, reader.TakeU32());
  reader.Take(2 * n);
  // Older releases leave out the last byte, which names the derivation.
  if (reader.overran() || reader.left() > 1) return std::nullopt;
  SetPublicKey(key, public_seed, root);
  return key;
}

struct BouncyCastleTree {
  const ParameterSet* set = nullptr;
  ByteView id;
  uint32_t next_leaf = 0;
  uint32_t end_leaf = 0;
  ByteView root;  // Empty if the tree comes without its nodes.
};

BouncyCastleTree TakeBouncyCastleTree(ByteReader& reader, bool has_nodes) {
  BouncyCastleTree tree;
  if (reader.TakeU32() != 0) return {};
  tree.set = TakeLmsTypes(reader);
  if (tree.set == nullptr) return {};
  tree.id = reader.Take(kLmsIdSize);
  tree.next_leaf = reader.TakeU32();
  tree.end_leaf = reader.TakeU32();
  reader.Take(reader.TakeU32());  // SEED.
  const size_t n = tree.set->top().leaf.n;
  if (has_nodes) tree.root = reader.Take(reader.TakeU32() * n).subspan(0, n);
  return tree;
}

Reading BouncyCastleLms(ByteView bytes) {
  ByteReader reader(bytes);
  const uint32_t count = reader.TakeU32();
  if (count < 1 || count > kMaxHssLevels) return std::nullopt;
  // A lone tree starts with a zero and its type, where HSS has its version and its levels again.
  ByteReader ahead = reader;
  const uint32_t version = ahead.TakeU32();
  const bool is_hss = ahead.TakeU32() == count;
  uint64_t index = 0;
  uint64_t end = 0;
  if (is_hss) {
    reader = ahead;
    index = reader.TakeInteger(8);
    end = reader.TakeInteger(8);
    reader.Take(1);
  }
  // Older releases keep no nodes.
  constexpr size_t kLargestTreeWithoutNodes = 72;
  const bool has_nodes = is_hss ? version > 0 : reader.left() > kLargestTreeWithoutNodes;
  const BouncyCastleTree top = TakeBouncyCastleTree(reader, has_nodes);
  Levels levels = {top.set};
  while (levels.size() < count) levels.push_back(TakeBouncyCastleTree(reader, has_nodes).set);
  Reading key = KeyOfLevels("bouncycastle", levels, is_hss ? index : top.next_leaf);
  if (!key.has_value() || reader.overran()) return std::nullopt;
  key->end_index = is_hss ? end : top.end_leaf;
  if (!top.root.empty()) SetPublicKey(*key, top.id, top.root);
  return key;
}

Reading BouncyCastleXmss(ByteView bytes, std::string_view scheme) {
  ByteReader reader(bytes);
  const ParameterSet* set = FindXmssType(reader.TakeU32(), scheme);
  if (set == nullptr) return std::nullopt;
  const int n = set->top().leaf.n;
  const size_t levels = set->levels.size();
  ForeignKey key =
      KeyOfSet("bouncycastle", *set, reader.TakeInteger(XmssIndexSize(set->top(), levels)));
  reader.Take(2 * n);
  const ByteView public_seed = reader.Take(n);
  const ByteView root = reader.Take(n);
  // The state has the last index, which is an early one in a shard of a key.
  if (AsText(reader.Take(8)).starts_with("BD")) {
    if (levels == 1) reader.Take(8);
    key.end_index = SignatureIndex(reader.TakeInteger(levels == 1 ? 4 : 8)) + 1;
  }
  if (reader.overran()) return std::nullopt;
  SetPublicKey(key, public_seed, root);
  return key;
}

Reading SlhDsaKey(const ParameterSet& set, ByteView bytes) {
  const size_t n = set.top().leaf.n;
  if (bytes.size() != 4 * n) return std::nullopt;
  ForeignKey key = KeyOfSet("pkcs8", set, 0);
  SetPublicKey(key, bytes.subspan(2 * n, n), bytes.last(n));
  return key;
}

PrivateKeyInfo DecodePrivateKeyInfo(ByteView file) {
  PrivateKeyInfo info = FromDer<PKCS8_PRIV_KEY_INFO_free>(d2i_PKCS8_PRIV_KEY_INFO, file);
  const absl::StatusOr<SecretBytes> text = ToUtf8(file);
  uint8_t* der = nullptr;
  long size = 0;  // NOLINT(google-runtime-int)
  const auto ask_no_one = [](char*, int, int, void*) { return -1; };
  if (info == nullptr && text.ok() &&
      PEM_bytes_read_bio_secmem(&der, &size, nullptr, PEM_STRING_PKCS8INF,
                                ReaderOf(text->Reveal()).get(), ask_no_one, nullptr) == 1) {
    info = FromDer<PKCS8_PRIV_KEY_INFO_free>(d2i_PKCS8_PRIV_KEY_INFO,
                                             {der, static_cast<size_t>(size)});
    OPENSSL_secure_clear_free(der, size);
  }
  ERR_clear_error();
  return info;
}

Reading FromPkcs8(ByteView file) {
  const PrivateKeyInfo info = DecodePrivateKeyInfo(file);
  const ASN1_OBJECT* algorithm = nullptr;
  const uint8_t* data = nullptr;
  int size = 0;
  if (info == nullptr || PKCS8_pkey_get0(&algorithm, &data, &size, nullptr, info.get()) != 1) {
    return std::nullopt;
  }
  const std::string identifier = DottedIdentifier(algorithm);
  if (const ParameterSet* set = SetWithIdentifier(identifier)) {
    return SlhDsaKey(*set, ByteView(data, size));
  }
  if (identifier == kBotanHssIdentifier) return BotanHss(ByteView(data, size));
  const auto inner = FromDer<ASN1_STRING_clear_free>(d2i_ASN1_OCTET_STRING, ByteView(data, size));
  if (inner == nullptr) return std::nullopt;
  const ByteView bytes(inner->data, inner->length);
  if (identifier == RowOf(Scheme::kLms).aliases.front().identifier) return BouncyCastleLms(bytes);
  for (const SchemeAlias& alias : RowOf(Scheme::kXmss).aliases) {
    if (identifier == alias.identifier) return BouncyCastleXmss(bytes, alias.name);
    if (identifier == alias.older_identifier && alias.name == "xmss") return BotanXmss(bytes);
  }
  return std::nullopt;
}

// What HssCore writes.
Reading FromHssCore(ByteView core, std::string_view format) {
  ByteReader reader(core);
  const uint64_t index = reader.TakeInteger(8);
  Bytes types = reader.TakeBytes(kMaxHssLevels);
  while (!types.empty() && types.back() == 0xff) types.pop_back();
  Levels levels;
  for (const uint8_t type : types) {
    const auto found = std::ranges::find_if(LmsSets(), [&](const ParameterSet& set) {
      return HssTypeByte(set.top()) == type &&
             std::cmp_equal(reader.left(), set.top().leaf.n + kLmsIdSize);
    });
    levels.push_back(found == LmsSets().end() ? nullptr : &*found);
  }
  return levels.empty() ? std::nullopt : KeyOfLevels(format, levels, index);
}

Reading FromWolfSslLms(ByteView file) {
  for (const size_t n : {32, 24}) {
    const size_t core_size = kHssCoreHeader + n + kLmsIdSize;
    if (file.size() < core_size) continue;
    const ByteView core = file.last(core_size);
    // A key with a stored state starts with its next leaf, SEED and I.
    const bool has_state =
        file.size() > 2 * core_size && file.subspan(4 + n, kLmsIdSize) == core.last(kLmsIdSize);
    if (!has_state && file.size() > core_size) continue;
    Reading key = FromHssCore(core, has_state ? "wolfssl-lms-state" : "wolfssl");
    if (!key.has_value()) continue;
    // Where hash-sigs has the set, the two tools' files are the same.
    const LeafParams& leaf = key->params.top().leaf;
    if (!has_state && leaf.hash == HashFunction::kSha256 && n == 32) key->format = "hash-sigs";
    return key;
  }
  return std::nullopt;
}

// What XmssCore writes, for a key whose public half the file has too. The index's width then tells
// XMSS from XMSS^MT.
Reading FromXmssCore(ByteView core, ByteView public_key, std::string_view format) {
  for (const PublicKey& key : ParsePublicKey(public_key)) {
    if (key.top.leaf.scheme != Scheme::kXmss) continue;
    const int n = key.top.leaf.n;
    ByteReader reader(core);
    const uint64_t index = reader.TakeInteger(XmssIndexSize(key.top, key.levels));
    reader.Take(2 * n);
    if (reader.Take(2 * n) != public_key.last(2 * n)) continue;
    if (format == "xmss-reference" && reader.left() > 0) format = "xmss-reference-fast";
    ForeignKey found = KeyOfSet(format, *FindXmssType(key.top.tree_type, SchemeName(key)), index);
    found.public_key = key;
    return found;
  }
  return std::nullopt;
}

Reading FromXmssReference(ByteView file) {
  for (const size_t n : {24, 32, 64}) {
    ByteReader reader(file);
    const ByteView public_key = reader.Take(4 + 2 * n);
    reader.Take(4);
    if (reader.overran()) continue;
    if (Reading key = FromXmssCore(file.last(reader.left()), public_key, "xmss-reference")) {
      return key;
    }
  }
  return std::nullopt;
}

Reading FromWolfBoot(ByteView file) {
  constexpr size_t kHssCoreSize = kHssCoreHeader + 32 + kLmsIdSize;
  constexpr size_t kXmssPublicKeySize = 68;
  if (file.size() <= kXmssPublicKeySize) return std::nullopt;
  Reading key = FromHssCore(file.first(kHssCoreSize), "wolfboot");
  for (const PublicKey& public_key : ParsePublicKey(file.subspan(kHssCoreSize))) {
    if (!key.has_value() || public_key.top != key->params.top()) continue;
    key->public_key = public_key;
    return key;
  }
  return FromXmssCore(file, file.last(kXmssPublicKeySize), "wolfboot");
}

}  // namespace

std::optional<ForeignKey> ReadForeignKey(ByteView file) {
  for (const auto read : {FromPkcs8, FromXmssReference, FromWolfBoot, FromWolfSslLms}) {
    Reading key = read(file);
    if (!key.has_value()) continue;
    // Some tools mark a spent key with an index of all ones.
    key->next_index = std::min(key->next_index, key->end_index);
    return key;
  }
  return std::nullopt;
}

}  // namespace keygrove
