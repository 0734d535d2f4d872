#include "signing/pkcs8_store.h"

#include <utility>

#include "base/status_macros.h"
#include "keys/private/key_file.h"

namespace keygrove {
namespace {

// Room for a chain of certificates beside the key.
constexpr size_t kMaxPkcs8FileSize = size_t{1} << 20;

class UnchangingStore final : public KeyStore {
 public:
  UnchangingStore(std::string name, SecretBytes file)
      : name_(std::move(name)), file_(std::move(file)) {}

  std::string Name() const override { return name_; }
  absl::StatusOr<SecretBytes> Read() override { return SecretBytes(file_.Reveal()); }
  absl::StatusOr<std::string> Stamp() override { return KeepsNoState(); }
  absl::Status Replace(const StampedContent& /*file*/, OldVersion /*old*/) override {
    return KeepsNoState();
  }

 private:
  static absl::Status KeepsNoState() {
    return absl::FailedPreconditionError("PKCS#8 cannot keep a key's state");
  }

  const std::string name_;
  const SecretBytes file_;
};

}  // namespace

std::optional<SecretBytes> PeekPkcs8(const std::filesystem::path& path) {
  if (!StateFile::CheckIsRegular(path).ok()) return std::nullopt;
  absl::StatusOr<SecretBytes> file = StateFile::Peek(path, kMaxPkcs8FileSize);
  if (!file.ok() || LooksLikeKeyFile(file->Reveal()) || !IsPkcs8(file->Reveal())) {
    return std::nullopt;
  }
  return *std::move(file);
}

absl::StatusOr<std::unique_ptr<KeyStore>> OpenPkcs8Store(std::string name, const Pkcs8Key& given,
                                                         const SigningTools& tools) {
  PrivateKey key = {.params = given.params,
                    .seeds = SecretBytes(given.seeds.Reveal()),
                    .public_key = given.public_key,
                    .range = {0, SignatureCount(given.params)},
                    .next_index = 0,
                    .levels = {LevelState()}};
  const KeyState& state = StateOf(key.params);
  const TreeSpec top = state.NewTree(key.params, key.seeds, {});
  const std::vector<NodeId> held = state.NodesHeld(key.params, 0, 0, 0);
  KG_ASSIGN_OR_RETURN(const NodeMap nodes, tools.ForSubtrees()({top, RootOf(top.params), held}));
  for (const NodeId id : held) key.levels.front().bds.nodes[id] = nodes.at(id);
  if (!state.Start(tools.hasher(), key).ok()) {
    return absl::InvalidArgumentError("the key is damaged: its seeds do not give its public key");
  }
  return std::make_unique<UnchangingStore>(std::move(name), EncodeKeyFile(key));
}

}  // namespace keygrove
