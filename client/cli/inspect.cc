// keygrove inspect
#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "keys/file_io.h"
#include "keys/key_file.h"
#include "schemes/status_macros.h"

namespace keygrove {
namespace {

absl::StatusOr<Record> Describe(ByteView file) {
  if (!LooksLikeKeyFile(file)) {
    const absl::StatusOr<ParameterSet> params = ParamsOfPublicKey(file);
    if (!params.ok()) {
      return absl::InvalidArgumentError(
          "this is neither a Keygrove private key nor a raw public key");
    }
    return Record{{"kind", "public"}, {"params", params->name}, {"public_key", ToHex(file)}};
  }
  KG_ASSIGN_OR_RETURN(const PrivateKey key, DecodeKeyFile(file));
  return Record{{"kind", "private"},
                {"params", key.params.name},
                {"public_key", ToHex(PublicKeyOf(key))},
                {"next_index", absl::StrCat(key.next_index)},
                {"remaining", absl::StrCat(SignatureCount(key.params) - key.next_index)},
                {"bds_k", static_cast<uint64_t>(key.bds.k)}};
}

}  // namespace

absl::Status RunInspect(const CommonOptions& common, const std::string& path) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, kMaxKeyFileSize));
  const absl::StatusOr<Record> record = Describe(file.Reveal());
  if (!record.ok()) return AboutFile(path, record.status());
  PrintRecord(*record, common.json);
  return absl::OkStatus();
}

}  // namespace keygrove
