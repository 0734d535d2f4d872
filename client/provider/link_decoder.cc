// OpenSSL's provider-decoder(7) for a link, so that any program which reads a private key from a
// PEM file can sign through one.
#include <openssl/core_names.h>
#include <openssl/core_object.h>
#include <openssl/err.h>
#include <openssl/params.h>
#include <openssl/pem.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "base/crypto/openssl.h"
#include "base/crypto/pem_text.h"
#include "client/provider/digest_rules.h"
#include "client/provider/key.h"
#include "client/provider/operations.h"

namespace keygrove::provider {
namespace {

constexpr char kLinkLabel[] = "KEYGROVE LINK";
constexpr size_t kLongestLink = size_t{64} << 10;

// Appends one byte, since what follows a block belongs to the next reader.
bool ReadByte(const Host& host, OSSL_CORE_BIO* in, std::string& text) {
  uint8_t byte = 0;
  if (text.size() == kLongestLink || !host.Read(in, {&byte, 1})) return false;
  text.push_back(static_cast<char>(byte));
  return true;
}

bool ReadThrough(const Host& host, OSSL_CORE_BIO* in, std::string_view end, std::string& text) {
  while (!text.ends_with(end)) {
    if (!ReadByte(host, in, text)) return false;
  }
  return true;
}

// The next PEM block, if it is a link. Of any other it reads only the first line, and what stands
// before that could be a secret.
std::string ReadLinkBlock(const Host& host, OSSL_CORE_BIO* in) {
  constexpr std::string_view kBegin = "-----BEGIN ";
  std::string before;
  before.reserve(kLongestLink);
  const bool has_block = ReadThrough(host, in, kBegin, before);
  Wipe(before);
  std::string block(kBegin);
  const bool is_link = has_block && ReadThrough(host, in, "\n", block) &&
                       block.starts_with(absl::StrCat(kBegin, kLinkLabel, "-----")) &&
                       ReadThrough(host, in, "-----END ", block);
  if (!is_link) return "";
  ReadThrough(host, in, "\n", block);  // The file may end without one.
  return block;
}

// Success without a call of `callback` passes the input on to the other decoders.
int DecodeLinkPem(void* provider, OSSL_CORE_BIO* in, int /*selection*/, OSSL_CALLBACK* callback,
                  void* argument, OSSL_PASSPHRASE_CALLBACK* /*ask*/, void* /*ask_argument*/) {
  const Host& host = Host::Of(provider);
  return host.Guard([&] {
    const std::string block = ReadLinkBlock(host, in);
    if (block.empty()) return 1;
    const SecretBytes text = PemText(AsBytes(block)).value_or(SecretBytes());
    uint8_t* der = nullptr;
    long size = 0;  // NOLINT(google-runtime-int)
    if (PEM_bytes_read_bio(&der, &size, nullptr, kLinkLabel, ReaderOf(text.Reveal()).get(), nullptr,
                           const_cast<char*>("")) != 1) {
      ERR_clear_error();
      return host.Fail(KEYGROVE_BAD_INPUT, "the link is damaged");
    }
    const auto pass_on = [&](const char* structure) {
      int type = OSSL_OBJECT_PKEY;
      const OSSL_PARAM params[] = {
          OSSL_PARAM_construct_int(OSSL_OBJECT_PARAM_TYPE, &type),
          OSSL_PARAM_construct_utf8_string(OSSL_OBJECT_PARAM_DATA_STRUCTURE,
                                           const_cast<char*>(structure), 0),
          OSSL_PARAM_construct_octet_string(OSSL_OBJECT_PARAM_DATA, der, size), OSSL_PARAM_END};
      return callback(params, argument);
    };
    // OpenSSL keeps the key types that it has found for a structure, and our first answer may lack
    // SLH-DSA's. So that answer goes to a structure that no decoder takes.
    if (!host.WasAskedForKeys() && host.PrecedesOwnSlhDsa()) pass_on("KeygroveNothing");
    const int outcome = pass_on("KeygroveLink");
    OPENSSL_free(der);
    return outcome;
  });
}

// The link again, if the input is an OCTET STRING. That is all that libkeygrove has to judge.
std::string ReadLinkDer(const Host& host, OSSL_CORE_BIO* in) {
  std::string der;
  if (!ReadByte(host, in, der) || der.front() != V_ASN1_OCTET_STRING) return "";
  while (ReadByte(host, in, der)) {
  }
  return ToPem(kLinkLabel, AsBytes(der));
}

int DecodeLink(void* context, OSSL_CORE_BIO* in, int selection, OSSL_CALLBACK* callback,
               void* argument, OSSL_PASSPHRASE_CALLBACK* ask, void* ask_argument) {
  Key key = *static_cast<Key*>(context);
  return key.host->Guard([&] {
    const std::string link = ReadLinkDer(*key.host, in);
    keygrove_public_key* found = nullptr;
    if (link.empty() ||
        keygrove_public_key_decode(link.data(), link.size(), nullptr, &found) != KEYGROVE_OK) {
      return 1;
    }
    key.public_key.reset(found, keygrove_public_key_free);
    const std::optional<Octets> der = key.Export("der");
    if (!der.has_value()) return 0;
    if (AlgorithmOfKeyInfo(*der) != key.algorithm) return 1;
    keygrove_open_options options = {};
    options.size = sizeof(options);
    const auto open = [&](const keygrove_open_options* given, keygrove_signer** signer) {
      return keygrove_signer_decode(link.data(), link.size(), given, signer);
    };
    const bool wants_private = selection == 0 || (selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) != 0;
    if (wants_private && !key.OpenSigner("the linked key", options, ask, ask_argument, open)) {
      return 0;
    }
    if (!key.host->Check(key.SetPublicKey(*der))) return 0;
    key.default_digest = wants_private ? DefaultDigestOf(key) : nullptr;
    if (key.Announce(callback, argument) != 0) return 1;
    if (!key.algorithm->is_in_openssl) return 0;
    return key.host->Fail(KEYGROVE_BAD_INPUT,
                          "for a link to an SLH-DSA key, load the default provider first");
  });
}

int DecodesKeys(void* /*provider*/, int selection) {
  return static_cast<int>(selection == 0 || (selection & OSSL_KEYMGMT_SELECT_KEYPAIR) != 0);
}

}  // namespace

Functions LinkPemFunctions() {
  return {
      Entry<OSSL_FUNC_decoder_newctx_fn>(OSSL_FUNC_DECODER_NEWCTX,
                                         [](void* provider) { return provider; }),
      Entry<OSSL_FUNC_decoder_freectx_fn>(OSSL_FUNC_DECODER_FREECTX, [](void* /*provider*/) {}),
      Entry<OSSL_FUNC_decoder_decode_fn>(OSSL_FUNC_DECODER_DECODE, DecodeLinkPem),
  };
}

Functions LinkDecoderFunctions(KeyMaker new_key) {
  return {
      Entry<OSSL_FUNC_decoder_newctx_fn>(OSSL_FUNC_DECODER_NEWCTX, new_key),
      Entry<OSSL_FUNC_decoder_freectx_fn>(OSSL_FUNC_DECODER_FREECTX, FreeKey),
      Entry<OSSL_FUNC_decoder_does_selection_fn>(OSSL_FUNC_DECODER_DOES_SELECTION, DecodesKeys),
      Entry<OSSL_FUNC_decoder_decode_fn>(OSSL_FUNC_DECODER_DECODE, DecodeLink),
      Entry<OSSL_FUNC_decoder_export_object_fn>(OSSL_FUNC_DECODER_EXPORT_OBJECT, ExportDecoded),
  };
}

}  // namespace keygrove::provider
