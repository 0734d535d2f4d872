#include "keys/formats/format.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "keys/formats/parts.h"
#include "keys/private/key_file.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

std::vector<SecretBytes> EncodeOwn(const PrivateKey& key,
                                   absl::Span<const NodeMap> /*extra_nodes*/) {
  return OneFile(EncodeKeyFile(key));
}

constexpr KeyFormat kKeyFileFormat = {
    "Keygrove's key file",
    {Scheme::kXmss, Scheme::kLms, Scheme::kSlhDsa, Scheme::kWotsBr, Scheme::kWotsC, Scheme::kGmss,
     Scheme::kSphincs, Scheme::kK2sn},
    &DefaultPlan,
    &EncodeOwn};

constexpr std::pair<std::string_view, const KeyFormat*> kFormats[] = {
    {kOwnFormat, &kKeyFileFormat},
    {"xmss-reference", &kXmssReferenceFormat},
    {"xmss-reference-fast", &kFastXmssReferenceFormat},
    {"hash-sigs", &kHashSigsFormat},
    {"bouncycastle", &kBouncyCastleFormat},
    {"wolfssl", &kWolfSslFormat},
    {"wolfssl-lms-state", &kWolfSslLmsStateFormat},
    {"wolfboot", &kWolfBootFormat},
    {"botan", &kBotanFormat},
    {"pkcs8", &kPkcs8Format},
    {"prehash-pkcs8", &kPrehashPkcs8Format}};

}  // namespace

absl::StatusOr<FormatPlan> KeyFormat::Plan(const ParameterSet& params) const {
  KG_RETURN_IF_ERROR(CheckListed(params));
  if (std::ranges::count(schemes, params.top().leaf.scheme) > 0) return plan_for(params);
  const auto title = [](std::string* out, Scheme scheme) { out->append(RowOf(scheme).title); };
  return CannotHold(tool, params,
                    absl::StrCat("it has ", absl::StrJoin(schemes, ", ", title), " only"));
}

std::vector<std::string> FormatNames() {
  std::vector<std::string> names;
  for (const auto& [name, format] : kFormats) names.emplace_back(name);
  return names;
}

absl::StatusOr<const KeyFormat*> FindFormat(std::string_view name) {
  for (const auto& [known, format] : kFormats) {
    if (absl::EqualsIgnoreCase(known, name.empty() ? kOwnFormat : name)) return format;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("unknown key format; use one of ", absl::StrJoin(FormatNames(), ", ")));
}

std::vector<std::string> SuffixesOf(const FormatPlan& plan, uint32_t sectors) {
  if (sectors == 0) return plan.suffixes;
  std::vector<std::string> suffixes(sectors);
  for (uint32_t sector = 0; sector < sectors; ++sector) {
    suffixes[sector] = absl::StrCat(".sector-", sector, plan.suffixes.front());
  }
  return suffixes;
}

}  // namespace keygrove
