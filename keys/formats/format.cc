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

class Own final : public KeyFormat {
 public:
  Own()
      : KeyFormat("Keygrove's key file",
                  {Scheme::kXmss, Scheme::kLms, Scheme::kSlhDsa, Scheme::kWotsBr, Scheme::kWotsC,
                   Scheme::kGmss, Scheme::kSphincs, Scheme::kK2sn}) {}

  std::vector<SecretBytes> Encode(const PrivateKey& key,
                                  absl::Span<const NodeMap> /*extra_nodes*/) const override {
    return OneFile(EncodeKeyFile(key));
  }

 private:
  absl::StatusOr<FormatPlan> PlanFor(const ParameterSet& /*params*/) const override {
    return FormatPlan();
  }
};

std::vector<std::pair<std::string_view, const KeyFormat*>> Formats() {
  static const Own kOwn;
  return {{kOwnFormat, &kOwn},
          {"xmss-reference", &XmssReferenceFormat(/*fast=*/false)},
          {"xmss-reference-fast", &XmssReferenceFormat(/*fast=*/true)},
          {"hash-sigs", &HashSigsFormat()},
          {"bouncycastle", &BouncyCastleFormat()},
          {"wolfssl", &WolfSslFormat()},
          {"wolfssl-lms-state", &WolfSslLmsStateFormat()},
          {"wolfboot", &WolfBootFormat()},
          {"botan", &BotanFormat()},
          {"pkcs8", &Pkcs8Format()}};
}

}  // namespace

absl::StatusOr<FormatPlan> KeyFormat::Plan(const ParameterSet& params) const {
  KG_RETURN_IF_ERROR(CheckListed(params));
  if (std::ranges::count(schemes_, params.top().leaf.scheme) > 0) return PlanFor(params);
  const auto title = [](std::string* out, Scheme scheme) { out->append(RowOf(scheme).title); };
  return CannotHold(tool_, params,
                    absl::StrCat("it has ", absl::StrJoin(schemes_, ", ", title), " only"));
}

std::vector<std::string> FormatNames() {
  std::vector<std::string> names;
  for (const auto& [name, format] : Formats()) names.emplace_back(name);
  return names;
}

absl::StatusOr<const KeyFormat*> FindFormat(std::string_view name) {
  for (const auto& [known, format] : Formats()) {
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
