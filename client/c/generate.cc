// keygrove_generate: makes one key on the CPU, and writes its file.
#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/file_io.h"
#include "base/status_macros.h"
#include "client/c/protection.h"
#include "client/c/public_key.h"
#include "client/c/threads.h"
#include "engine/engine.h"
#include "keys/private/high_water_mark.h"
#include "keys/private/key_file.h"
#include "schemes/signing.h"

namespace keygrove::c {
namespace {

constexpr absl::Duration kProgressInterval = absl::Milliseconds(100);

absl::Status ReportProgress(const keygrove_generate_options& options, double fraction) {
  if (options.progress == nullptr || options.progress(options.user, fraction) == 0) {
    return absl::OkStatus();
  }
  return absl::CancelledError("the progress callback asked to stop");
}

// So that no work is spent on a key that cannot be kept.
absl::Status CheckCanStore(const std::filesystem::path& path, const Protection& protection) {
  KG_ASSIGN_OR_RETURN(const bool exists, StateFile::IsThere(path));
  if (exists) {
    return absl::AlreadyExistsError(
        absl::StrCat(Shown(path), " exists, and a key is never overwritten"));
  }
  KG_ASSIGN_OR_RETURN(const Folder folder,
                      Folder::Open(path.has_parent_path() ? path.parent_path() : "."));
  KG_RETURN_IF_ERROR(CheckCanWriteIn(folder, path.filename()));
  if (!protection.state_folder.has_value()) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const Folder marks, Folder::Create(*protection.state_folder));
  return CheckCanWriteIn(marks, "mark");
}

absl::StatusOr<SecretBytes> ComputeKeyFile(const ParameterSet& params,
                                           const keygrove_generate_options& options) {
  KG_RETURN_IF_ERROR(ReportProgress(options, 0));
  KG_ASSIGN_OR_RETURN(const int threads, StartableThreads(options.threads));
  Engine engine({.threads = threads, .sources = DeviceSources::CpuOnly()});
  Order order;
  order.params = params;
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Generation> generation, engine.Start(std::move(order)));
  while (true) {
    const Progress progress = generation->Await(0, kProgressInterval);
    KG_RETURN_IF_ERROR(progress.status);
    if (progress.keys_ready > 0) break;
    KG_RETURN_IF_ERROR(ReportProgress(options, std::clamp(progress.fraction_done, 0.0, 1.0)));
  }
  KG_RETURN_IF_ERROR(ReportProgress(options, 1));
  return EncodeKeyFile(generation->Keys(0, 1).front()->key());
}

absl::StatusOr<SecretBytes> Protect(StoredKey& stored, const Protection& protection) {
  if (protection.state_folder.has_value()) {
    KG_ASSIGN_OR_RETURN(HighWaterMark mark,
                        HighWaterMark::Open(*protection.state_folder, stored.key, nullptr));
    KG_ASSIGN_OR_RETURN(stored.key.mark_id, mark.Bind(stored.spent));
  }
  SecretBytes file = EncodeKeyFile(stored);
  if (protection.passphrase == nullptr) return file;
  return LockKeyFile(file.Reveal(), *protection.passphrase);
}

absl::Status GenerateKey(const char* params, const char* path,
                         const keygrove_generate_options* given, keygrove_public_key** key) {
  if (key != nullptr) *key = nullptr;
  KG_ASSIGN_OR_RETURN(const std::string_view name, RequiredText(params, "params"));
  KG_ASSIGN_OR_RETURN(const std::filesystem::path target, RequiredText(path, "path"));
  KG_ASSIGN_OR_RETURN(const auto options, OptionsAt(given, /*first_size=*/56));
  KG_ASSIGN_OR_RETURN(
      const Protection protection,
      Protection::From(options.passphrase, options.passphrase_size, options.state_dir));
  KG_ASSIGN_OR_RETURN(const ParameterSet set, FindParameterSet(name));
  KG_RETURN_IF_ERROR(CheckIsStandard(set.top()));
  if (protection.state_folder.has_value() && !CountsSignatures(set)) {
    return HasNoState(set, "high-water mark");
  }
  KG_RETURN_IF_ERROR(CheckCanStore(target, protection));
  KG_ASSIGN_OR_RETURN(const SecretBytes plain, ComputeKeyFile(set, options));
  KG_ASSIGN_OR_RETURN(StoredKey stored, DecodeKeyFile(plain.Reveal()));
  KG_ASSIGN_OR_RETURN(const SecretBytes file, Protect(stored, protection));
  auto public_key = std::make_unique<keygrove_public_key>(std::vector{stored.key.public_key});
  KG_RETURN_IF_ERROR(WriteNewFileOrNone(target, file.Reveal(), 0600));
  if (key != nullptr) *key = public_key.release();
  return absl::OkStatus();
}

}  // namespace
}  // namespace keygrove::c

keygrove_status keygrove_generate(const char* params, const char* path,
                                  const keygrove_generate_options* options,
                                  keygrove_public_key** key) {
  return keygrove::c::Exported(
      [&] { return keygrove::c::GenerateKey(params, path, options, key); });
}
