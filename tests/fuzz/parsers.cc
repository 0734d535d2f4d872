// A libFuzzer target for all that reads keys and signatures. tools/fuzz builds and runs it.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/log/check.h"
#include "keys/formats/foreign_key.h"
#include "keys/private/key_file.h"
#include "keys/private/key_frame.h"
#include "keys/public/public_key_file.h"
#include "keys/public/public_key_forms.h"
#include "schemes/core/byte_reader.h"
#include "schemes/signing.h"
#include "schemes/slhdsa/sets.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

void ReadPrivateKey(ByteView file) {
  absl::StatusOr<StoredKey> stored = DecodeKeyFile(file);
  if (!stored.ok()) return;
  CHECK_OK(DecodeKeyFile(EncodeKeyFile(*stored).Reveal()).status());
  // A taller tree whose state lacks nodes is rightly rebuilt, which would only time out.
  const auto is_small = [](const TreeParams& tree) { return CompressionsPerTree(tree) < 30'000; };
  if (stored->locked_seeds.has_value() ||
      !std::ranges::all_of(stored->key.params.levels, is_small)) {
    return;
  }
  if (Skip(PlainHasher(), stored->key).ok()) {
    Sign(PlainHasher(), stored->key, MessageIn({})).IgnoreError();
  }
}

// No mutation gets past a checksum, so this frames whatever the header marks out afresh.
void ReadReframed(ByteView file) {
  constexpr size_t kChecksumSize = 32;
  ByteReader reader(file);
  reader.Take(kKeyFileMagic.size() + 4);
  const uint32_t seeds_size = reader.TakeU32();
  reader.TakeU32();
  const ByteView seeds = reader.Take(seeds_size);
  if (reader.overran() || reader.left() < kChecksumSize) return;
  ReadPrivateKey(WrapKeyFrame({seeds, reader.Take(reader.left() - kChecksumSize)}).Reveal());
}

void CheckSignature(const PublicKey& key, ByteView bytes) {
  const absl::StatusOr<Signature> parsed = WireFor(key.top).ParseSignature(key, bytes);
  if (!parsed.ok()) return;
  CHECK(WireFor(key.top).EncodeSignature(*parsed) == bytes) << "two encodings of one signature";
  CHECK(!Verify(PlainHasher(), key, bytes, MessageIn(AsBytes("never signed"))).ok());
  // The seeds sign the empty message. By this line tools/fuzz sees that they get this far.
  static const bool kReports = std::getenv("KEYGROVE_FUZZ_REPORT") != nullptr;
  if (kReports && Verify(PlainHasher(), key, bytes, MessageIn({})).ok()) std::puts("verified");
}

// The input is a public key, then a signature.
void ReadSignature(ByteView input) {
  for (const size_t key_size : {48, 52, 56, 60, 68, 132}) {
    if (input.size() < key_size) break;
    for (const PublicKey& key : ParsePublicKey(input.first(key_size))) {
      CheckSignature(key, input.subspan(key_size));
    }
  }
  // A raw SLH-DSA key does not tell its set, so ParsePublicKey reads none.
  for (const ParameterSet& set : SlhDsaSets()) {
    const WireRules& wire = WireFor(set.top());
    const size_t key_size = wire.PublicKeySize(set);
    if (input.size() < key_size) continue;
    CheckSignature(wire.ParsePublicKeyOf(set, input.first(key_size)).value(),
                   input.subspan(key_size));
  }
}

void ReadPublicKey(ByteView file) {
  for (const PublicKey& key : DecodePublicKeyFile(file, "").value_or(std::vector<PublicKey>())) {
    const absl::StatusOr<Bytes> der = EncodePublicKeyAs(key, "der");
    if (RowOf(key.top.leaf.scheme).is_experimental) {
      CHECK(!der.ok());
      CHECK(DecodePublicKeyFile(EncodePublicKey(key), "", ParamsName(key))->front() == key);
    } else {
      CHECK(DecodePublicKeyFile(*der, "")->front() == key);
    }
  }
}

void ReadOtherToolsKey(ByteView file) {
  const std::vector<PublicKey> readings = ParsePublicKey(file.subspan(0, 52));
  const std::optional<ForeignKey> key = ReadForeignKey(file, readings);
  CHECK(!key.has_value() || key->next_index <= key->end_index);
}

}  // namespace
}  // namespace keygrove

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses this name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const keygrove::ByteView input(data, size);
  keygrove::ReadPrivateKey(input);
  keygrove::ReadReframed(input);
  keygrove::ReadSignature(input);
  keygrove::ReadPublicKey(input);
  keygrove::ReadOtherToolsKey(input);
  return 0;
}
