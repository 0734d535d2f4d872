// The private keys of pyhsslms 2.0, with which NXP's SPSDK signs. Keygrove only reads them.
#include <algorithm>

#include "keys/formats/foreign_key.h"
#include "schemes/lms/rules.h"

namespace keygrove {
namespace {

// Where the older layout has the number of signatures that are left.
constexpr uint32_t kListsAllTrees = 0x11111111;

// Both type codes, SEED, I and the next leaf. The tool gives all levels one set.
std::optional<ForeignKey> TopTree(ByteView bytes, uint32_t levels) {
  ByteReader reader(bytes);
  std::optional<ForeignKey> key =
      KeyOfLevels("pyhsslms", std::vector(levels, TakeLmsTypes(reader)), 0);
  if (!key.has_value()) return std::nullopt;
  key->seeds = TakeSeedAndId(reader, key->params);
  const uint32_t leaf = std::min(reader.TakeU32(), LeavesUnder(RootOf(key->params.top())));
  key->next_index = SignatureIndex(leaf) << key->params.HeightFrom(1);
  key->has_random_trees = levels > 1;
  if (!reader.ended_exactly()) return std::nullopt;
  return key;
}

}  // namespace

std::optional<ForeignKey> FromPyhsslmsTree(ByteView file) {
  std::optional<ForeignKey> key = TopTree(file, 1);
  if (!key.has_value()) return std::nullopt;
  key->profile = "spsdk";
  if (key->next_index == 0) {
    key->index_doubt = "SPSDK leaves its key files at index 0, even after it has signed";
  }
  return key;
}

std::optional<ForeignKey> FromPyhsslmsHss(ByteView file) {
  ByteReader reader(file);
  const uint32_t levels = reader.TakeU32();
  if (levels < 1 || levels > kMaxHssLevels) return std::nullopt;
  if (reader.TakeU32() != kListsAllTrees) return TopTree(reader.Take(reader.left()), levels);
  const ByteView top = reader.Take(reader.TakeU32());
  // Each lower tree follows its parent's signature of it.
  for (uint32_t field = 0; field < 2 * (levels - 1); ++field) reader.Take(reader.TakeU32());
  if (!reader.ended_exactly()) return std::nullopt;
  return TopTree(top, levels);
}

}  // namespace keygrove
