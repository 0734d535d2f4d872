#include "tests/support/signing.h"

namespace keygrove {

Engine& SharedEngine() {
  static Engine engine({});
  return engine;
}

PrivateKey Reloaded(const PrivateKey& key) {
  return Must(DecodeKeyFile(EncodeKeyFile(key).Reveal())).key;
}

PrivateKey KeyFrom(Order order) {
  return Reloaded(Must(GenerateAll(SharedEngine(), std::move(order))).at(0)->key());
}

PrivateKey NewKey(std::string_view params) { return KeyFrom(OrderFor(Set(params))); }

PrivateKey KeyAt(std::string_view params, const SignatureIndex& index) {
  Order order = OrderFor(Set(params));
  order.range = {index, SignatureCount(order.params)};
  return KeyFrom(std::move(order));
}

PrivateKey WithoutRows(const PrivateKey& key) {
  PrivateKey older = Reloaded(key);
  for (LevelState& level : older.levels) {
    level.bds.row.clear();
    level.following_row.clear();
  }
  return older;
}

std::string FileOf(const PrivateKey& key) {
  return std::string(AsText(EncodeKeyFile(key).Reveal()));
}

StoredKey ReadKey(const std::string& path) { return Must(DecodeKeyFile(AsBytes(Slurp(path)))); }

absl::StatusOr<SignatureIndex> PlainVerify(const PublicKey& key, ByteView signature,
                                           std::string_view message) {
  return Verify(PlainHasher(), key, signature, MessageIn(AsBytes(message)));
}

testing::AssertionResult SignsInTurn(PrivateKey& key, uint64_t count, const Hasher& hasher) {
  for (; count > 0; --count) {
    const SignatureIndex expected = key.next_index;
    const std::string message = "message " + expected.ToDecimal();
    const absl::StatusOr<Bytes> signature = Sign(hasher, key, MessageIn(AsBytes(message)));
    const absl::StatusOr<SignatureIndex> index =
        signature.ok() ? PlainVerify(key.public_key, *signature, message) : signature.status();
    if (!index.ok() || *index != expected || key.next_index != expected + 1 ||
        signature->size() != WireFor(key.params.top()).SignatureSize(key.params)) {
      return testing::AssertionFailure()
             << key.params.name << ", " << message << ": " << index.status();
    }
    key = Reloaded(key);
  }
  return testing::AssertionSuccess();
}

}  // namespace keygrove
