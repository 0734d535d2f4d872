// The files from which passphrases are read, so that none is ever on a command line.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/secret.h"

namespace keygrove {

// Unlike any other text it may be UTF-16 without a mark, since stored keys are locked with what
// such files have given.
absl::StatusOr<SecretBytes> PassphraseText(ByteView file);

// The file's first line, without a byte-order mark or its line ending. It is never empty. For
// /dev/tty it asks at the terminal, and twice, since the passphrase may be a new one.
absl::StatusOr<SecretBytes> ReadPassphraseFile(const std::filesystem::path& path);

// Shows nothing of what is typed.
absl::StatusOr<SecretBytes> AskForPassphrase(const std::string& prompt, bool twice);

// ReadPassphraseFile, but empty if there is no path.
absl::StatusOr<SecretBytes> ReadPassphraseIfGiven(const std::optional<std::string>& path);

// A passphrase for a key that has none is refused too: its owner believes that it is protected.
absl::Status CheckPassphraseFits(bool key_has_one, bool one_is_given);

// What to add to the refusal of a wrong passphrase, if it may differ from the right one in a way
// that no editor shows. It starts with a semicolon, and has none of the passphrase's text.
std::string_view HintForWrongPassphrase(ByteView passphrase);

}  // namespace keygrove
