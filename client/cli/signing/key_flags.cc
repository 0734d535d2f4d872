#include "client/cli/signing/key_flags.h"

#include <iostream>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"

namespace keygrove {

void KeyFlags::Add(Command& command) {
  command.Add("-k,--key", key, "The private key").Required();
  command.Add("--state-dir", state_dir,
              "The folder of the key's high-water mark, which refuses an older copy");
  command.Add("--passphrase-file", passphrase_file, "Its first line unlocks the key");
  AddJsonFlag(command, json);
}

absl::StatusOr<std::unique_ptr<Signer>> KeyFlags::Open(SignerOptions options) const {
  KG_ASSIGN_OR_RETURN(const auto passphrase, ReadIfGiven<Passphrase>(passphrase_file));
  if (passphrase.has_value()) options.passphrase = &*passphrase;
  options.state_folder = state_dir;
  options.on_wait = NoteWait("another signer");
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Signer> signer, Signer::Open(key, options));
  if (!HasBlankMark(*signer)) return signer;
  const std::string news =
      absl::StrCat(Shown(*state_dir), " had no mark for this key, and now has one");
  if (signer->next_index() == signer->range().first || options.mark_is_lost) {
    Note(news);
  } else {
    Warn(absl::StrCat(news,
                      ", although the key has already signed. If its mark is in another folder, "
                      "this one cannot stop an older copy. "
                      "`keygrove advance --bind` makes the key refuse any folder but its own"));
  }
  return signer;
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

bool HasBlankMark(const Signer& signer) { return signer.mark() == Mark{signer.range().first, ""}; }

void WarnIfFewAreLeft(const Signer& signer) {
  const SignatureIndex total = signer.range().end - signer.range().first;
  if (signer.remaining() > total >> 3) return;
  Warn(absl::StrCat("only ", signer.remaining(), " of the key's ", total, " signatures are left"));
}

}  // namespace keygrove
