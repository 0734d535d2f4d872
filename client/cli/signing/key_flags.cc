#include "client/cli/signing/key_flags.h"

#include <unistd.h>

#include <iostream>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/files/passphrase_file.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"

namespace keygrove {
namespace {

template <class Opened>
absl::StatusOr<Opened> OpenWithFlags(const KeyFlags& flags, SignerOptions options,
                                     absl::StatusOr<Opened> (*open)(const std::filesystem::path&,
                                                                    const SignerOptions&)) {
  options.state_folder = flags.state_dir;
  options.on_wait = NoteWait("another signer");
  options.identity = flags.identity;
  options.patience = absl::Seconds(flags.wait_seconds);
  Opened signer;
  KG_RETURN_IF_ERROR(WithPassphrase(flags.passphrase_file, flags.key,
                                    [&](const Passphrase* passphrase) -> absl::Status {
                                      options.passphrase = passphrase;
                                      KG_ASSIGN_OR_RETURN(signer, open(flags.key, options));
                                      return absl::OkStatus();
                                    }));
  return signer;
}

}  // namespace

void KeyFlags::Add(Command& command, const std::string& help) {
  command.Add("-k,--key", key, help).Required();
  command.Add("--state-dir", state_dir, "The folder of a bound key's high-water mark");
  command.Add("--passphrase-file", passphrase_file, "Its first line unlocks the key");
  AddJsonFlag(command, json);
}

void KeyFlags::AddForLinks(Command& command) {
  command.Add("--identity", identity, "For a held key: the caller's folder (default: the link's)");
  command.Add("--wait", wait_seconds, "For a held key: seconds to wait for a server (default: 10)")
      .Between(0, 86400);
}

absl::Status WithPassphrase(const std::optional<std::string>& file, const std::string& key,
                            absl::FunctionRef<absl::Status(const Passphrase*)> open) {
  KG_ASSIGN_OR_RETURN(const auto passphrase, ReadIfGiven<Passphrase>(file));
  absl::Status status = open(passphrase.has_value() ? &*passphrase : nullptr);
  if (!HasCause(status, Cause::kNeedsPassphrase) || isatty(STDIN_FILENO) != 1) return status;
  KG_ASSIGN_OR_RETURN(
      SecretBytes text,
      AskForPassphrase(absl::StrCat("Passphrase of ", Shown(key), ": "), /*twice=*/false));
  const Passphrase typed(std::move(text));
  return open(&typed);
}

absl::StatusOr<std::unique_ptr<Signer>> KeyFlags::Open(SignerOptions options) const {
  return OpenWithFlags(*this, std::move(options), &Signer::Open);
}

absl::StatusOr<std::unique_ptr<AnySigner>> KeyFlags::OpenAny(SignerOptions options) const {
  return OpenWithFlags(*this, std::move(options), &OpenSigner);
}

void KeyFlags::ReportPosition(const Signer& signer) const {
  PrintRecord({{"next_index", signer.next_index().ToDecimal()},
               {"remaining", signer.remaining().ToDecimal()},
               {"bound", signer.bound()}},
              json);
}

absl::Status KeyFlags::ReportSigned(const AnySigner& signer, const SignedMessage& result,
                                    const OutputFile& output, Record record,
                                    std::string text) const {
  if (signer.counts_signatures()) {
    record.insert(record.end(), {{"index", result.index.ToDecimal()},
                                 {"remaining", result.remaining().ToDecimal()}});
    absl::StrAppend(&text, "  index ", result.index);
  }
  // Standard output may be taken by the signature itself.
  (output.path() == "-" ? std::cerr : std::cout) << (json ? ToJson(record) : text) << '\n';
  return FlushOutput();
}

void WarnIfFewAreLeft(const SignedMessage& last) {
  const SignatureIndex total = last.range.end - last.range.first;
  if (last.remaining() > total >> 3) return;
  Warn(absl::StrCat("only ", last.remaining(), " of the key's ", total, " signatures are left"));
}

}  // namespace keygrove
