// Reads a public key from any of the forms in which other tools write it.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/wire.h"

namespace keygrove {

// The ways to read a raw, bare, hex, C, DER or PEM key, an X.509 certificate, a request for one, a
// link or a Keygrove private key. There are two for a raw key that could be XMSS or XMSS^MT, and
// otherwise one. Unless `scheme` is empty, only its readings count; "hss" includes "lms". Likewise
// for `params`, a set's name, without which no raw SLH-DSA key is read. The name of a set with its
// pre-hash also gives the key that mode.
absl::StatusOr<std::vector<PublicKey>> DecodePublicKeyFile(ByteView file, std::string_view scheme,
                                                           std::string_view params = "");

// Whether that public key's file has it without HSS's leading count: raw, in hex or as a C array.
bool HoldsBareKey(ByteView file, const PublicKey& key);

// Those readings that DecodePublicKeyFile would keep, of which there must be one.
absl::StatusOr<std::vector<PublicKey>> KeepScheme(std::vector<PublicKey> readings,
                                                  std::string_view scheme,
                                                  std::string_view params = "");

// The only reading, or an error with Cause::kNeedsScheme.
absl::StatusOr<PublicKey> SoleReading(const std::vector<PublicKey>& readings);

}  // namespace keygrove
