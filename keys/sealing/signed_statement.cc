#include "keys/sealing/signed_statement.h"

#include "absl/strings/escaping.h"
#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<SignedStatement> SignedStatement::Sign(const std::optional<KeyPair>& signer,
                                                      std::string_view context,
                                                      std::string_view statement) {
  if (!signer.has_value()) return SignedStatement();
  KG_ASSIGN_OR_RETURN(Bytes signature, signer->Sign(context, AsBytes(statement)));
  return SignedStatement{signer->public_half(), std::move(signature)};
}

SignedStatement SignedStatement::From(TextFields& fields) {
  SignedStatement found;
  if (auto issuer = PublicHalf::Parse(AsBytes(fields["issuer"]), KeyUse::kIssuer); issuer.ok()) {
    found.issuer = *std::move(issuer);
  }
  if (std::string bytes; absl::HexStringToBytes(fields["signature"], &bytes)) {
    found.signature = ToBytes(AsBytes(bytes));
  }
  return found;
}

std::string SignedStatement::Line(Record head) const {
  head.emplace_back("issuer", issuer.has_value() ? ToHex(issuer->der()) : "");
  head.emplace_back("signature", ToHex(signature));
  return ToJson(head) + "\n";
}

absl::Status SignedStatement::Check(std::string_view context, std::string_view statement) const {
  const bool is_valid = issuer.has_value()
                            ? issuer->Verifies(context, AsBytes(statement), signature)
                            : signature.empty();
  return is_valid ? absl::OkStatus() : absl::DataLossError("its signature is invalid");
}

}  // namespace keygrove
