// keygrove verify
#include <iostream>

#include "absl/strings/str_cat.h"
#include "base/file_io.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/messages.h"
#include "client/cli/output.h"
#include "client/signing/verifier.h"

namespace keygrove {
namespace {

struct VerifyOptions {
  std::string public_key;
  std::string scheme;
  MessageFlags messages;
  bool json = false;
};

absl::StatusOr<SignatureIndex> VerifyOne(const Verifier& verifier, const MessageFile& file) {
  KG_RETURN_IF_ERROR(CheckReadable(file.message));
  Bytes signature;
  KG_RETURN_IF_ERROR(MessageInFile(file.signature)([&](ByteView piece) {
    if (signature.size() <= kMaxSignatureSize) Append(signature, piece);
  }));
  if (signature.size() > kMaxSignatureSize)
    return absl::DataLossError("it is longer than any signature");
  return verifier.Verify(signature, MessageInFile(file.message));
}

absl::Status RunVerify(const VerifyOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::vector<MessageFile> files, options.messages.Pair());
  KG_ASSIGN_OR_RETURN(const Verifier verifier, Verifier::Open(options.public_key, options.scheme));
  absl::Status invalid;
  absl::Status unreadable;
  uint64_t failures = 0;
  for (const MessageFile& file : files) {
    const absl::StatusOr<SignatureIndex> index = VerifyOne(verifier, file);
    const std::string reason(index.status().message());
    if (absl::IsDataLoss(index.status())) {
      invalid.Update(
          absl::DataLossError(absl::StrCat(Shown(file.signature), " is invalid: ", reason)));
    } else {
      unreadable.Update(index.status());
    }
    failures += index.ok() ? 0 : 1;
    if (options.json) {
      PrintJson({{"file", file.message.string()},
                 {"valid", index.ok()},
                 {index.ok() ? "index" : "reason", index.ok() ? index->ToDecimal() : reason}});
    } else if (index.ok()) {
      std::cout << Shown(file.message) << "  valid, index " << index->ToDecimal() << '\n';
    } else if (files.size() > 1) {
      std::cout << Shown(file.message) << "  FAILED: " << reason << '\n';
    }
  }
  invalid.Update(unreadable);
  if (files.size() == 1 || invalid.ok()) return invalid;
  return {invalid.code(),
          absl::StrCat(failures, " of ", files.size(), " failed; ", invalid.message())};
}

}  // namespace

void AddVerifyCommand(CommandLine& line) {
  Command verify =
      line.AddCommand("verify", "Verify signatures",
                      "verify --pub keys/key-000000.pub --in firmware.bin --sig firmware.sig");
  auto& options = verify.Keep<VerifyOptions>();
  verify.Add("--pub", options.public_key, "A public key in any form, or a certificate").Required();
  options.messages.Add(verify, "--sig");
  AddSchemeFlag(verify, options.scheme);
  AddJsonFlag(verify, options.json);
  verify.Runs([&] { return RunVerify(options); });
}

}  // namespace keygrove
