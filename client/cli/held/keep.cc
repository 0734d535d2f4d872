// keygrove keep
#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/files/passphrase_file.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/held/stock.h"
#include "client/cli/output.h"
#include "client/cli/signing/key_flags.h"
#include "keys/sealing/seal.h"
#include "rpc/size_limits.h"
#include "signing/move_key.h"

namespace keygrove {
namespace {

struct KeepOptions : KeyFlags {
  ServiceFlags service;
  std::string name;
};

class ServerTarget final : public MoveTarget {
 public:
  ServerTarget(SigningClient& server, const KeepOptions& options, const Passphrase* passphrase)
      : server_(server), options_(options), passphrase_(passphrase) {}

  // The server takes a step that is repeated for done.
  absl::StatusOr<bool> HasGot(const StoredKey& /*key*/, const Owner& /*owner*/) override {
    return false;
  }

  absl::Status Stage(const StoredKey& key, const std::string& move) override {
    const absl::StatusOr<SecretBytes> file = WithOpenSeeds(key);
    if (!file.ok()) return AboutFile(options_.key, file.status());
    // TLS alone would not keep the seeds from a quantum computer.
    KG_ASSIGN_OR_RETURN(const v1::Recipient intake, server_.GetIntake());
    KG_ASSIGN_OR_RETURN(PublicHalf recipient,
                        PublicHalf::Parse(AsBytes(intake.public_key()), KeyUse::kRecipient));
    KG_ASSIGN_OR_RETURN(const Sealer sealer, Sealer::For(std::move(recipient)));
    KG_ASSIGN_OR_RETURN(const Bytes envelope, sealer.Seal(file->Reveal()));
    v1::ImportKeyRequest request;
    request.set_name(options_.name);
    request.set_envelope(AsText(envelope));
    request.set_move(move);
    if (request.ByteSizeLong() > kMaxRequestBytes) {
      return AboutFile(options_.key,
                       absl::InvalidArgumentError("a server takes key files of up to 1 MiB"));
    }
    return server_.ImportKey(request).status();
  }

  absl::Status Release(const StoredKey& /*key*/, const std::string& move) override {
    v1::ChangeKeyRequest request;
    request.set_name(options_.name);
    request.set_arrived(move);
    absl::StatusOr<v1::HeldKey> arrived = server_.ChangeKey(request);
    if (!arrived.ok()) {
      return Reworded(arrived.status(),
                      absl::StrCat(arrived.status().message(),
                                   "; the move is unfinished, and the command that began it, with "
                                   "the same server and name, will finish it"));
    }
    held_ = *std::move(arrived);
    return absl::OkStatus();
  }

  const v1::HeldKey& held() const { return held_; }

 private:
  absl::StatusOr<SecretBytes> WithOpenSeeds(const StoredKey& key) const {
    const ByteView text = passphrase_ == nullptr ? ByteView() : passphrase_->text().Reveal();
    return RelockKeyFile(EncodeKeyFile(key).Reveal(), text, {});
  }

  SigningClient& server_;
  const KeepOptions& options_;
  const Passphrase* passphrase_;
  v1::HeldKey held_;
};

absl::Status RunKeep(const KeepOptions& options) {
  KG_RETURN_IF_ERROR(CheckHeldKeyName(options.name));
  KG_ASSIGN_OR_RETURN(const auto server, options.service.ConnectToHolder());
  SignerOptions signer_options;
  signer_options.state_folder = options.state_dir;
  signer_options.on_wait = NoteWait("a signer");
  return WithPassphrase(
      options.passphrase_file, options.key, [&](const Passphrase* passphrase) -> absl::Status {
        ServerTarget target(*server, options, passphrase);
        KG_RETURN_IF_ERROR(MoveKey(options.key, target, signer_options.Access().guarding).status());
        PrintRecord(StockOfHeld(target.held()), options.json);
        return absl::OkStatus();
      });
}

}  // namespace

void AddKeepCommand(CommandLine& line) {
  Command keep =
      line.AddCommand("keep", "Move a key or a sector to a server, which then signs with it",
                      "keep --key keys/key-000000.key --name release --server localhost:7443");
  auto& options = keep.Keep<KeepOptions>();
  options.Add(keep, "The private key's file, which is then erased");
  keep.Add("--name", options.name, "What the server calls it").Required();
  options.service.AddServer(keep);
  keep.Runs([&] { return RunKeep(options); });
}

}  // namespace keygrove
