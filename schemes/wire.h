// Public keys and signatures, as values and as the RFCs' bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/params.h"
#include "schemes/scheme.h"

namespace keygrove {

struct PublicKey {
  TreeParams top;
  size_t levels = 1;
  Bytes public_seed;
  Node root;

  bool operator==(const PublicKey&) const = default;
};

// One level's part of a signature.
struct TreeSignature {
  TreeSpec tree;
  LeafIndex leaf = 0;
  Node randomizer;
  std::vector<Node> values;
  std::vector<Node> path;
  std::optional<Node> root;  // If the signature or the public key states it.
};

// The top level first.
using Signature = std::vector<TreeSignature>;

class WireRules {
 public:
  virtual ~WireRules() = default;

  // "xmss", "xmssmt", "lms" or "hss".
  virtual std::string_view SchemeName(size_t levels) const = 0;

  virtual Bytes EncodePublicKey(const PublicKey& key) const = 0;
  // Every way to read the bytes.
  virtual std::vector<PublicKey> ParsePublicKey(ByteView bytes) const = 0;

  virtual Bytes EncodeSignature(const Signature& signature) const = 0;
  // DataLoss, with the cause, unless the bytes have exactly the form of one of `key`'s.
  virtual absl::StatusOr<Signature> ParseSignature(const PublicKey& key, ByteView bytes) const = 0;

  virtual size_t PublicKeySize(const ParameterSet& params) const = 0;
  virtual size_t SignatureSize(const ParameterSet& params) const = 0;
};

// Above that of XMSSMT-SHA2_60/12_512, the largest.
inline constexpr size_t kMaxSignatureSize = 128 << 10;

const WireRules& LmsWire();
const WireRules& XmssWire();
inline const WireRules& WireFor(const TreeParams& tree) {
  return tree.leaf.scheme == Scheme::kLms ? LmsWire() : XmssWire();
}

inline std::string_view SchemeName(const ParameterSet& params) {
  return WireFor(params.top()).SchemeName(params.levels.size());
}
inline std::string_view SchemeName(const PublicKey& key) {
  return WireFor(key.top).SchemeName(key.levels);
}
inline Bytes EncodePublicKey(const PublicKey& key) { return WireFor(key.top).EncodePublicKey(key); }

// Empty if the bytes are no public key. XMSS and XMSS^MT number their sets alike, so there may be
// two readings. LMS is read as HSS or bare.
std::vector<PublicKey> ParsePublicKey(ByteView bytes);

// The parameter set's name. An HSS key tells only that of its top level.
std::string ParamsName(const PublicKey& key);

// SHA-256 of a raw public key, in hex.
std::string Fingerprint(ByteView public_key);

SignatureIndex IndexOf(const Signature& signature);

// One LMS tree's key or signature without HSS's leading count, and back.
inline ByteView WithoutHssCount(ByteView bytes) { return bytes.subspan(4); }
Bytes WithHssCount(uint32_t count, ByteView bare);

// RFC 8554, sections 5.3 and 5.4.
Bytes EncodeLmsPublicKey(const TreeParams& params, ByteView id, const Node& root);
Bytes EncodeLmsSignature(const TreeSignature& part);

}  // namespace keygrove
