#include "schemes/slhdsa/prehash.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "schemes/slhdsa/sets.h"

namespace keygrove {
namespace {

constexpr Prehash kPrehashes[] = {
    {"SHA2-256", "SHA-256", 32, 1},         {"SHA2-384", "SHA-384", 48, 2},
    {"SHA2-512", "SHA-512", 64, 3},         {"SHA2-224", "SHA-224", 28, 4},
    {"SHA2-512/224", "SHA-512/224", 28, 5}, {"SHA2-512/256", "SHA-512/256", 32, 6},
    {"SHA3-224", "SHA3-224", 28, 7},        {"SHA3-256", "SHA3-256", 32, 8},
    {"SHA3-384", "SHA3-384", 48, 9},        {"SHA3-512", "SHA3-512", 64, 10},
    {"SHAKE-128", "SHAKE128", 32, 11},      {"SHAKE-256", "SHAKE256", 64, 12},
};

// RFC 9909 numbers them in the order of the pure sets.
constexpr int kFirstPrehashedIdentifier = 35;

// As RFC 9909's identifiers and OpenSSL's commands spell it: SHA256.
std::string ShortName(const Prehash& hash) {
  return absl::StrReplaceAll(hash.standard_name, {{"SHA-", "SHA"}});
}

// The shortest of the set's own family that has at least 2n bytes.
const Prehash* HashForSet(const LeafParams& leaf) {
  if (leaf.hash == HashFunction::kSha256) return FindPrehash(leaf.n == 16 ? "SHA256" : "SHA512");
  return FindPrehash(leaf.n == 16 ? "SHAKE128" : "SHAKE256");
}

std::vector<PrehashedSet> ListPrehashedSets() {
  std::vector<PrehashedSet> all;
  int number = kFirstPrehashedIdentifier;
  for (const ParameterSet& set : SlhDsaSets()) {
    if (set.is_draft) continue;
    const Prehash* hash = HashForSet(set.top().leaf);
    all.push_back({&set, hash, absl::StrCat(set.name, "-WITH-", ShortName(*hash)),
                   absl::StrCat("2.16.840.1.101.3.4.3.", number++)});
  }
  return all;
}

const std::vector<PrehashedSet>& PrehashedSets() {
  static const auto* const kAll = new std::vector(ListPrehashedSets());
  return *kAll;
}

absl::Status OnlyItsOwnHash(const PrehashedSet& own) {
  return absl::InvalidArgumentError(absl::StrCat("under RFC 9909's identifier, a key of ",
                                                 own.set->name, " takes only the pre-hash ",
                                                 own.hash->standard_name));
}

}  // namespace

std::vector<std::string> PrehashNames() {
  std::vector<std::string> names;
  for (const Prehash& hash : kPrehashes) names.emplace_back(hash.name);
  for (const Prehash& hash : kPrehashes) {
    for (const std::string& name : {std::string(hash.standard_name), ShortName(hash)}) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

const Prehash* FindPrehash(std::string_view name) {
  if (name.empty()) return nullptr;
  const std::string upper = absl::AsciiStrToUpper(name);
  for (const Prehash& hash : kPrehashes) {
    if (upper == hash.name || upper == hash.standard_name || upper == ShortName(hash)) return &hash;
  }
  return nullptr;
}

const PrehashedSet* FindPrehashedSet(std::string_view name) {
  const std::string upper =
      absl::StrReplaceAll(absl::AsciiStrToUpper(absl::StripAsciiWhitespace(name)), {{"_", "-"}});
  const std::string_view bare = absl::StripPrefix(absl::StripPrefix(upper, "ID-"), "HASH-");
  for (const PrehashedSet& each : PrehashedSets()) {
    if (upper == each.identifier || absl::EqualsIgnoreCase(bare, each.name)) return &each;
  }
  return nullptr;
}

const PrehashedSet* PrehashedSetOf(const TreeParams& top) {
  for (const PrehashedSet& each : PrehashedSets()) {
    if (each.set->top() == top) return &each;
  }
  return nullptr;
}

absl::Status CheckModeAllows(const PublicKey& key, const Prehash& hash) {
  if (key.mode == KeyMode::kPure) {
    return absl::InvalidArgumentError(
        "the key has the identifier of pure SLH-DSA, so RFC 9909 forbids a pre-hash with it");
  }
  const PrehashedSet* own = PrehashedSetOf(key.top);
  const bool is_bound = key.mode == KeyMode::kPrehash && own != nullptr;
  return is_bound && own->hash != &hash ? OnlyItsOwnHash(*own) : absl::OkStatus();
}

absl::StatusOr<PublicKey> AsPrehashKey(PublicKey key, std::string_view prehash) {
  const PrehashedSet* own = PrehashedSetOf(key.top);
  if (own == nullptr) {
    return absl::InvalidArgumentError(
        "only the SLH-DSA sets of FIPS 205 have an identifier for a pre-hash");
  }
  KG_RETURN_IF_ERROR(CheckModeAllows(key, *own->hash));
  if (FindPrehash(prehash) != own->hash) return OnlyItsOwnHash(*own);
  key.mode = KeyMode::kPrehash;
  return key;
}

}  // namespace keygrove
