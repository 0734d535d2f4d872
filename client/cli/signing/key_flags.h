// What the commands that spend a key's indexes share.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/json_line.h"
#include "base/program/flags.h"
#include "client/cli/output_file.h"
#include "client/signing/signer.h"

namespace keygrove {

struct KeyFlags {
  void Add(Command& command, const std::string& help = "The private key, or a link");
  // The flags for a link to a held key, for a command that takes one.
  void AddForLinks(Command& command);
  // At a terminal these ask for a passphrase that the key needs.
  absl::StatusOr<std::unique_ptr<Signer>> Open(SignerOptions options = {}) const;
  absl::StatusOr<std::unique_ptr<AnySigner>> OpenAny(SignerOptions options = {}) const;

  void ReportPosition(const Signer& signer) const;

  // Adds the index, for a key that has one.
  absl::Status ReportSigned(const AnySigner& signer, const SignedMessage& result,
                            const OutputFile& output, Record record, std::string text) const;

  std::string key;
  std::optional<std::string> state_dir;
  std::optional<std::string> passphrase_file;
  std::optional<std::string> identity;
  uint64_t wait_seconds = absl::ToInt64Seconds(SignerOptions().patience);
  bool json = false;
};

// What `open` gives with the passphrase of that file. If that is not given and the key needs one,
// a user at a terminal is asked for it.
absl::Status WithPassphrase(const std::optional<std::string>& file, const std::string& key,
                            absl::FunctionRef<absl::Status(const Passphrase*)> open);

void WarnIfFewAreLeft(const SignedMessage& last);

}  // namespace keygrove
