// keygrove link
#include "keys/public/link.h"

#include "absl/strings/str_cat.h"
#include "base/files/folder.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/output.h"
#include "client/cli/output_file.h"
#include "client/remote/linked_key.h"
#include "rpc/address.h"
#include "signing/file_key_store.h"

namespace keygrove {
namespace {

struct LinkOptions {
  std::optional<std::string> name;
  std::vector<std::string> servers;
  std::vector<std::string> identities;
  bool any_identity = false;
  std::optional<std::string> key;
  std::optional<std::string> state_dir;
  std::string out;
  bool json = false;
};

// A link is used from any working folder.
absl::StatusOr<std::string> AbsoluteName(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  if (error) return FileError("examine", path, error.value());
  return whole.native();
}

absl::StatusOr<Link> LinkToFile(const std::string& path, const LinkOptions& options) {
  if (!options.servers.empty() || !options.identities.empty() || options.any_identity) {
    return absl::InvalidArgumentError("a link to a key's file names no server and no identity");
  }
  KG_ASSIGN_OR_RETURN(const StoredKey stored, PreviewKeyFile(path));
  const PrivateKey& key = stored.key;
  KG_ASSIGN_OR_RETURN(Link link, LinkToKey(key.params.name, PublicKeyOf(key), key.profile));
  KG_ASSIGN_OR_RETURN(link.path, AbsoluteName(path));
  if (options.state_dir.has_value()) {
    KG_RETURN_IF_ERROR(Folder::Open(*options.state_dir).status());
    KG_ASSIGN_OR_RETURN(link.state_folder, AbsoluteName(*options.state_dir));
  }
  return link;
}

absl::StatusOr<Link::Server> EntryFor(std::string address, const std::string& identity,
                                      const LinkOptions& options) {
  if (IsSocketAddress(address)) {
    KG_ASSIGN_OR_RETURN(const std::filesystem::path socket, SocketPathOf(address));
    KG_ASSIGN_OR_RETURN(const std::string path, AbsoluteName(socket));
    return Link::Server{"unix:" + path, ""};
  }
  const std::optional<IdentityFolder> used = IdentityOrDefault(identity);
  Link::Server entry = {std::move(address), ""};
  if (!options.any_identity && used.has_value()) {
    KG_ASSIGN_OR_RETURN(entry.identity, AbsoluteName(used->path));
  }
  return entry;
}

absl::StatusOr<Link> LinkToServers(const std::string& name, LinkOptions options) {
  KG_RETURN_IF_ERROR(CheckHeldKeyName(name));
  if (options.servers.empty()) {
    options.servers.push_back(DefaultServer().value_or(""));
    if (options.servers.front().empty()) {
      return absl::InvalidArgumentError("name the key's server with --server");
    }
  }
  if (options.identities.empty()) options.identities.emplace_back();
  if (options.state_dir.has_value() ||
      (options.identities.size() != 1 && options.identities.size() != options.servers.size())) {
    return absl::InvalidArgumentError(
        "a held key takes one --identity, or one for each --server, and no --state-dir");
  }
  Link link;
  for (size_t i = 0; i < options.servers.size(); ++i) {
    const std::string& address = options.servers[i];
    const std::string& identity = options.identities[i % options.identities.size()];
    KG_ASSIGN_OR_RETURN(const auto server,
                        SigningClient::Connect(address, IdentityOrDefault(identity)));
    KG_ASSIGN_OR_RETURN(const v1::GetKeyResponse answer, server->GetKey(name));
    const v1::HeldKey& key = answer.key();
    if (key.state() == v1::HeldKey::STATE_DESTROYED) {
      return AboutFile(address, absl::NotFoundError(key.reason()));
    }
    if (key.state() != v1::HeldKey::STATE_ACTIVE) Warn(Shown(address + ": " + key.reason()));
    KG_ASSIGN_OR_RETURN(const Link found,
                        LinkToKey(key.params(), AsBytes(key.public_key()), key.profile()));
    if (i == 0) link = found;
    if (found.public_key != link.public_key || found.profile != link.profile) {
      return AboutFile(address, absl::InvalidArgumentError(absl::StrCat(
                                    "its \"", name, "\" is another key than the first server's")));
    }
    KG_ASSIGN_OR_RETURN(link.servers.emplace_back(), EntryFor(address, identity, options));
  }
  link.name = name;
  return link;
}

absl::Status RunLink(const LinkOptions& options) {
  if (options.name.has_value() == options.key.has_value()) {
    return absl::InvalidArgumentError("give --name for a held key, or --key for a key's file");
  }
  KG_ASSIGN_OR_RETURN(const Link link, options.key.has_value()
                                           ? LinkToFile(*options.key, options)
                                           : LinkToServers(*options.name, options));
  const auto is_link_to_same_key = [&](ByteView old) {
    const std::optional<Link> found = LinkIn(old).value_or(std::nullopt);
    return found.has_value() && found->public_key == link.public_key;
  };
  KG_ASSIGN_OR_RETURN(const OutputFile output, OutputFile::Check(options.out, is_link_to_same_key));
  KG_RETURN_IF_ERROR(output.Write(AsBytes(EncodeLink(link))));
  if (output.path() == "-") return absl::OkStatus();
  PrintRecord({{"file", options.out},
               {"params", link.params.name},
               {"fingerprint", Fingerprint(EncodePublicKey(link.public_key))}},
              options.json);
  return absl::OkStatus();
}

}  // namespace

void AddLinkCommand(CommandLine& line) {
  Command link = line.AddCommand("link", "Write a file that points to a key, and holds no secret",
                                 "link --key keys/key-000000.key --out release.link");
  auto& options = link.Keep<LinkOptions>();
  link.Add("--name", options.name, "A key that a server holds");
  link.Add("--server", options.servers,
           "Each server that holds a sector of it, the first choice first (default: "
           "$KEYGROVE_SERVER)")
      .OneValueEach();
  link.Add("--identity", options.identities,
           "The caller's folder, for all servers or for each (default: $KEYGROVE_IDENTITY)")
      .OneValueEach();
  link.Switch("--any-identity", options.any_identity,
              "Leave the identity out, so that each user of the link names its own");
  link.Add("-k,--key", options.key, "Instead: a key's file");
  link.Add("--state-dir", options.state_dir, "The folder of that key's high-water mark");
  link.Add("-o,--out", options.out, "The link").Required();
  AddJsonFlag(link, options.json);
  link.Runs([&] { return RunLink(options); });
}

}  // namespace keygrove
