// keygrove request and renew
#include "absl/strings/str_cat.h"
#include "base/files/staged_file.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/output.h"
#include "client/remote/linked_key.h"
#include "client/remote/renewal.h"
#include "rpc/enrolment.h"

namespace keygrove {
namespace {

struct IdentityOptions {
  std::string out;
  std::string key_type;
  ServiceFlags service;
  bool json = false;
};

absl::Status RunRequest(const IdentityOptions& options) {
  const IdentityFolder identity = {options.out};
  KG_ASSIGN_OR_RETURN(
      const KeyPair key,
      GenerateTlsKey(FindTlsKeyType(options.key_type).value_or(TlsKeyType::kEcdsa)));
  KG_ASSIGN_OR_RETURN(const SecretBytes pem, EncodeCallerKey(key));
  KG_ASSIGN_OR_RETURN(const std::string request, RequestFor(key));
  KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Create(identity.path));
  KG_RETURN_IF_ERROR(
      WriteNewFiles(folder, {{identity.key().filename(), pem.Reveal(), 0600},
                             {identity.request().filename(), AsBytes(request), 0644}}));
  PrintRecord({{"request_file", identity.request().string()},
               {"fingerprint", key.public_half().fingerprint()}},
              options.json);
  Note("send the request to the server's operator, for `keygroved add-caller --request`");
  return absl::OkStatus();
}

absl::Status RunRenewIdentity(const IdentityOptions& options) {
  const ServiceFlags& service = options.service;
  const std::optional<IdentityFolder> identity = IdentityOrDefault(service.identity.value_or(""));
  if (!service.server.has_value() || !identity.has_value()) {
    return absl::InvalidArgumentError(
        "name the server with --server, and the folder with --identity");
  }
  const bool waits = service.wait_seconds != ServiceFlags::kWaitNotGiven;
  KG_ASSIGN_OR_RETURN(
      const Renewal renewal,
      RenewIdentity(*service.server, *identity, waits ? service.patience() : absl::ZeroDuration()));
  PrintRecord({{"changed", renewal.has_changed}, {"expiry", renewal.expiry}}, options.json);
  return absl::OkStatus();
}

}  // namespace

void AddIdentityCommands(CommandLine& line) {
  Command request =
      line.AddCommand("request", "Make an identity's key, and a request for its certificate",
                      "request --out line-2");
  auto& options = request.Keep<IdentityOptions>();
  request.Add("-o,--out", options.out, "The folder for the identity").Required();
  request.Add("--key-type", options.key_type, "The key's type (default: ecdsa)")
      .OneOf(TlsKeyTypeNames());
  AddJsonFlag(request, options.json);
  request.Runs([&] { return RunRequest(options); });

  Command renew = line.AddCommand("renew", "Bring an identity's certificate and trust up to date",
                                  "renew --server localhost:7443 --identity line-2");
  options.service.AddServer(renew);
  AddJsonFlag(renew, options.json);
  renew.Runs([&] { return RunRenewIdentity(options); });
}

}  // namespace keygrove
