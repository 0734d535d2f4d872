#include "keys/formats/profile.h"

#include <algorithm>
#include <iterator>
#include <span>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "keys/formats/format.h"
#include "keys/formats/parts.h"
#include "keys/private/key_file.h"
#include "schemes/lms/wire.h"

namespace keygrove {
namespace {

constexpr std::string_view kCaliptraSet = "LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4";
constexpr std::string_view kMbedTlsSet = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8";

absl::Status CheckCaliptra(const ParameterSet& params) {
  KG_RETURN_IF_ERROR(CheckListed(params));
  if (params.name == kCaliptraSet) return absl::OkStatus();
  return CannotHold("Caliptra", params, absl::StrCat("it takes only ", kCaliptraSet));
}

absl::Status CheckMbedTls(const ParameterSet& params) {
  KG_RETURN_IF_ERROR(CheckListed(params));
  if (params.name == kMbedTlsSet) return absl::OkStatus();
  return CannotHold("Mbed TLS", params, absl::StrCat("it takes only ", kMbedTlsSet));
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

// The header has the size that wolfBoot's signing tool gives it unless it is told of a larger one.
std::string WolfBootSettings(const ParameterSet& params) {
  const TreeParams& top = params.top();
  const size_t size = WireFor(top).SignatureSize(params);
  return absl::StrCat(
      IsLms(params) ? absl::StrCat("SIGN=LMS LMS_LEVELS=", params.levels.size(),
                                   " LMS_HEIGHT=", top.height, " LMS_WINTERNITZ=", top.leaf.log_w)
                    : absl::StrCat("SIGN=XMSS XMSS_PARAMS=", params.name),
      " IMAGE_SIGNATURE_SIZE=", size, " IMAGE_HEADER_SIZE=", 2 * size);
}

constexpr Profile kProfiles[] = {
    {"caliptra", kCaliptraSet, kOwnFormat, /*bare=*/true, /*message_size=*/48, &CheckCaliptra},
    {"cnsa2", "LMS_SHA256_M24_H20/LMOTS_SHA256_N24_W4", kOwnFormat, false, 0, &CheckCnsa2},
    {"wolfboot", "", "wolfboot", false, 0, &CheckWolfBoot, &WolfBootSettings},
    {"mbedtls", kMbedTlsSet, kOwnFormat, /*bare=*/true, 0, &CheckMbedTls},
    {"tf-m", kMbedTlsSet, kOwnFormat, /*bare=*/true, 0, &CheckMbedTls},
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
  return set.ok() ? found->settings(*set) : "";
}

std::string_view ProfileOfPublicFile(const PublicKey& key, ByteView file) {
  const bool is_caliptras = key.levels == 1 && ParamsName(key) == kCaliptraSet &&
                            file == WithoutHssCount(EncodePublicKey(key));
  return is_caliptras ? "caliptra" : "";
}

}  // namespace keygrove
