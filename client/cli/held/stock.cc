#include "client/cli/held/stock.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "client/signing/signer.h"
#include "keys/private/key_frame.h"
#include "signing/key_standing.h"

namespace keygrove {
namespace {

struct StockLine {
  std::string name;
  std::string params;
  std::string state;
  std::string remaining;
  std::string next_index;
  Bytes public_key;
  std::string profile;

  Record ToRecord() const {
    const Profile verifier = FindProfile(profile).value_or(Profile());
    return {{"name", name},
            {"params", params},
            {"state", state},
            {"remaining", remaining},
            {"next_index", next_index},
            {"public_key", ToHex(verifier.Form(public_key))}};
  }
};

std::string StateOfLocal(const StoredKey& stored, const KeyStanding& standing) {
  if (standing.owner == "unfinished move") return "moving";
  if (standing.is_copy) return "copy";
  if (standing.reached > stored.spent) return "behind";
  return stored.spent == stored.key.range.end ? "exhausted" : "active";
}

absl::StatusOr<StockLine> LineOfKeyFile(const std::filesystem::path& path,
                                        const std::optional<std::string>& state_dir) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, StateFile::Peek(path, kMaxKeyFileSize));
  const auto read = [&]() -> absl::StatusOr<StockLine> {
    KG_ASSIGN_OR_RETURN(const StoredKey stored, DecodeKeyFile(file.Reveal()));
    KG_ASSIGN_OR_RETURN(const Owner owner, OwnerOf(file.Reveal()));
    KG_ASSIGN_OR_RETURN(const KeyStanding standing, PeekStanding(path, stored, owner, state_dir));
    const PrivateKey& key = stored.key;
    return StockLine{"",
                     key.params.name,
                     standing.lacks_mark ? "needs its mark" : StateOfLocal(stored, standing),
                     (key.range.end - standing.reached).ToDecimal(),
                     stored.spent.ToDecimal(),
                     PublicKeyOf(key),
                     key.profile};
  };
  absl::StatusOr<StockLine> line = read();
  return line.ok() ? line : AboutFile(path, line.status());
}

absl::StatusOr<StockLine> LineOfLink(const Link& link,
                                     const std::optional<std::string>& state_dir) {
  if (!link.is_held()) {
    KG_ASSIGN_OR_RETURN(StockLine line, LineOfKeyFile(link.path, link.FolderOfMark(state_dir)));
    if (line.public_key == EncodePublicKey(link.public_key)) return line;
    return CheckLeadsTo(link, {});
  }
  SignerOptions at_once;
  at_once.patience = absl::ZeroDuration();
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<AnySigner> signer, OpenHeldKey(link, at_once));
  KG_ASSIGN_OR_RETURN(const Stock stock, signer->TakeStock());
  return StockLine{"",
                   link.params.name,
                   stock.remaining == 0 ? "exhausted" : "active",
                   stock.remaining.ToDecimal(),
                   stock.next_index.ToDecimal(),
                   EncodePublicKey(link.public_key),
                   link.profile};
}

// A folder may also hold images of gigabytes.
absl::StatusOr<bool> StartsAsKeyFile(const std::filesystem::path& path) {
  const Descriptor file = OpenAt(AT_FDCWD, path.c_str(), O_RDONLY);
  Wiped<std::array<uint8_t, kKeyFileMagic.size()>> start;
  if (!file.valid() || read(file.get(), start.value.data(), start.value.size()) < 0) {
    return FileError("read", path);
  }
  return LooksLikeKeyFile(start.value);
}

}  // namespace

Record StockOfHeld(const v1::HeldKey& key) {
  const std::string state =
      absl::AsciiStrToLower(absl::StripPrefix(v1::HeldKey::State_Name(key.state()), "STATE_"));
  return StockLine{key.name(),      key.params(),     state,
                   key.remaining(), key.next_index(), ToBytes(AsBytes(key.public_key())),
                   key.profile()}
      .ToRecord();
}

absl::StatusOr<std::optional<Record>> StockOfFile(const std::filesystem::path& path,
                                                  const std::optional<std::string>& state_dir) {
  KG_ASSIGN_OR_RETURN(const bool is_key_file, StartsAsKeyFile(path));
  KG_ASSIGN_OR_RETURN(const std::optional<Link> link, LinkAt(path));
  if (!is_key_file && !link.has_value()) return std::nullopt;
  absl::StatusOr<StockLine> line =
      link.has_value() ? LineOfLink(*link, state_dir) : LineOfKeyFile(path, state_dir);
  if (!line.ok()) return link.has_value() ? AboutFile(path, line.status()) : line.status();
  line->name = path.stem();
  Record record = line->ToRecord();
  record.insert(record.begin() + 1, {"file", path.string()});
  return record;
}

}  // namespace keygrove
