#include "signing/finish_key.h"

#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "keys/marks/file_mark.h"
#include "schemes/signing.h"

namespace keygrove {

absl::Status CheckCanHaveMark(const ParameterSet& params) {
  return CountsSignatures(params) ? absl::OkStatus() : HasNoState(params, "high-water mark");
}

absl::Status PrepareToFinish(const ParameterSet& params, const Protection& protection) {
  if (!protection.state_folder.has_value()) return absl::OkStatus();
  KG_RETURN_IF_ERROR(CheckCanHaveMark(params));
  KG_ASSIGN_OR_RETURN(const Folder marks, Folder::Create(*protection.state_folder));
  return CheckCanWriteIn(marks, "mark");
}

absl::StatusOr<SecretBytes> FinishKey(SecretBytes file, StoredKey stored,
                                      const Protection& protection) {
  if (protection.passphrase == nullptr && !protection.state_folder.has_value()) return file;
  PrivateKey& key = stored.key;
  if (protection.passphrase != nullptr) {
    if (stored.locked_seeds.has_value()) {
      return absl::InvalidArgumentError("the key already has a passphrase");
    }
    KG_ASSIGN_OR_RETURN(stored.locked_seeds,
                        protection.passphrase->Lock(key.seeds, PublicKeyOf(key)));
  }
  if (protection.state_folder.has_value()) {
    KG_ASSIGN_OR_RETURN(const std::unique_ptr<MarkStore> store,
                        OpenFileMark(*protection.state_folder, key, /*must_exist=*/false, nullptr));
    KG_ASSIGN_OR_RETURN(Mark mark, ReadMark(*store));
    KG_RETURN_IF_ERROR(BindMark(*store, mark, stored.spent));
    key.mark_id = mark.id;
  }
  return EncodeKeyFile(stored);
}

}  // namespace keygrove
