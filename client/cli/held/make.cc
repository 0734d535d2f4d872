#include "client/cli/held/make.h"

#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "client/cli/held/stock.h"
#include "client/cli/output.h"
#include "keys/public/link.h"
#include "keys/sealing/sealed_file.h"

namespace keygrove {
namespace {

std::string SpareName(const std::string& key, int sector) {
  return absl::StrCat(key, ".sector-", sector, ".key", kSealedSuffix);
}

// An earlier run may have written some of them.
absl::Status StoreSpares(const Folder& folder, const std::string& name,
                         const v1::MakeKeyResponse& made) {
  for (int i = 0; i < made.spares_size(); ++i) {
    const std::string content = made.spares(i).content() + made.spares(i).trailer();
    const std::filesystem::path path = folder.path() / SpareName(name, i + 1);
    absl::Status written = WriteNewFile(path, AsBytes(content), 0600);
    if (absl::IsAlreadyExists(written)) {
      KG_ASSIGN_OR_RETURN(const SecretBytes old, ReadFile(path, kMaxSealedFileSize));
      if (AsText(old.Reveal()) == content) written = folder.Sync();
    }
    KG_RETURN_IF_ERROR(written);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status MakeKeyOnServer(const ServiceFlags& service, const std::string& name, v1::KeySpec spec,
                             const std::string& folder, bool json) {
  KG_RETURN_IF_ERROR(CheckHeldKeyName(name));
  const bool has_spares = spec.sectors() > 1;
  if (has_spares == folder.empty()) {
    return absl::InvalidArgumentError(
        has_spares ? "name a folder for the spare sectors with --out"
                   : "a held key without spare sectors writes no file; leave out --out");
  }
  v1::MakeKeyRequest request;
  request.set_name(name);
  for (int i = 0; i < spec.recipients_size(); ++i) {
    if (!spec.recipients(i).public_key().empty()) {
      *request.add_spares() = spec.recipients(i);
    } else if (i > 0) {
      return absl::InvalidArgumentError("only the first sector stays, so \"self\" must come first");
    }
  }
  spec.clear_recipients();
  *request.mutable_spec() = std::move(spec);

  KG_ASSIGN_OR_RETURN(const auto server, service.ConnectToHolder());
  std::optional<Folder> out;
  if (has_spares) {
    KG_ASSIGN_OR_RETURN(out, Folder::Create(folder));
    KG_RETURN_IF_ERROR(CheckCanWriteIn(*out, SpareName(name, 1)));
  }
  KG_ASSIGN_OR_RETURN(const v1::MakeKeyResponse made, server->MakeKey(request));
  if (out.has_value()) {
    v1::ChangeKeyRequest stored;
    stored.set_name(name);
    stored.set_spares_stored(true);
    absl::Status status = StoreSpares(*out, name, made);
    if (status.ok()) status = server->ChangeKey(stored).status();
    if (!status.ok()) {
      return {status.code(),
              absl::StrCat(status.message(),
                           "; the key is made, and the same command again stores its spares")};
    }
    Note(
        absl::StrCat("wrote ", Counted(made.spares_size(), "sealed spare"), " to ", Shown(folder)));
  }
  PrintRecord(StockOfHeld(made.key()), json);
  return absl::OkStatus();
}

}  // namespace keygrove
