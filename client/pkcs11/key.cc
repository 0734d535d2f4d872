#include "client/pkcs11/key.h"

#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "base/threads/fork_gate.h"

namespace keygrove::pkcs11 {
namespace {

using Named = std::pair<std::string_view, CK_ULONG>;

constexpr Named kKeyTypes[] = {{"lms", CKK_HSS},
                               {"hss", CKK_HSS},
                               {"xmss", CKK_XMSS},
                               {"xmssmt", CKK_XMSSMT},
                               {"slh-dsa", CKK_SLH_DSA}};

constexpr Named kSlhDsaSets[] = {
    {"SLH-DSA-SHA2-128s", CKP_SLH_DSA_SHA2_128S}, {"SLH-DSA-SHAKE-128s", CKP_SLH_DSA_SHAKE_128S},
    {"SLH-DSA-SHA2-128f", CKP_SLH_DSA_SHA2_128F}, {"SLH-DSA-SHAKE-128f", CKP_SLH_DSA_SHAKE_128F},
    {"SLH-DSA-SHA2-192s", CKP_SLH_DSA_SHA2_192S}, {"SLH-DSA-SHAKE-192s", CKP_SLH_DSA_SHAKE_192S},
    {"SLH-DSA-SHA2-192f", CKP_SLH_DSA_SHA2_192F}, {"SLH-DSA-SHAKE-192f", CKP_SLH_DSA_SHAKE_192F},
    {"SLH-DSA-SHA2-256s", CKP_SLH_DSA_SHA2_256S}, {"SLH-DSA-SHAKE-256s", CKP_SLH_DSA_SHAKE_256S},
    {"SLH-DSA-SHA2-256f", CKP_SLH_DSA_SHA2_256F}, {"SLH-DSA-SHAKE-256f", CKP_SLH_DSA_SHAKE_256F},
};

std::optional<CK_ULONG> NumberOf(absl::Span<const Named> table, std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Named::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

absl::StatusOr<Bytes> Encoded(const PublicKeyHandle& key, const char* form) {
  Bytes bytes(512);  // Over twice the longest key in DER.
  size_t size = 0;
  KG_RETURN_IF_ERROR(
      FromLibrary(keygrove_public_key_export(key.get(), form, bytes.data(), bytes.size(), &size)));
  return Bytes(bytes.data(), bytes.data() + size);
}

// "raw" would leave out the count of levels if the key's profile wants it bare.
absl::StatusOr<Bytes> ValueOf(const PublicKeyHandle& key, CK_KEY_TYPE type) {
  return Encoded(key, type == CKK_HSS ? "hss" : "raw");
}

// The application chose the key by what its file held when the folder was listed.
absl::Status Recognise(const Key& key, const keygrove_signer* signer) {
  keygrove_public_key* found = nullptr;
  KG_RETURN_IF_ERROR(FromLibrary(keygrove_signer_public_key(signer, &found)));
  const PublicKeyHandle public_key(found);
  if (const absl::StatusOr<Bytes> value = ValueOf(public_key, key.type);
      !value.ok() || *value != key.value) {
    return Failure(CKR_FUNCTION_FAILED,
                   absl::StrCat(Shown(key.path), " holds another key now; search for it again"));
  }
  const bool is_bare = keygrove_signer_is_bare(signer) != 0;
  key.signature_size = keygrove_signer_signature_size(signer) + (is_bare ? kHssCountSize : 0);
  return absl::OkStatus();
}

struct Attempt {
  keygrove_status opening;
  absl::Status status;  // Of the opening, or else of the work.
};

// It keeps the key's profile, so that a message which that verifier would reject spends no index.
Attempt TryOnce(const Key& key, const SecretBytes* passphrase, SignerWork work) {
  keygrove_open_options options = {};
  options.size = sizeof(options);
  options.no_wait = 1;
  if (passphrase != nullptr) {
    options.passphrase = passphrase->Reveal().data();
    options.passphrase_size = passphrase->size();
  }
  // A child that inherited a signer in use could never open that key, and would keep it locked.
  const ForkGate gate = ForkGate::Hold();
  keygrove_signer* opened = nullptr;
  const keygrove_status opening = keygrove_signer_open(key.path.c_str(), &options, &opened);
  const Owned<keygrove_signer, keygrove_signer_close> signer(opened);
  if (opening != KEYGROVE_OK) return {opening, FromLibrary(opening)};
  const absl::Status is_same = Recognise(key, opened);
  return {opening, is_same.ok() ? work(opened) : is_same};
}

// The library could wait too, but fork would then have to wait for the other process as well.
Attempt TryUntilFree(const Key& key, const SecretBytes* passphrase, SignerWork work) {
  constexpr std::chrono::milliseconds kLongestPause(100);
  for (std::chrono::milliseconds pause(1);; pause = std::min(2 * pause, kLongestPause)) {
    Attempt attempt = TryOnce(key, passphrase, work);
    if (attempt.opening != KEYGROVE_BUSY) return attempt;
    std::this_thread::sleep_for(pause);
  }
}

absl::Status NoWork(keygrove_signer* /*signer*/) { return absl::OkStatus(); }

}  // namespace

Bytes FingerprintOf(ByteView bytes) {
  const ForkGate gate = ForkGate::Hold();
  return ToBytes(Sha256Of(bytes));
}

absl::StatusOr<std::shared_ptr<const Key>> Key::Read(const std::filesystem::path& path) {
  keygrove_public_key* found = nullptr;
  const keygrove_status status = keygrove_public_key_read(path.c_str(), nullptr, &found);
  if (status == KEYGROVE_BAD_INPUT) return Failure(CKR_DEVICE_ERROR, keygrove_last_error());
  KG_RETURN_IF_ERROR(FromLibrary(status));
  const PublicKeyHandle public_key(found);
  const std::optional<CK_ULONG> type = NumberOf(kKeyTypes, keygrove_public_key_scheme(found));
  const std::optional<CK_ULONG> set = NumberOf(kSlhDsaSets, keygrove_public_key_params(found));
  if (!type.has_value() || (type == CKK_SLH_DSA && !set.has_value())) return nullptr;

  auto key = std::make_shared<Key>();
  key->path = path;
  key->type = *type;
  KG_ASSIGN_OR_RETURN(key->value, ValueOf(public_key, *type));
  KG_ASSIGN_OR_RETURN(key->info, Encoded(public_key, "der"));
  key->fingerprint = FingerprintOf(key->value);
  // An XMSS or XMSS^MT key starts with its set's number.
  key->parameter_set = set.value_or(ReadBigEndian(ByteView(key->value).first(4)));

  // A key that does not open now still verifies, and says what is wrong when it is asked to sign.
  const Attempt trial = TryOnce(*key, nullptr, NoWork);
  if (trial.opening == KEYGROVE_OK || trial.opening == KEYGROVE_NO_MEMORY) {
    KG_RETURN_IF_ERROR(trial.status);
  }
  key->has_passphrase = trial.opening == KEYGROVE_NEEDS_PASSPHRASE;
  return key;
}

absl::Status Key::WithSigner(const Pin& pin, SignerWork work) const {
  const Attempt plain = TryUntilFree(*this, nullptr, work);
  if (plain.opening != KEYGROVE_NEEDS_PASSPHRASE || pin == nullptr || pin->size() == 0) {
    return plain.status;
  }
  const Attempt with_pin = TryUntilFree(*this, pin.get(), work);
  const bool is_another_keys_pin = with_pin.opening == KEYGROVE_BAD_INPUT;
  return is_another_keys_pin ? Failure(CKR_USER_NOT_LOGGED_IN, with_pin.status.message())
                             : with_pin.status;
}

absl::Status Key::CheckPassphrase(const SecretBytes& passphrase, bool may_wait) const {
  if (passphrase.size() == 0) return absl::PermissionDeniedError("it is empty");
  const auto [opening, status] = (may_wait ? TryUntilFree : TryOnce)(*this, &passphrase, NoWork);
  // A file that may not be written gives the same, and only the message tells them apart.
  if (opening == KEYGROVE_BAD_INPUT) return absl::PermissionDeniedError(status.message());
  return opening == KEYGROVE_BUSY ? absl::UnavailableError(status.message()) : status;
}

absl::StatusOr<PublicKeyHandle> Key::Verifier() const {
  keygrove_public_key* decoded = nullptr;
  KG_RETURN_IF_ERROR(FromLibrary(keygrove_public_key_decode(
      info.data(), info.size(), type == CKK_HSS ? "hss" : nullptr, &decoded)));
  return PublicKeyHandle(decoded);
}

}  // namespace keygrove::pkcs11
