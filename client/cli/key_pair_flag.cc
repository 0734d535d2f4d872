#include "client/cli/key_pair_flag.h"

#include "absl/strings/str_cat.h"
#include "base/files/passphrase_file.h"
#include "base/status_macros.h"

namespace keygrove {

void KeyPairFlag::Add(Command& command, const std::string& name, const std::string& help) {
  name_ = name;
  command.Add(name, path_, help);
  command.Add(name + "-passphrase-file", passphrase_file_, "Its first line unlocks " + name);
}

absl::StatusOr<std::optional<KeyPair>> KeyPairFlag::Read(KeyUse use) const {
  if (!is_given()) {
    if (!passphrase_file_.has_value()) return std::nullopt;
    return absl::InvalidArgumentError(absl::StrCat(name_, "-passphrase-file needs ", name_));
  }
  KG_ASSIGN_OR_RETURN(const SecretBytes passphrase, ReadPassphraseIfGiven(passphrase_file_));
  KG_ASSIGN_OR_RETURN(KeyPair pair, KeyPair::Read(*path_, use, passphrase.Reveal()));
  return pair;
}

}  // namespace keygrove
