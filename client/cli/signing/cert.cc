// keygrove cert
#include "base/crypto/openssl.h"
#include "client/cli/commands.h"
#include "client/cli/signing/key_flags.h"
#include "keys/public/root_certificate.h"
#include "schemes/slhdsa/prehash.h"

namespace keygrove {
namespace {

struct CertOptions : KeyFlags {
  std::string out;
  std::optional<std::string> subject;
  uint64_t days = 7305;
  bool older_identifier = false;
  std::string prehash;
};

absl::Status RunCert(const CertOptions& options) {
  KG_ASSIGN_OR_RETURN(const OutputFile output, OutputFile::Check(options.out));
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<AnySigner> signer, options.OpenAny());
  PublicKey key = signer->public_key();
  if (!options.prehash.empty()) {
    KG_ASSIGN_OR_RETURN(key, AsPrehashKey(key, options.prehash));
  }
  SigningOptions signing;
  signing.message.prehash = options.prehash;
  const std::string subject =
      options.subject.value_or("Root " + Fingerprint(EncodePublicKey(key)).substr(0, 16));
  SignedMessage result;
  const auto sign = [&](ByteView content) -> absl::StatusOr<Bytes> {
    KG_ASSIGN_OR_RETURN(result, signer->Sign(MessageIn(content), signing, Purpose::Standard()));
    return result.signature;
  };
  KG_ASSIGN_OR_RETURN(const Bytes der, MakeRootCertificate(key, subject, options.days, sign,
                                                           options.older_identifier));
  const std::string pem = ToPem("CERTIFICATE", der);
  KG_RETURN_IF_ERROR(output.Write(options.out.ends_with(".der") ? ByteView(der) : AsBytes(pem)));
  WarnIfFewAreLeft(result);
  return options.ReportSigned(*signer, result, output, {{"certificate_file", options.out}},
                              Shown(options.out));
}

}  // namespace

void AddCertCommand(CommandLine& line) {
  Command cert = line.AddCommand("cert", "Make a self-signed root certificate; spends one index",
                                 "cert --key keys/key-000000.key --subject CN=Root --out root.pem");
  auto& options = cert.Keep<CertOptions>();
  options.Add(cert);
  options.AddForLinks(cert);
  cert.Add("-o,--out", options.out, "In PEM, or in DER if it ends in .der").Required();
  cert.Add("--subject", options.subject, "Such as \"O=Example,CN=Firmware Root\"");
  cert.Add("--days", options.days, "How long it is valid (default: 20 years)").Between(1, 36525);
  AddOlderIdentifierFlag(cert, options.older_identifier);
  AddPrehashIdentifierFlag(cert, options.prehash);
  cert.Runs([&] { return RunCert(options); });
}

}  // namespace keygrove
