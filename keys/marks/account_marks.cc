#include "keys/marks/account_marks.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/crypto/sha256.h"
#include "base/files/staged_file.h"
#include "base/files/state_file.h"
#include "base/format_version.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

constexpr size_t kLargestSpentFile = 16 << 20;

// RFC 8554's I and RFC 8391's SEED go into every one-time key. A scheme without them has its root.
std::string FamilyOf(const PublicKey& key) {
  return Sha256Hex(key.public_seed.empty() ? EncodePublicKey(key) : key.public_seed);
}

}  // namespace

AccountMarks::AccountMarks(const std::filesystem::path& account, const PublicKey& key,
                           const IndexRange& range)
    : path_(account / "spent" / FamilyOf(key)),
      fingerprint_(Fingerprint(EncodePublicKey(key))),
      range_(range) {}

std::string AccountMarks::Encode(const std::vector<Entry>& entries) {
  std::string text = "keygrove-spent 1\n";
  for (const auto& [fingerprint, range, standing] : entries) {
    absl::StrAppend(&text, fingerprint, " ", range.first, " ", range.end, " ", standing.reached,
                    standing.is_away ? " away " : " here ",
                    standing.signed_roots.empty() ? "-" : standing.signed_roots, "\n");
  }
  return absl::StrCat(text, Sha256Hex(AsBytes(text)).substr(0, 16), "\n");
}

absl::StatusOr<std::vector<AccountMarks::Entry>> AccountMarks::Decode(
    const SecretBytes& file) const {
  const std::string_view text = AsText(file.Reveal());
  std::vector<Entry> entries;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    if (words.size() != 6) continue;
    const auto index = [&](size_t i) { return SignatureIndex::FromDecimal(words[i]).value_or(0); };
    entries.push_back({words[0],
                       {index(1), index(2)},
                       {index(3), words[4] == "away", words[5] == "-" ? "" : words[5]}});
  }
  if (Encode(entries) != text) return AboutFile(path_, UnknownFormat());
  return entries;
}

absl::StatusOr<AccountMarks::Standing> AccountMarks::Judge(
    const std::vector<Entry>& entries) const {
  const auto refusal = [&](std::string_view cause) {
    return absl::FailedPreconditionError(
        absl::StrCat("its seeds have also made another key, which shares its one-time keys and ",
                     cause, ", as ", Shown(path_), " records"));
  };
  Standing found = {range_.first};
  for (const auto& [fingerprint, range, standing] : entries) {
    const bool has_signed = standing.reached > range.first;
    if (!has_signed && !standing.is_away) continue;
    // An index means other one-time keys in a key of another shape.
    const bool is_other_key = fingerprint != fingerprint_;
    if (!is_other_key && (range.end <= range_.first || range.first >= range_.end)) continue;
    if (standing.is_away && (is_other_key || range != range_)) return refusal("was given away");
    if (is_other_key) return refusal("has signed");
    found.is_away = found.is_away || standing.is_away;
    if (standing.reached <= found.reached) continue;
    found.reached = std::min(standing.reached, range_.end);
    found.signed_roots = standing.signed_roots;
  }
  return found;
}

absl::StatusOr<AccountMarks::Standing> AccountMarks::Read() const {
  KG_ASSIGN_OR_RETURN(const bool is_there, StateFile::IsThere(path_));
  if (!is_there) return Standing{range_.first};
  KG_ASSIGN_OR_RETURN(const SecretBytes file, StateFile::Peek(path_, kLargestSpentFile));
  KG_ASSIGN_OR_RETURN(const std::vector<Entry> entries, Decode(file));
  return Judge(entries);
}

absl::Status AccountMarks::Write(const Standing& next,
                                 const std::function<absl::Status(const Standing&)>& check) const {
  KG_ASSIGN_OR_RETURN(const bool is_there, StateFile::IsThere(path_));
  if (!is_there) {
    KG_ASSIGN_OR_RETURN(const Folder folder, Folder::Create(path_.parent_path()));
    KG_ASSIGN_OR_RETURN(StagedFile first, StagedFile::Create(folder, path_.filename(), 0600));
    KG_RETURN_IF_ERROR(first.Write(AsBytes(Encode({{fingerprint_, range_, next}}))));
    const absl::Status created = first.Commit(/*replaces=*/false);
    if (!absl::IsAlreadyExists(created)) return created;
  }
  KG_ASSIGN_OR_RETURN(StateFile file, StateFile::Open(path_, nullptr));
  KG_ASSIGN_OR_RETURN(const SecretBytes content, file.Read(kLargestSpentFile));
  KG_ASSIGN_OR_RETURN(std::vector<Entry> entries, Decode(content));
  KG_ASSIGN_OR_RETURN(const Standing found, Judge(entries));
  KG_RETURN_IF_ERROR(check(found));
  const auto own = std::ranges::find_if(entries, [&](const Entry& entry) {
    return entry.fingerprint == fingerprint_ && entry.range == range_;
  });
  if (own == entries.end()) {
    entries.push_back({fingerprint_, range_, next});
  } else if (next.reached >= own->standing.reached) {
    own->standing = next;
  } else {
    own->standing.is_away = next.is_away;
  }
  const std::string text = Encode(entries);
  return text == AsText(content.Reveal()) ? absl::OkStatus() : file.Replace(AsBytes(text));
}

}  // namespace keygrove
