#include "keys/marks/mark_store.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/secret.h"
#include "base/status_macros.h"

namespace keygrove {
namespace {

absl::Status ChangeMark(MarkStore& store, Mark& known, const Mark& next) {
  if (next == known) return absl::OkStatus();
  KG_ASSIGN_OR_RETURN(const Mark found, store.CompareAndSet(known, next));
  if (found != known) {
    return absl::FailedPreconditionError(
        absl::StrCat("another copy of the key has meanwhile changed its high-water mark in ",
                     store.Place(), ", which is now at index ", found.index));
  }
  known = next;
  return absl::OkStatus();
}

}  // namespace

absl::Status RaiseMark(MarkStore& store, Mark& known, const SignatureIndex& index,
                       const std::string& signed_roots) {
  if (index < known.index) return absl::OkStatus();
  return ChangeMark(store, known, {index, known.id, signed_roots});
}

absl::Status BindMark(MarkStore& store, Mark& known, const SignatureIndex& index) {
  KG_ASSIGN_OR_RETURN(const SecretBytes random, SecretBytes::Random(16));
  return RenameMark(store, known, index, known.id.empty() ? ToHex(random.Reveal()) : known.id);
}

absl::Status RenameMark(MarkStore& store, Mark& known, const SignatureIndex& index,
                        const std::string& id) {
  return ChangeMark(store, known, {std::max(index, known.index), id, known.signed_roots});
}

absl::Status NotItsMark(std::string_view place, std::string_view what_it_has) {
  return WithCause(
      absl::FailedPreconditionError(absl::StrCat("the key is bound to its high-water mark, but ",
                                                 place, " has ", what_it_has)),
      Cause::kNotItsMark);
}

}  // namespace keygrove
