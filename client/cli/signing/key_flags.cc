#include "client/cli/signing/key_flags.h"

#include <unistd.h>

#include <iostream>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/files/passphrase_file.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"

namespace keygrove {

void KeyFlags::Add(Command& command) {
  command.Add("-k,--key", key, "The private key").Required();
  command.Add("--state-dir", state_dir, "The folder of a bound key's high-water mark");
  command.Add("--passphrase-file", passphrase_file, "Its first line unlocks the key");
  AddJsonFlag(command, json);
}

absl::StatusOr<std::unique_ptr<Signer>> KeyFlags::Open(SignerOptions options) const {
  KG_ASSIGN_OR_RETURN(const auto passphrase, ReadIfGiven<Passphrase>(passphrase_file));
  if (passphrase.has_value()) options.passphrase = &*passphrase;
  options.state_folder = state_dir;
  options.on_wait = NoteWait("another signer");
  absl::StatusOr<std::unique_ptr<Signer>> signer = Signer::Open(key, options);
  if (!HasCause(signer.status(), Cause::kNeedsPassphrase) || isatty(STDIN_FILENO) != 1) {
    return signer;
  }
  KG_ASSIGN_OR_RETURN(
      SecretBytes text,
      AskForPassphrase(absl::StrCat("Passphrase of ", Shown(key), ": "), /*twice=*/false));
  const Passphrase typed(std::move(text));
  options.passphrase = &typed;
  return Signer::Open(key, options);
}

void KeyFlags::ReportPosition(const Signer& signer) const {
  PrintRecord({{"next_index", signer.next_index().ToDecimal()},
               {"remaining", signer.remaining().ToDecimal()},
               {"bound", signer.bound()}},
              json);
}

absl::Status KeyFlags::ReportSigned(const Signer& signer, const SignatureIndex& index,
                                    const OutputFile& output, Record record,
                                    std::string text) const {
  if (signer.counts_signatures()) {
    record.insert(record.end(), {{"index", index.ToDecimal()},
                                 {"remaining", (signer.range().end - index - 1).ToDecimal()}});
    absl::StrAppend(&text, "  index ", index);
  }
  // Standard output may be taken by the signature itself.
  (output.path() == "-" ? std::cerr : std::cout) << (json ? ToJson(record) : text) << '\n';
  return FlushOutput();
}

void WarnIfFewAreLeft(const Signer& signer) {
  const SignatureIndex total = signer.range().end - signer.range().first;
  if (signer.remaining() > total >> 3) return;
  Warn(absl::StrCat("only ", signer.remaining(), " of the key's ", total, " signatures are left"));
}

}  // namespace keygrove
