#include "keys/formats/foreign_key.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_join.h"
#include "schemes/lms/rules.h"
#include "schemes/xmss/sets.h"

namespace keygrove {

ForeignKey KeyOfSet(std::string_view format, const ParameterSet& params, uint64_t index) {
  return {format, params, std::nullopt, index, SignatureCount(params)};
}

std::optional<ForeignKey> KeyOfLevels(std::string_view format,
                                      const std::vector<const ParameterSet*>& levels,
                                      uint64_t index) {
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

SecretBytes TakeSeedAndId(ByteReader& reader, const ParameterSet& params) {
  const ByteView seed = reader.Take(params.top().leaf.n);
  return JoinSecret({reader.Take(kLmsIdSize), seed});
}

const ParameterSet* FindXmssType(uint32_t type, std::string_view scheme) {
  const auto found = std::ranges::find_if(XmssSets(), [&](const ParameterSet& set) {
    return set.top().tree_type == type && SchemeName(set) == scheme;
  });
  return found == XmssSets().end() ? nullptr : &*found;
}

std::optional<ForeignKey> ReadForeignKey(ByteView file) { return ReadForeignKey(file, {}); }

std::optional<ForeignKey> ReadForeignKey(ByteView file, const std::vector<PublicKey>& readings) {
  std::optional<ForeignKey> key;
  for (const auto read : {FromPkcs8, FromXmssReference, FromWolfBoot, FromWolfSslLms,
                          FromPyhsslmsTree, FromPyhsslmsHss}) {
    if (!key.has_value()) key = read(file);
  }
  if (!key.has_value() && !readings.empty()) {
    const Bytes raw = EncodePublicKey(readings.front());
    key = FromXmssCore(file, raw, "wolfssl");
    // Without PKCS#8 around it, Caliptra's private key has the very layout of its public key.
    if (!key.has_value() && !AsText(raw).ends_with(AsText(file))) key = CaliptraLms(file);
  }
  // Some tools mark a spent key with an index of all ones.
  if (key.has_value()) key->next_index = std::min(key->next_index, key->end_index);
  return key;
}

}  // namespace keygrove
