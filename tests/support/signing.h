// Keys to sign with, in memory and in files.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernels/cpu/hasher.h"
#include "keys/private/key_file.h"
#include "schemes/signing.h"
#include "tests/support/keys.h"

namespace keygrove {

inline constexpr char kSmallHss[] =
    "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2,LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W1";
inline constexpr char kSmallXmssMt[] = "XMSSMT-SHA2_20/4_192";

Engine& SharedEngine();

// By way of its file's bytes.
PrivateKey Reloaded(const PrivateKey& key);

PrivateKey KeyFrom(Order order);
PrivateKey NewKey(std::string_view params);
// A key that starts at `index`.
PrivateKey KeyAt(std::string_view params, const SignatureIndex& index);

// The same key as the first releases made it.
PrivateKey WithoutRows(const PrivateKey& key);

std::string FileOf(const PrivateKey& key);
StoredKey ReadKey(const std::string& path);

// The signature's index, by the plain scheme.
absl::StatusOr<SignatureIndex> PlainVerify(const PublicKey& key, ByteView signature,
                                           std::string_view message);

// Signs `count` times, each time from the key's file, and verifies each signature and its index.
testing::AssertionResult SignsInTurn(PrivateKey& key, uint64_t count,
                                     const Hasher& hasher = FastHasher());

}  // namespace keygrove
