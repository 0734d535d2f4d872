// keygrove_generate: makes one key on the CPU, and writes its file.
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/files/state_file.h"
#include "base/status_macros.h"
#include "client/c/protection.h"
#include "client/c/public_key.h"
#include "engine/engine.h"
#include "keys/private/key_file.h"

namespace keygrove::c {
namespace {

absl::Status ReportProgress(const keygrove_generate_options& options, double fraction) {
  if (options.progress == nullptr || 
      CallBack([&] { return options.progress(options.user, fraction); }) == 0) {
    return absl::OkStatus();
  }
  return absl::CancelledError("the progress callback asked to stop");
}

// So that no work is spent on a key that cannot be kept.
absl::StatusOr<Folder> FolderForNewKey(const std::filesystem::path& path) {
  KG_ASSIGN_OR_RETURN(const bool exists, StateFile::IsThere(path));
  if (exists) {
    return absl::AlreadyExistsError(
        absl::StrCat(Shown(path), " exists, and a key is never overwritten"));
  }
  KG_ASSIGN_OR_RETURN(Folder folder, Folder::Open(path.parent_path()));
  KG_RETURN_IF_ERROR(CheckCanWriteIn(folder, path.filename()));
  return folder;
}

absl::StatusOr<SecretBytes> ComputeKeyFile(const ParameterSet& params,
                                           const keygrove_generate_options& options) {
  const auto report = [&](double fraction) { return ReportProgress(options, fraction); };
  KG_RETURN_IF_ERROR(report(0));
  Engine engine({.threads = ThreadsUpTo(options.threads), .sources = DeviceSources::CpuOnly()});
  Order order;
  order.params = params;
  KG_ASSIGN_OR_RETURN(const PrivateKey key, MakeOneKey(engine, std::move(order), report));
  KG_RETURN_IF_ERROR(report(1));
  return EncodeKeyFile(key);
}

}  // namespace

extern "C" keygrove_status keygrove_generate(const char* params, const char* path,
                                             const keygrove_generate_options* options,
                                             keygrove_public_key** key) {
  return Exported([&]() -> absl::Status {
    if (key != nullptr) *key = nullptr;
    KG_ASSIGN_OR_RETURN(const std::string_view name, RequiredText(params, "params"));
    KG_ASSIGN_OR_RETURN(const std::filesystem::path target, RequiredText(path, "path"));
    KG_ASSIGN_OR_RETURN(const auto chosen, OptionsAt(options, /*first_size=*/56));
    KG_ASSIGN_OR_RETURN(
        GivenProtection protection,
        GivenProtection::From(chosen.passphrase, chosen.passphrase_size, chosen.state_dir));
    KG_ASSIGN_OR_RETURN(const ParameterSet set, FindParameterSet(name));
    KG_RETURN_IF_ERROR(CheckIsStandard(set.top()));
    protection.portable = chosen.portable != 0;
    KG_ASSIGN_OR_RETURN(const Folder folder, FolderForNewKey(target));
    KG_RETURN_IF_ERROR(PrepareToFinish(set, protection));
    KG_ASSIGN_OR_RETURN(const Owner owner, OwnerOfNewKeys(set, protection, folder));
    KG_ASSIGN_OR_RETURN(SecretBytes plain, ComputeKeyFile(set, chosen));
    KG_ASSIGN_OR_RETURN(StoredKey stored, DecodeKeyFile(plain.Reveal()));
    auto public_key = std::make_unique<keygrove_public_key>(std::vector{stored.key.public_key});
    KG_ASSIGN_OR_RETURN(const SecretBytes file,
                        FinishKey(std::move(plain), std::move(stored), protection));
    KG_RETURN_IF_ERROR(
        WriteNewFiles(folder, {NewKeyFile(target.filename(), file.Reveal(), owner)}));
    if (key != nullptr) *key = public_key.release();
    return absl::OkStatus();
  }, kStackToSign);
}

}  // namespace keygrove::c
