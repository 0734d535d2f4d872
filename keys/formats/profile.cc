#include "keys/formats/profile.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <span>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "keys/private/key_file.h"
#include "schemes/lms/wire.h"
#include "schemes/other_names.h"
#include "schemes/slhdsa/prehash.h"

namespace keygrove {
namespace {

constexpr std::string_view kCaliptraSet = "LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4";
constexpr std::string_view kMbedTlsSet = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8";
constexpr std::string_view kOpenTitanSet = "SLH-DSA-SHA2-128s";

absl::Status CheckIsOnlySet(std::string_view tool, std::string_view set,
                            const ParameterSet& params) {
  KG_RETURN_IF_ERROR(CheckListed(params));
  if (params.name == set) return absl::OkStatus();
  return CannotHold(tool, params, absl::StrCat("it takes only ", set));
}

absl::Status CheckCaliptra(const ParameterSet& params) {
  return CheckIsOnlySet("Caliptra", kCaliptraSet, params);
}

absl::Status CheckMbedTls(const ParameterSet& params) {
  return CheckIsOnlySet("Mbed TLS", kMbedTlsSet, params);
}

absl::Status CheckOpenTitan(const ParameterSet& params) {
  return CheckIsOnlySet("OpenTitan", kOpenTitanSet, params);
}

absl::Status CheckOptionsForOpenTitan(const MessageOptions& options) {
  const bool has_its_hash =
      options.prehash.empty() || FindPrehash(options.prehash) == FindPrehash("SHA-256");
  if (options.context.empty() && has_its_hash) return absl::OkStatus();
  return absl::InvalidArgumentError("OpenTitan takes no context, and no pre-hash but SHA-256");
}

absl::Status CheckSpsdk(const ParameterSet& params) {
  KG_RETURN_IF_ERROR(CheckListed(params));
  if (SchemeName(params) == "lms") return absl::OkStatus();
  return CannotHold("SPSDK", params, "it takes only a single LMS tree");
}

absl::Status CheckCnsa2(const ParameterSet& params) {
  KG_RETURN_IF_ERROR(CheckListed(params));
  const LeafParams& leaf = params.top().leaf;
  if (SchemeName(params) == "lms" && leaf.hash == HashFunction::kSha256 && leaf.n == 24) {
    return absl::OkStatus();
  }
  return CannotHold("the cnsa2 profile", params, "it takes a single LMS_SHA256_M24 tree");
}

absl::Status CheckWolfBoot(const ParameterSet& params) {
  return kWolfBootFormat.Plan(params).status();
}

// wolfBoot's signing tool makes the header at least twice as large as the signature. On Cortex-M
// the vector table follows it, and must be aligned to as much as 1,024 bytes.
size_t WolfBootHeaderSize(size_t signature_size, std::string_view given) {
  constexpr size_t kAlignment = 1024;
  const size_t asked = WolfBootHeaderSizeIn(given);
  const size_t aligned = (asked + kAlignment - 1) / kAlignment * kAlignment;
  if (asked == aligned && asked >= 2 * signature_size) return asked;
  return std::max(aligned, std::bit_ceil(2 * signature_size));
}

std::string WolfBootSettings(const ParameterSet& params, std::string_view given) {
  const TreeParams& top = params.top();
  const size_t size = WireFor(top).SignatureSize(params);
  return absl::StrCat(
      IsLms(params) ? absl::StrCat("SIGN=LMS LMS_LEVELS=", params.levels.size(),
                                   " LMS_HEIGHT=", top.height, " LMS_WINTERNITZ=", top.leaf.log_w)
                    : absl::StrCat("SIGN=XMSS XMSS_PARAMS=", params.name),
      " IMAGE_SIGNATURE_SIZE=", size, " IMAGE_HEADER_SIZE=", WolfBootHeaderSize(size, given));
}

constexpr Profile kProfiles[] = {
    {"caliptra", kCaliptraSet, kOwnFormat, /*bare=*/true, /*message_size=*/48, &CheckCaliptra},
    {"cnsa2", "LMS_SHA256_M24_H20/LMOTS_SHA256_N24_W4", kOwnFormat, false, 0, &CheckCnsa2},
    {"wolfboot", "", "wolfboot", false, 0, &CheckWolfBoot, &WolfBootSettings},
    {"mbedtls", kMbedTlsSet, kOwnFormat, /*bare=*/true, 0, &CheckMbedTls},
    {"tf-m", kMbedTlsSet, kOwnFormat, /*bare=*/true, 0, &CheckMbedTls},
    {"opentitan", kOpenTitanSet, kOwnFormat, false, 0, &CheckOpenTitan, nullptr,
     &CheckOptionsForOpenTitan},
    {"spsdk", "", kOwnFormat, /*bare=*/true, 0, &CheckSpsdk},
    {"", "", kOwnFormat, false, 0, &CheckListed},
};
// Or a key with that profile could be written, but not read.
static_assert(std::ranges::equal(std::span(kProfiles).first(std::size(kProfiles) - 1),
                                 kProfileNames, {}, &Profile::name));

}  // namespace

std::vector<std::string> ProfileNames() {
  return {std::begin(kProfileNames), std::end(kProfileNames)};
}

absl::StatusOr<Profile> FindProfile(std::string_view name) {
  for (const Profile& profile : kProfiles) {
    if (profile.name == name) return profile;
  }
  return absl::InvalidArgumentError("there is no such profile");
}

std::string SettingsFor(std::string_view profile, std::string_view params) {
  const absl::StatusOr<Profile> found = FindProfile(profile);
  if (!found.ok() || found->settings == nullptr) return "";
  const absl::StatusOr<ParameterSet> set = FindParameterSet(params);
  return set.ok() ? found->settings(*set, params) : "";
}

std::string_view ProfileOfPublicFile(const PublicKey& key, ByteView file) {
  const bool is_caliptras = key.levels == 1 && ParamsName(key) == kCaliptraSet &&
                            file == WithoutHssCount(EncodePublicKey(key));
  return is_caliptras ? "caliptra" : "";
}

}  // namespace keygrove
