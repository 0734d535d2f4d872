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
  void Add(Command& command);
  // At a terminal it asks for a passphrase that the key needs.
  absl::StatusOr<std::unique_ptr<Signer>> Open(SignerOptions options = {}) const;

  void ReportPosition(const Signer& signer) const;

  // Adds the index, for a key that has one.
  absl::Status ReportSigned(const Signer& signer, const SignatureIndex& index,
                            const OutputFile& output, Record record, std::string text) const;

  std::string key;
  std::optional<std::string> state_dir;
  std::optional<std::string> passphrase_file;
  bool json = false;
};

void WarnIfFewAreLeft(const Signer& signer);

}  // namespace keygrove
