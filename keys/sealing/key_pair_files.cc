#include "keys/sealing/key_pair_files.h"

#include <unistd.h>

#include "absl/strings/strip.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "keys/sealing/trust.h"

namespace keygrove {

absl::StatusOr<KeyPairFiles> KeyPairFiles::Make(std::string_view name, KeyUse use,
                                                ByteView passphrase) {
  const std::string stem(absl::StripSuffix(name, ".key"));
  KeyPairFiles files;
  files.private_file = stem + ".key";
  files.public_file = stem + ".pub";
  for (const std::string& file : {files.private_file, files.public_file}) {
    KG_ASSIGN_OR_RETURN(const bool exists, Exists(file));
    if (exists) return AboutFile(file, absl::AlreadyExistsError("it exists"));
  }
  KG_ASSIGN_OR_RETURN(const KeyPair pair, KeyPair::Generate(use));
  KG_RETURN_IF_ERROR(pair.WritePrivate(files.private_file, passphrase));
  if (absl::Status written = pair.WritePublic(files.public_file); !written.ok()) {
    unlink(files.private_file.c_str());  // Nothing was sealed to it or signed by it.
    return written;
  }
  files.fingerprint = pair.public_half().fingerprint();
  if (use == KeyUse::kIssuer) files.remembering = RememberOwnIssuer(pair.public_half());
  return files;
}

}  // namespace keygrove
