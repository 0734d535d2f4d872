// A hash tree over statements, so that one signature of its root vouches for each of them alone.
// docs/reference/envelope.md defines it.
#pragma once

#include <string_view>
#include <vector>

#include "base/crypto/sha256.h"

namespace keygrove {

class StatementTree {
 public:
  static Sha256Digest LeafOf(std::string_view statement);

  // The size of `path` must be a multiple of a digest's.
  static Sha256Digest RootFrom(Sha256Digest leaf, ByteView path);

  // There must be at least one leaf.
  explicit StatementTree(std::vector<Sha256Digest> leaves);

  Bytes PathOf(size_t leaf) const;

 private:
  std::vector<std::vector<Sha256Digest>> levels_;
};

}  // namespace keygrove
