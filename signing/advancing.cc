#include "signing/advancing.h"

#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/status_macros.h"

namespace keygrove {

absl::Status AdvanceKey(KeySigner& signer, const Advancing& advancing) {
  const std::optional<Mark> mark = signer.mark();
  if (signer.counts_signatures() && !mark.has_value() && advancing.binds) {
    return WithCause(absl::InvalidArgumentError("binding a key needs a mark"), Cause::kNeedsMark);
  }
  if (signer.counts_signatures() && !advancing.to.has_value()) {
    // A lost folder must not pass for a key that has never signed.
    const bool is_blank = mark == Mark{signer.range().first, ""} && !advancing.binds;
    if (!mark.has_value() || is_blank) {
      return WithCause(absl::InvalidArgumentError("there is no mark to go to"),
                       Cause::kNeedsTarget);
    }
  }
  const SignatureIndex target = advancing.to.value_or(signer.reached());
  if (signer.counts_signatures() && GivesUpAll(signer, target) && !advancing.gives_up_all) {
    return WithCause(absl::InvalidArgumentError(absl::StrCat(
                         "the key ends at index ", target, ", so this would give up all ",
                         signer.remaining(), " signatures that are left")),
                     Cause::kGivesUpAll);
  }
  KG_RETURN_IF_ERROR(signer.Advance(target));
  return advancing.binds ? signer.Bind() : absl::OkStatus();
}

bool GivesUpAll(const KeySigner& signer, const SignatureIndex& index) {
  return index == signer.range().end && signer.reached() < index;
}

}  // namespace keygrove
