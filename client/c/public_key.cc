#include "client/c/public_key.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "client/c/message.h"
#include "keys/formats/profile.h"
#include "keys/private/key_file.h"
#include "keys/public/public_key_file.h"
#include "keys/public/public_key_forms.h"
#include "schemes/table.h"

keygrove_public_key::keygrove_public_key(std::vector<keygrove::PublicKey> keys, bool takes_bare)
    : readings(std::move(keys)), verifier(readings, takes_bare) {
  if (readings.size() > 1) return;
  scheme = keygrove::SchemeName(readings.front());
  params = keygrove::ParamsName(readings.front());
}

namespace keygrove::c {

absl::Status CheckIsStandard(const TreeParams& top) {
  const SchemeRow& row = RowOf(top.leaf.scheme);
  if (!row.is_experimental) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(row.title, " is experimental, so only the keygrove command takes its keys"));
}

namespace {

absl::StatusOr<std::vector<PublicKey>> ReadingsOfKind(ByteView file, std::string_view kind) {
  const bool is_scheme = std::ranges::count(SchemeNames(), kind) > 0;
  return PublicKeysIn(file, is_scheme ? kind : "", is_scheme ? "" : kind);
}

bool IsMeantBare(ByteView file, const PublicKey& key) {
  if (!LooksLikeKeyFile(file)) return HoldsBareKey(file, key);
  const absl::StatusOr<StoredKey> stored = DecodeKeyFile(file);
  return stored.ok() && FindProfile(stored->key.profile).value_or(Profile()).bare;
}

absl::Status DecodeInto(ByteView file, const char* kind, keygrove_public_key** key) {
  KG_ASSIGN_OR_RETURN(const std::string_view name, OptionalText(kind, "kind"));
  KG_ASSIGN_OR_RETURN(std::vector<PublicKey> readings, ReadingsOfKind(file, name));
  KG_RETURN_IF_ERROR(CheckIsStandard(readings.front().top));
  const bool is_bare = name != "hss" && IsMeantBare(file, readings.front());
  *key = new keygrove_public_key(std::move(readings), /*takes_bare=*/name != "hss");
  (*key)->is_bare = is_bare;
  return absl::OkStatus();
}

absl::Status VerifyWith(const keygrove_public_key* key,
                        const absl::StatusOr<MessageSource>& message,
                        const keygrove_message_options* given, const void* signature, size_t size) {
  KG_RETURN_IF_ERROR(Required(key, "key"));
  KG_RETURN_IF_ERROR(message.status());
  KG_ASSIGN_OR_RETURN(const CallOptions options, CallOptions::From(given));
  if (signature != nullptr && size > kMaxSignatureSize) {
    return absl::DataLossError("the signature is invalid: it is longer than any scheme's");
  }
  KG_ASSIGN_OR_RETURN(const ByteView bytes, BytesAt(signature, size, "signature"));
  absl::Status status = key->verifier.Verify(bytes, *message, options.message).status();
  if (!absl::IsDataLoss(status)) return status;
  return absl::DataLossError(absl::StrCat("the signature is invalid: ", status.message()));
}

}  // namespace

extern "C" keygrove_status keygrove_public_key_decode(const void* data, size_t size,
                                                      const char* kind, keygrove_public_key** key) {
  return Exported([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(ClearResult(key, "key"));
    KG_ASSIGN_OR_RETURN(const ByteView file, BytesAt(data, size, "data", kMaxKeyFileSize));
    return DecodeInto(file, kind, key);
  });
}

extern "C" keygrove_status keygrove_public_key_read(const char* path, const char* kind,
                                                    keygrove_public_key** key) {
  return Exported([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(ClearResult(key, "key"));
    KG_ASSIGN_OR_RETURN(const std::filesystem::path name, RequiredText(path, "path"));
    KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(name, kMaxKeyFileSize));
    const absl::Status status = DecodeInto(file.Reveal(), kind, key);
    return status.ok() ? status : AboutFile(name, status);
  });
}

extern "C" void keygrove_public_key_free(keygrove_public_key* key) { delete key; }

extern "C" const char* keygrove_public_key_scheme(const keygrove_public_key* key) {
  return key == nullptr ? "" : key->scheme.c_str();
}

extern "C" const char* keygrove_public_key_params(const keygrove_public_key* key) {
  return key == nullptr ? "" : key->params.c_str();
}

extern "C" int keygrove_public_key_security_bits(const keygrove_public_key* key) {
  if (key == nullptr) return 0;
  int bits = 256;
  for (const PublicKey& reading : key->readings) {
    const LeafParams& leaf = reading.top.leaf;
    bits = std::min(bits, leaf.hash == HashFunction::kShake128 ? 128 : 8 * leaf.n);
  }
  return bits;
}

extern "C" keygrove_status keygrove_public_key_export(const keygrove_public_key* key,
                                                      const char* form, void* buffer,
                                                      size_t capacity, size_t* size) {
  return Exported([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(ClearResult(size, "size"));
    KG_RETURN_IF_ERROR(Required(key, "key"));
    KG_ASSIGN_OR_RETURN(const std::string_view name, RequiredText(form, "form"));
    if (name != "raw" && name != "hex") KG_RETURN_IF_ERROR(SoleReading(key->readings).status());
    KG_ASSIGN_OR_RETURN(const Bytes bytes,
                        EncodePublicKeyAs(key->readings.front(), name, {.bare = key->is_bare}));
    KG_RETURN_IF_ERROR(CheckRoom(buffer, capacity, bytes.size(), size));
    std::ranges::copy(bytes, static_cast<uint8_t*>(buffer));
    *size = bytes.size();
    return absl::OkStatus();
  });
}

extern "C" keygrove_status keygrove_verify(const keygrove_public_key* key, const void* message,
                                           size_t message_size,
                                           const keygrove_message_options* options,
                                           const void* signature, size_t signature_size) {
  return Exported([&] {
    return VerifyWith(key, WholeMessage(message, message_size), options, signature, signature_size);
  });
}

extern "C" keygrove_status keygrove_verify_pieces(const keygrove_public_key* key,
                                                  keygrove_read_fn read, void* user,
                                                  const keygrove_message_options* options,
                                                  const void* signature, size_t signature_size) {
  return Exported([&] {
    return VerifyWith(key, MessageInPieces(read, user), options, signature, signature_size);
  });
}

}  // namespace keygrove::c
