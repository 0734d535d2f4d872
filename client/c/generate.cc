// keygrove_generate: makes one key on the CPU, and writes its files.
#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/status_macros.h"
#include "client/c/protection.h"
#include "client/c/public_key.h"
#include "engine/engine.h"
#include "keys/formats/profile.h"
#include "signing/new_key.h"

namespace keygrove::c {
namespace {

absl::StatusOr<std::optional<Verification>> VerificationNamed(const char* text) {
  KG_ASSIGN_OR_RETURN(const std::string_view name, OptionalText(text, "verify"));
  if (name.empty()) return std::nullopt;
  if (name == "full") return Verification::kFull;
  if (name == "sample") return Verification::kSample;
  return absl::InvalidArgumentError(R"(`verify` is neither "full" nor "sample")");
}

absl::StatusOr<KeyRecipe> RecipeOf(const char* params, const keygrove_generate_options& options) {
  KeyChoices choices;
  KG_ASSIGN_OR_RETURN(choices.profile, OptionalText(options.profile, "profile"));
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(choices.profile));
  choices.params = profile.default_params;
  if (params != nullptr || choices.params.empty()) {
    KG_ASSIGN_OR_RETURN(choices.params, RequiredText(params, "params"));
  }
  KG_ASSIGN_OR_RETURN(choices.format, OptionalText(options.format, "format"));
  if (choices.format.empty()) choices.format = profile.default_format;
  choices.sectors = std::min<uint64_t>(options.sectors, UINT32_MAX);
  KG_ASSIGN_OR_RETURN(choices.verification, VerificationNamed(options.verify));
  KG_ASSIGN_OR_RETURN(KeyRecipe recipe, KeyRecipe::For(choices, Order()));
  KG_RETURN_IF_ERROR(CheckIsStandard(recipe.order.params.top()));
  return recipe;
}

absl::StatusOr<std::optional<Sealer>> SealerIn(const char* file) {
  KG_ASSIGN_OR_RETURN(const std::string_view path, OptionalText(file, "recipients"));
  if (path.empty()) return std::nullopt;
  KG_ASSIGN_OR_RETURN(PublicHalf key, PublicHalf::Read(path, KeyUse::kRecipient));
  return Sealer::For(std::move(key));
}

absl::StatusOr<Destination> DestinationOf(const char* path, const Protection& protection,
                                          const keygrove_generate_options& options) {
  Destination destination;
  KG_ASSIGN_OR_RETURN(destination.path, RequiredText(path, "path"));
  destination.protection = protection;
  KG_ASSIGN_OR_RETURN(const auto recipients,
                      ListAt(options.recipients, options.recipient_count, "recipients"));
  // A null pointer that a caller has overlooked must not leave the whole key open.
  if (!recipients.empty() && std::ranges::all_of(recipients, std::logical_not())) {
    return Required(nullptr, "recipients[0]");
  }
  for (const char* file : recipients) {
    KG_ASSIGN_OR_RETURN(destination.recipients.emplace_back(), SealerIn(file));
  }
  KG_ASSIGN_OR_RETURN(
      const ByteView passphrase,
      PassphraseAt(options.issuer_passphrase, options.issuer_passphrase_size, "issuer_passphrase"));
  if (options.issuer != nullptr || !passphrase.empty()) {
    KG_ASSIGN_OR_RETURN(const std::string_view issuer, RequiredText(options.issuer, "issuer"));
    KG_ASSIGN_OR_RETURN(destination.issuer, KeyPair::Read(issuer, KeyUse::kIssuer, passphrase));
  }
  return destination;
}

absl::StatusOr<GeneratedKey> ComputeKey(Order order, const keygrove_generate_options& options) {
  const pid_t process = getpid();
  const auto report = [&](double fraction) -> absl::Status {
    if (options.progress == nullptr) return absl::OkStatus();
    const int answer = CallBack([&] { return options.progress(options.user, fraction); });
    if (getpid() != process) return Failure(KEYGROVE_FORKED, "the key stays with the parent");
    return answer == 0 ? absl::OkStatus()
                       : absl::CancelledError("the progress callback asked to stop");
  };
  KG_RETURN_IF_ERROR(report(0));
  auto engine = std::make_unique<Engine>(EngineOptions::ForOneCall(options.threads));
  KG_ASSIGN_OR_RETURN(std::unique_ptr<Generation> generation, engine->Start(std::move(order)));
  absl::StatusOr<GeneratedKey> key = TakeFirstKey(*generation, report);
  if (key.ok()) {
    if (absl::Status last = report(1); !last.ok()) key = std::move(last);
  }
  // A child of the callback has none of the threads that these would wait for.
  if (getpid() != process) std::ignore = std::pair(generation.release(), engine.release());
  return key;
}

absl::Status Generate(const char* params, const char* path, const keygrove_generate_options* given,
                      keygrove_public_key** result) {
  if (result != nullptr) *result = nullptr;
  KG_ASSIGN_OR_RETURN(const auto options, OptionsAt(given, /*first_size=*/56));
  KG_ASSIGN_OR_RETURN(KeyRecipe recipe, RecipeOf(params, options));
  KG_ASSIGN_OR_RETURN(const GivenProtection protection,
                      GivenProtection::ForNewKey(options.passphrase, options.passphrase_size,
                                                 options.state_dir, options.portable != 0));
  KG_ASSIGN_OR_RETURN(Destination destination, DestinationOf(path, protection, options));
  KG_ASSIGN_OR_RETURN(const NewKey files, NewKey::Prepare(recipe, std::move(destination)));
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(recipe.order.profile));
  KG_ASSIGN_OR_RETURN(const GeneratedKey key, ComputeKey(std::move(recipe.order), options));
  auto public_key = std::make_unique<keygrove_public_key>(std::vector{key.key().public_key});
  public_key->is_bare = profile.bare;
  KG_RETURN_IF_ERROR(files.Store(key));
  if (result != nullptr) *result = public_key.release();
  return absl::OkStatus();
}

}  // namespace

extern "C" keygrove_status keygrove_generate(const char* params, const char* path,
                                             const keygrove_generate_options* options,
                                             keygrove_public_key** key) {
  return Exported(kStackToSign, [&] { return Generate(params, path, options, key); });
}

}  // namespace keygrove::c
