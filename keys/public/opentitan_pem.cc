#include "keys/public/opentitan_pem.h"

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/crypto/openssl.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr std::string_view kAnyBlock = "-----BEGIN ";
constexpr std::string_view kRawBlock = "-----BEGIN RAW:";

struct OpenTitanSet {
  std::string_view name;
  std::string_view label_part;
};
constexpr OpenTitanSet kOpenTitanSets[] = {{"SLH-DSA-SHA2-128s", "SHA2_128s"},
                                           {"SLH-DSA-SHAKE-128s", "SHAKE_128s"}};

// From before FIPS 205. The tools' versions write different labels, and all read this one.
std::string OldestLabel(const OpenTitanSet& set) {
  return absl::StrCat("SPHINCS+_", set.label_part, "_simple");
}

const OpenTitanSet* SetWithLabel(std::string_view label) {
  for (const OpenTitanSet& set : kOpenTitanSets) {
    // SLA is their own misspelling.
    for (const std::string& known :
         {OldestLabel(set), absl::StrCat(set.label_part, "_simple"),
          absl::StrCat("SLH_DSA_", set.label_part), absl::StrCat("SLA_DSA_", set.label_part)}) {
      if (absl::EqualsIgnoreCase(label, known)) return &set;
    }
  }
  return nullptr;
}

}  // namespace

bool IsOpenTitanPem(ByteView text) {
  const size_t start = AsText(text).find(kRawBlock);
  return start != std::string_view::npos && start == AsText(text).find(kAnyBlock);
}

// OpenSSL's reader takes the last line for a header, because of the colon in its label.
absl::StatusOr<PublicKey> DecodeOpenTitanPem(ByteView text) {
  using Halves = std::pair<std::string_view, std::string_view>;
  const auto cut = [](std::string_view whole, std::string_view at) -> Halves {
    return absl::StrSplit(whole, absl::MaxSplits(at, 1));
  };
  const auto [label, rest] = cut(cut(AsText(text), kRawBlock).second, "-----\n");
  const auto [set_label, kind] = cut(label, " ");
  if (kind != "PUBLIC KEY") {
    return Refused("this PEM block of OpenTitan's tools is no public key");
  }
  const OpenTitanSet* known = SetWithLabel(set_label);
  if (known == nullptr) return Refused("its PEM label names no set of OpenTitan's tools");
  KG_ASSIGN_OR_RETURN(const ParameterSet set, FindParameterSet(known->name));
  const std::string last_line = absl::StrCat("-----END RAW:", label, "-----");
  std::string raw;
  if (!absl::StrContains(rest, last_line) ||
      !absl::Base64Unescape(cut(rest, last_line).first, &raw)) {
    return Refused("its PEM block is damaged");
  }
  std::optional<PublicKey> key = WireFor(set.top()).ParsePublicKeyOf(set, AsBytes(raw));
  if (key.has_value()) return *std::move(key);
  return Refused(absl::StrCat("its ", raw.size(), " bytes are no public key of ", set.name));
}

absl::StatusOr<Bytes> EncodeOpenTitanPem(const PublicKey& key) {
  for (const OpenTitanSet& set : kOpenTitanSets) {
    if (ParamsName(key) != set.name) continue;
    const std::string label = absl::StrCat("RAW:", OldestLabel(set), " PUBLIC KEY");
    return ToBytes(AsBytes(ToPem(label, EncodePublicKey(key))));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "OpenTitan's tools take only ", kOpenTitanSets[0].name, " and ", kOpenTitanSets[1].name));
}

}  // namespace keygrove
