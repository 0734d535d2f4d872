#include "client/remote/journal_key.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/escaping.h"
#include "base/files/staged_file.h"
#include "base/format_version.h"
#include "base/json_line.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr char kOpenKeyFile[] = "recipient.pem";
constexpr char kLockedKeyFile[] = "recipient.locked";
constexpr uint64_t kLockedKeyVersion = 1;
constexpr std::string_view kLockedKeyContext = "keygrove journal key 1";

absl::StatusOr<KeyPair> UnlockJournalKey(std::string_view text, const Passphrase& passphrase) {
  TextFields fields = ParseJsonObject(text).value_or(TextFields());
  LockedSeeds locked;
  if (fields["version"] != absl::StrCat(kLockedKeyVersion) ||
      !absl::SimpleAtoi(fields["log2_cost"], &locked.log2_cost) ||
      !absl::HexStringToBytes(fields["salt"], &locked.salt) ||
      !absl::HexStringToBytes(fields["nonce"], &locked.nonce) ||
      !absl::HexStringToBytes(fields["ciphertext"], &locked.ciphertext)) {
    return UnknownFormat();
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes pem, passphrase.Unlock(locked, AsBytes(kLockedKeyContext)));
  return KeyPair::Parse(pem.Reveal(), KeyUse::kRecipient);
}

}  // namespace

absl::Status MakeJournalKey(const std::filesystem::path& journal, const Passphrase* passphrase) {
  KG_ASSIGN_OR_RETURN(const KeyPair key, KeyPair::Generate(KeyUse::kRecipient));
  if (passphrase == nullptr) return key.WritePrivate(journal / kOpenKeyFile);
  KG_ASSIGN_OR_RETURN(const SecretBytes pem, key.EncodePrivate({}));
  KG_ASSIGN_OR_RETURN(const LockedSeeds locked, passphrase->Lock(pem, AsBytes(kLockedKeyContext)));
  const std::string text = ToJson({{"version", kLockedKeyVersion},
                                   {"log2_cost", uint64_t{locked.log2_cost}},
                                   {"salt", ToHex(AsBytes(locked.salt))},
                                   {"nonce", ToHex(AsBytes(locked.nonce))},
                                   {"ciphertext", ToHex(AsBytes(locked.ciphertext))}});
  return WriteNewFile(journal / kLockedKeyFile, AsBytes(text + "\n"), 0600);
}

// A stored journal may have an open key although its request has a passphrase.
absl::StatusOr<KeyPair> ReadJournalKey(const std::filesystem::path& journal,
                                       const Passphrase* passphrase) {
  const std::filesystem::path path = journal / kLockedKeyFile;
  KG_ASSIGN_OR_RETURN(const bool is_locked,
                      passphrase == nullptr ? absl::StatusOr<bool>(false) : Exists(path));
  if (!is_locked) return KeyPair::Read(journal / kOpenKeyFile, KeyUse::kRecipient);
  KG_ASSIGN_OR_RETURN(const SecretBytes text, ReadFile(path, 64 << 10));
  absl::StatusOr<KeyPair> key = UnlockJournalKey(AsText(text.Reveal()), *passphrase);
  return key.ok() ? key : AboutFile(path, key.status());
}

absl::Status DestroyJournalKey(const Folder& journal) {
  for (const char* name : {kOpenKeyFile, kLockedKeyFile}) {
    {
      const Descriptor file = OpenAt(journal.fd(), name, O_WRONLY | O_NOFOLLOW);
      const off_t size = file.valid() ? lseek(file.get(), 0, SEEK_END) : 0;
      if (size > 0 && pwrite(file.get(), Bytes(size).data(), size, 0) > 0) fsync(file.get());
    }
    KG_RETURN_IF_ERROR(journal.Unlink(name));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
