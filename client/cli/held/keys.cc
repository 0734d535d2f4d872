// keygrove keys
#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "base/files/folder.h"
#include "base/status_macros.h"
#include "client/cli/advice.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/held/stock.h"
#include "client/cli/output.h"
#include "keys/public/link.h"

namespace keygrove {
namespace {

struct KeysOptions {
  ServiceFlags service;
  std::vector<std::string> folders;
  std::optional<std::string> state_dir;
  std::optional<std::string> disable;
  std::optional<std::string> enable;
  std::optional<std::string> adopt;
  std::optional<std::string> destroy;
  std::optional<std::string> to;
  bool distrust_callers = false;
  bool json = false;

  // The keys that they name.
  std::vector<std::string> Changed() const {
    std::vector<std::string> names;
    for (const auto* name : {&disable, &enable, &adopt, &destroy}) {
      if (name->has_value()) names.push_back(**name);
    }
    return names;
  }
};

absl::StatusOr<std::vector<std::filesystem::path>> FilesIn(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error)) return std::vector{path};
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(path));
  KG_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  std::vector<std::filesystem::path> files;
  for (const std::string& name : names) {
    // One that cannot be examined stays, so that reading it gives the error.
    const bool is_file = std::filesystem::is_regular_file(path / name, error);
    if (!name.starts_with('.') && (is_file || error)) files.push_back(path / name);
  }
  return files;
}

// A file that cannot be read hides no other, but the list then does not pass for a whole one.
absl::Status ListFolders(const KeysOptions& options) {
  std::vector<Record> records;
  std::vector<absl::Status> failures;
  for (const std::string& folder : options.folders) {
    KG_ASSIGN_OR_RETURN(const std::vector<std::filesystem::path> files, FilesIn(folder));
    for (const std::filesystem::path& file : files) {
      absl::StatusOr<std::optional<Record>> record = StockOfFile(file, options.state_dir);
      if (!record.ok()) failures.push_back(record.status());
      if (record.ok() && record->has_value()) records.push_back(**std::move(record));
    }
  }
  PrintRecords(records, options.json);
  for (const absl::Status& failure : failures) Warn(MessageWithAdvice(failure, kCommandAdvice));
  if (failures.empty()) return absl::OkStatus();
  return {failures.front().code(),
          absl::StrCat("the list lacks ", Counted(failures.size(), "file"))};
}

absl::StatusOr<v1::HeldKey> ChangeOnServer(SigningClient& server, const KeysOptions& options) {
  const std::string name = options.Changed().front();
  KG_RETURN_IF_ERROR(CheckHeldKeyName(name));
  if (options.destroy.has_value()) return server.DestroyKey(name);
  v1::ChangeKeyRequest request;
  request.set_name(name);
  if (options.to.has_value()) {
    KG_ASSIGN_OR_RETURN(const SignatureIndex index, SignatureIndex::FromDecimal(*options.to));
    request.mutable_adopt()->set_index(index.ToDecimal());
    request.mutable_adopt()->set_distrust_callers(options.distrust_callers);
  } else {
    request.set_disabled(options.disable.has_value());
  }
  return server.ChangeKey(request);
}

absl::Status ListServer(const KeysOptions& options) {
  KG_ASSIGN_OR_RETURN(const auto server, options.service.ConnectToHolder());
  v1::ListKeysResponse list;
  if (options.Changed().empty()) {
    KG_ASSIGN_OR_RETURN(list, server->ListKeys());
  } else {
    KG_ASSIGN_OR_RETURN(*list.add_keys(), ChangeOnServer(*server, options));
  }
  std::vector<Record> records;
  for (const v1::HeldKey& key : list.keys()) {
    Record& record = records.emplace_back(StockOfHeld(key));
    const bool is_restored = key.state() == v1::HeldKey::STATE_RESTORED;
    if (is_restored || key.state() == v1::HeldKey::STATE_UNUSABLE) Warn(Shown(key.reason()));
    if (is_restored && options.json) {
      record.insert(record.end(), {{"log_reached", key.log_reached()},
                                   {"callers_reached", key.callers_reached()}});
    }
  }
  PrintRecords(records, options.json);
  return absl::OkStatus();
}

absl::Status RunKeys(const KeysOptions& options) {
  if (options.Changed().size() > 1) return absl::InvalidArgumentError("make one change at a time");
  if (options.adopt.has_value() != options.to.has_value() ||
      (options.distrust_callers && !options.adopt.has_value())) {
    return absl::InvalidArgumentError(
        "--adopt needs --to, and only it takes that and --distrust-callers");
  }
  if (options.folders.empty()) {
    if (options.service.server.has_value() || !options.Changed().empty())
      return ListServer(options);
    return absl::InvalidArgumentError("name some folders, or a server with --server");
  }
  if (!options.Changed().empty() || options.service.server != DefaultServer()) {
    return absl::InvalidArgumentError("name folders or a server's keys, not both");
  }
  return ListFolders(options);
}

}  // namespace

void AddKeysCommand(CommandLine& line) {
  Command keys = line.AddCommand("keys", "List what is left of the keys in folders or on a server",
                                 "keys keys --json");
  auto& options = keys.Keep<KeysOptions>();
  keys.Add("folders", options.folders, "Folders with key files and links");
  keys.Add("--state-dir", options.state_dir, "The folder of bound keys' high-water marks");
  keys.Add("--disable", options.disable, "Stop this held key from signing");
  keys.Add("--enable", options.enable, "Let it sign again");
  keys.Add("--adopt", options.adopt, "Let a held key sign again after its server was restored");
  keys.Add("--to", options.to, "The next index that the adopted key signs with");
  keys.Switch("--distrust-callers", options.distrust_callers,
              "Adopt it below an index that a caller claims to have had");
  keys.Add("--destroy", options.destroy, "Erase a disabled held key for good");
  options.service.AddServer(keys);
  AddJsonFlag(keys, options.json);
  keys.Runs([&] { return RunKeys(options); });
}

}  // namespace keygrove
