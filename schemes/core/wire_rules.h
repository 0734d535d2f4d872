// Public keys and signatures as values, and what a scheme must say of their bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/core/parameter_set.h"
#include "schemes/core/rules.h"

namespace keygrove {

// Which of SLH-DSA's two kinds of signature a key is for, as its object identifier says. RFC 9909
// keeps them apart.
enum class KeyMode : uint8_t {
  kUnstated,  // It came without an identifier, or is of another scheme.
  // A lone public key under a pure identifier. Tools that know no other identifier also write this
  // one for a key that signs pre-hashes, so it binds nobody.
  kPresumablyPure,
  kPure,
  kPrehash,
};

struct PublicKey {
  TreeParams top;
  size_t levels = 1;
  Bytes public_seed;
  Node root;
  KeyMode mode = KeyMode::kUnstated;

  // It is the same key in every mode.
  bool operator==(const PublicKey& other) const {
    return top == other.top && levels == other.levels && public_seed == other.public_seed &&
           root == other.root;
  }
};

// One level's part of a signature.
struct TreeSignature {
  TreeSpec tree;
  LeafIndex leaf = 0;
  Node randomizer;
  std::vector<Node> values;
  std::vector<Node> path;
  std::optional<Node> root;  // If the signature or the public key states it.
  uint64_t counter = 0;      // For WOTS-BR and WOTS+C: what is hashed after the message.
};

// The top level first.
using Signature = std::vector<TreeSignature>;

class WireRules {
 public:
  virtual ~WireRules() = default;

  // Such as "xmss", "xmssmt", "lms", "hss" or "slh-dsa".
  virtual std::string_view SchemeName(size_t levels) const = 0;

  virtual Bytes EncodePublicKey(const PublicKey& key) const = 0;
  // Every way to read the bytes.
  virtual std::vector<PublicKey> ParsePublicKey(ByteView bytes) const = 0;

  virtual Bytes EncodeSignature(const Signature& signature) const = 0;
  // DataLoss, with the cause, unless the bytes have exactly the form of one of `key`'s.
  virtual absl::StatusOr<Signature> ParseSignature(const PublicKey& key, ByteView bytes) const = 0;

  virtual size_t PublicKeySize(const ParameterSet& params) const = 0;
  virtual size_t SignatureSize(const ParameterSet& params) const = 0;

  // Reads the bytes as a key of this set. By default that is one of ParsePublicKey's readings.
  virtual std::optional<PublicKey> ParsePublicKeyOf(const ParameterSet& params,
                                                    ByteView bytes) const;
};

// SHA-256 of a raw public key, in hex.
std::string Fingerprint(ByteView public_key);

SignatureIndex IndexOf(const Signature& signature);

}  // namespace keygrove
