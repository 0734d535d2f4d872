// A flag that names a key pair's private file, with the flag for that file's passphrase.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/program/flags.h"
#include "keys/sealing/key_pair.h"

namespace keygrove {

class KeyPairFlag {
 public:
  // Adds `name`, such as "--issuer", and the same with "-passphrase-file" added.
  void Add(Command& command, const std::string& name, const std::string& help);

  bool is_given() const { return path_.has_value(); }

  // Nothing if the flag was not given.
  absl::StatusOr<std::optional<KeyPair>> Read(KeyUse use) const;

 private:
  std::string name_;
  std::optional<std::string> path_;
  std::optional<std::string> passphrase_file_;
};

}  // namespace keygrove
