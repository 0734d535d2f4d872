#include "client/signing/verifier.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "base/file_io.h"
#include "base/status_macros.h"
#include "kernels/cpu/hasher.h"
#include "keys/private/key_file.h"
#include "keys/public/public_key_file.h"

namespace keygrove {

MessageSource MessageInFile(std::filesystem::path path) {
  return [path = std::move(path)](const std::function<void(ByteView)>& take) -> absl::Status {
    const Descriptor file(path == "-" ? dup(STDIN_FILENO)
                                      : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.valid()) return FileError("read", path);
    Bytes buffer(size_t{64} << 10);
    while (true) {
      const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
      if (size < 0) return FileError("read", path);
      if (size == 0) return absl::OkStatus();
      take(ByteView(buffer).first(size));
    }
  };
}

absl::StatusOr<Verifier> Verifier::Open(const std::filesystem::path& public_key,
                                        std::string_view scheme) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(public_key, kMaxKeyFileSize));
  absl::StatusOr<std::vector<PublicKey>> readings = DecodePublicKeyFile(file.Reveal(), scheme);
  if (!readings.ok()) return AboutFile(public_key, readings.status());
  return Verifier(*std::move(readings), /*takes_bare=*/scheme != "hss");
}

absl::StatusOr<SignatureIndex> Verifier::Verify(ByteView signature,
                                                const MessageSource& message) const {
  std::string causes;
  const Bytes with_count = WithHssCount(0, signature);
  for (const PublicKey& key : readings_) {
    KG_RETURN_IF_ERROR(CheckLeafKind(key.top.leaf));
    const auto form_of = [&](ByteView bytes) {
      return WireFor(key.top).ParseSignature(key, bytes).status();
    };
    // The length settles the reading, so at most one fits and the message is read once.
    const absl::Status form = form_of(signature);
    if (form.ok()) return keygrove::Verify(FastHasher(), key, signature, message);
    if (takes_bare_ && SchemeName(key) == "lms" && form_of(with_count).ok()) {
      return keygrove::Verify(FastHasher(), key, with_count, message);
    }
    absl::StrAppend(&causes, causes.empty() ? "" : "; ", form.message());
  }
  return absl::DataLossError(causes);
}

}  // namespace keygrove
