#include "client/c/boundary.h"

#include <pthread.h>

#include <array>
#include <climits>
#include <exception>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "base/cause.h"
#include "base/status_macros.h"
#include "base/threads/fork_gate.h"
#include "base/threads/stack.h"

namespace keygrove::c {
namespace {

constexpr std::string_view kStatusPayload = "keygrove_status";

constexpr auto kAdvice = std::to_array<Advice>({
    {Cause::kNeedsMark, "name that mark's folder"},
    {Cause::kNeedsScheme, "say which with `kind` when reading them"},
    {Cause::kNeedsSet, "name that with `kind`, such as $0"},
    {Cause::kBehindMark, "if no other copy is in use, advance this one to $0"},
    {Cause::kNeedsTarget, "say where with `index`"},
    {Cause::kGivesUpAll, "to do so, set `give_up_all`"},
    {Cause::kNeedsTrust, "name its issuer's public key among those to trust"},
    {Cause::kCannotRename, R"(to open it anyway, set `leftover` to "keep")"},
    {Cause::kKeyIsCopy, "if no other copy will ever sign, run `keygrove adopt $0`"},
    {Cause::kMarkIsCopy, "if $0 was only moved, `keygrove adopt` makes it the original"},
    {Cause::kNoGuard, "name a folder for the marks, or set KEYGROVE_STATE_DIR"},
    {Cause::kNotItsMessage, "to sign it anyway, open the key with `any_message`"},
});

// Not a string, so that reporting a lack of memory needs none.
thread_local std::array<char, 1024> last_error = {};

keygrove_status Remember(keygrove_status status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

absl::Status BadArgument(std::string_view name, std::string_view fault) {
  return absl::InvalidArgumentError(absl::StrCat("`", name, "` ", fault));
}

[[gnu::constructor]] void StartBoundary() { StartForkGate(); }

}  // namespace

absl::Status Failure(keygrove_status status, std::string_view message) {
  absl::Status failure = absl::UnavailableError(message);
  failure.SetPayload(kStatusPayload, absl::Cord(std::string(1, static_cast<char>(status))));
  return failure;
}

keygrove_status CodeOf(const absl::Status& status) {
  if (status.ok()) return KEYGROVE_OK;
  if (const auto payload = status.GetPayload(kStatusPayload)) return (*payload)[0];
  if (HasCause(status, Cause::kNeedsPassphrase)) return KEYGROVE_NEEDS_PASSPHRASE;
  if (HasCause(status, Cause::kNeedsTrust)) return KEYGROVE_UNTRUSTED;
  if (HasCause(status, Cause::kServerRefuses)) return KEYGROVE_REFUSED;
  using enum absl::StatusCode;
  switch (status.code()) {
    case kDataLoss:
      return KEYGROVE_INVALID_SIGNATURE;
    case kInvalidArgument:
    case kNotFound:
    case kAlreadyExists:
      return KEYGROVE_BAD_INPUT;
    case kFailedPrecondition:
      return KEYGROVE_UNSAFE_STATE;
    case kOutOfRange:
      return KEYGROVE_EXHAUSTED;
    case kResourceExhausted:
      return KEYGROVE_NO_MEMORY;
    case kCancelled:
      return KEYGROVE_CANCELLED;
    default:
      return KEYGROVE_FAILED;
  }
}

// Not noexcept: a callback may end its thread, as Python's do at exit, and glibc then unwinds.
keygrove_status Exported(size_t stack, absl::FunctionRef<absl::Status()> body) {
  if (StackRoom().value_or(stack) < stack) {
    return Remember(KEYGROVE_NO_MEMORY, "this thread has too little stack left; see keygrove.h");
  }
  // Destructors close and sync files, and a cancellation in one would end the process.
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  const absl::Cleanup restore = [&] { pthread_setcancelstate(cancellation, nullptr); };
  const ForkGate gate = ForkGate::Hold();
  try {
    const absl::Status status = body();
    return status.ok() ? KEYGROVE_OK : Remember(CodeOf(status), MessageWithAdvice(status, kAdvice));
  } catch (const std::bad_alloc&) {
    return Remember(KEYGROVE_NO_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return Remember(KEYGROVE_FAILED, error.what());
  }
}

int CallBack(absl::FunctionRef<int()> callback) {
  const ForkGate gate = ForkGate::LetGo();
  return callback();
}

absl::Status Required(const void* pointer, std::string_view name) {
  return pointer == nullptr ? BadArgument(name, "is null") : absl::OkStatus();
}

absl::StatusOr<ByteView> BytesAt(const void* data, size_t size, std::string_view name,
                                 size_t max_size) {
  // Never a null pointer, which memcpy and its kin must not get.
  if (size == 0) return AsBytes("");
  KG_RETURN_IF_ERROR(Required(data, name));
  if (size > max_size) {
    return BadArgument(name, absl::StrCat("has ", size, " bytes, and may have ", max_size));
  }
  return ByteView(static_cast<const uint8_t*>(data), size);
}

absl::StatusOr<std::string_view> RequiredText(const char* text, std::string_view name) {
  if (text == nullptr) return Required(text, name);
  const size_t size = strnlen(text, PATH_MAX);
  if (size == 0) return BadArgument(name, "is empty");
  if (size == PATH_MAX) return BadArgument(name, "is too long");
  return std::string_view(text, size);
}

absl::StatusOr<std::string_view> OptionalText(const char* text, std::string_view name) {
  return text == nullptr ? std::string_view() : RequiredText(text, name);
}

absl::StatusOr<absl::Span<const char* const>> ListAt(const char* const* texts, size_t count,
                                                     std::string_view name) {
  constexpr size_t kMostTexts = 4096;
  if (count > kMostTexts) return BadArgument(name, "has too many entries");
  // A forgotten count must not leave a key unsealed, or widen whom a caller trusts.
  if (count == 0 && texts != nullptr) return BadArgument(name, "has a count of zero");
  if (count > 0) KG_RETURN_IF_ERROR(Required(static_cast<const void*>(texts), name));
  return absl::MakeConstSpan(texts, count);
}

absl::Status CheckRoom(const void* buffer, size_t capacity, size_t needed, size_t* size) {
  KG_RETURN_IF_ERROR(BytesAt(buffer, capacity, "the buffer").status());
  if (capacity >= needed) return absl::OkStatus();
  *size = needed;
  return Failure(KEYGROVE_BUFFER_TOO_SMALL,
                 absl::StrCat("the buffer has ", capacity, " bytes, and needs ", needed));
}

absl::Status WrongOptionsSize(size_t size) {
  return BadArgument("options->size",
                     absl::StrCat("is ", size, "; set it to the structure's sizeof, and use a ",
                                  "libkeygrove that is as new as keygrove.h"));
}

}  // namespace keygrove::c

const char* keygrove_version() { return KEYGROVE_VERSION; }

const char* keygrove_last_error() { return keygrove::c::last_error.data(); }
