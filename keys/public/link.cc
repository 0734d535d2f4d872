#include "keys/public/link.h"

#include <openssl/pem.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/crypto/openssl.h"
#include "base/crypto/pem_text.h"
#include "base/files/state_file.h"
#include "base/format_version.h"
#include "base/status_macros.h"
#include "keygrove/v1/link.pb.h"
#include "keys/private/key_file.h"

namespace keygrove {
namespace {

constexpr uint32_t kLinkVersion = 1;
constexpr char kLinkLabel[] = "KEYGROVE LINK";
constexpr size_t kMaxLinkSize = size_t{64} << 10;

absl::Status DamagedLink() { return Refused("the link is damaged"); }

// OpenSSL hands a PEM block on only if it holds DER, so the body is in an OCTET STRING.
absl::StatusOr<v1::LinkBody> BodyOfLink(ByteView text) {
  uint8_t* der = nullptr;
  long size = 0;  // NOLINT(google-runtime-int)
  if (PEM_bytes_read_bio(&der, &size, nullptr, kLinkLabel, ReaderOf(text).get(), nullptr,
                         const_cast<char*>("")) != 1) {
    return DamagedLink();
  }
  const auto field =
      FromDer<ASN1_OCTET_STRING_free>(d2i_ASN1_OCTET_STRING, {der, static_cast<size_t>(size)});
  OPENSSL_free(der);
  v1::LinkBody body;
  if (field == nullptr || !body.ParseFromArray(field->data, field->length)) return DamagedLink();
  return body;
}

}  // namespace

absl::Status TooLongForHeldKey() {
  return absl::InvalidArgumentError(
      "a held key signs messages of up to 4 GiB; sign a digest or a manifest");
}

absl::Status CheckHeldKeyName(std::string_view name) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  };
  if (!name.empty() && name.size() <= 64 && absl::ascii_isalnum(name.front()) &&
      std::ranges::all_of(name, is_allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "a held key's name has up to 64 letters, digits, dots, dashes and underscores, and starts "
      "with a letter or a digit");
}

absl::Status CheckRequestId(std::string_view id) {
  if (id.size() <= 128 && std::ranges::all_of(id, absl::ascii_isprint)) return absl::OkStatus();
  return absl::InvalidArgumentError("a request id is up to 128 printable ASCII characters");
}

absl::StatusOr<Link> LinkToKey(std::string_view params, ByteView public_key, std::string profile) {
  Link link;
  KG_ASSIGN_OR_RETURN(link.params, FindParameterSet(params));
  const std::optional<PublicKey> key =
      WireFor(link.params.top()).ParsePublicKeyOf(link.params, public_key);
  if (!key.has_value()) return absl::InvalidArgumentError("the public key is not one of its set");
  link.public_key = *key;
  link.profile = std::move(profile);
  return link;
}

std::string EncodeLink(const Link& link) {
  v1::LinkBody body;
  body.set_version(kLinkVersion);
  body.set_params(link.params.name);
  body.set_public_key(AsText(EncodePublicKey(link.public_key)));
  body.set_profile(link.profile);
  body.set_name(link.name);
  for (const Link::Server& server : link.servers) {
    v1::LinkBody::Server& entry = *body.add_servers();
    entry.set_address(server.address);
    entry.set_identity(server.identity);
  }
  body.set_path(link.path);
  body.set_state_folder(link.state_folder);
  return ToPem(kLinkLabel, OctetString(AsBytes(body.SerializeAsString())).Reveal());
}

absl::StatusOr<std::optional<Link>> LinkIn(ByteView file) {
  if (file.size() > kMaxLinkSize || LooksLikeKeyFile(file)) return std::nullopt;
  const SecretBytes text = PemText(file).value_or(SecretBytes());
  const std::string_view view = AsText(text.Reveal());
  const size_t start = view.find(absl::StrCat("-----BEGIN ", kLinkLabel, "-----"));
  if (start == std::string_view::npos || start != view.find("-----BEGIN ")) return std::nullopt;
  KG_ASSIGN_OR_RETURN(const v1::LinkBody body, BodyOfLink(text.Reveal()));
  KG_RETURN_IF_ERROR(CheckFormatVersion(body.version(), kLinkVersion));
  KG_ASSIGN_OR_RETURN(Link link,
                      LinkToKey(body.params(), AsBytes(body.public_key()), body.profile()));
  link.name = body.name();
  for (const v1::LinkBody::Server& server : body.servers()) {
    link.servers.push_back({server.address(), server.identity()});
  }
  link.path = body.path();
  link.state_folder = body.state_folder();
  const bool is_whole = link.is_held() ? CheckHeldKeyName(link.name).ok() : !link.path.empty();
  if (body.version() == 0 || !is_whole) return DamagedLink();
  return link;
}

absl::StatusOr<std::optional<Link>> LinkAt(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) > kMaxLinkSize || error) return std::nullopt;
  KG_ASSIGN_OR_RETURN(const SecretBytes file, StateFile::Peek(path, kMaxKeyFileSize));
  absl::StatusOr<std::optional<Link>> link = LinkIn(file.Reveal());
  return link.ok() ? link : AboutFile(path, link.status());
}

absl::Status CheckLeadsTo(const Link& link, const PublicKey& found) {
  if (found == link.public_key) return absl::OkStatus();
  return AboutFile(link.path,
                   absl::FailedPreconditionError("this is no longer the key that the link names"));
}

}  // namespace keygrove
