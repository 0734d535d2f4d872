// The functions of keygrove.h that open a key and sign with it.
#include <algorithm>
#include <climits>

#include "base/status_macros.h"
#include "client/c/message.h"
#include "client/c/public_key.h"
#include "client/c/shared_signer.h"
#include "signing/advancing.h"
#include "signing/pkcs8_store.h"

struct keygrove_signer {  // NOLINT(readability-identifier-naming): keygrove.h names it.
  std::shared_ptr<keygrove::c::SharedSigner> shared;
  keygrove::Purpose purpose;
  bool is_bare = false;
  bool computes_twice = true;
};

namespace keygrove::c {
namespace {

absl::StatusOr<Purpose> PurposeOf(const keygrove_open_options& options) {
  KG_ASSIGN_OR_RETURN(const std::string_view form, OptionalText(options.form, "form"));
  if (!form.empty() && form != "hss" && form != "bare") {
    return absl::InvalidArgumentError(R"(`form` is neither "hss" nor "bare")");
  }
  Purpose purpose = form == "hss" ? Purpose::Standard() : Purpose();
  purpose.bare = form == "bare";
  purpose.any_message = options.any_message != 0;
  return purpose;
}

absl::Status SignWith(keygrove_signer* handle, const absl::StatusOr<MessageSource>& message,
                      const keygrove_message_options* given, void* signature, size_t capacity,
                      size_t* size) {
  KG_RETURN_IF_ERROR(ClearResult(size, "signature_size"));
  KG_RETURN_IF_ERROR(Required(handle, "signer"));
  KG_RETURN_IF_ERROR(message.status());
  KG_ASSIGN_OR_RETURN(const CallOptions call, CallOptions::From(given));
  SharedSigner& shared = *handle->shared;
  KG_RETURN_IF_ERROR(CheckRoom(signature, capacity, keygrove_signer_signature_size(handle), size));
  // If the caller's callback forks, both processes come back here with the same index.
  const MessageSource in_this_process = [&](const std::function<void(ByteView)>& take) {
    KG_RETURN_IF_ERROR((*message)(take));
    return shared.CheckNotForked();
  };
  SigningOptions options;
  options.message = call.message;
  options.deterministic = call.deterministic;
  options.request_id = call.request_id;
  options.computes_twice = handle->computes_twice;
  options.threads = static_cast<int>(std::min<uint64_t>(call.most_threads, INT_MAX));
  return shared.Use([&](AnySigner& signer) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const SignedMessage result,
                        signer.Sign(in_this_process, options, handle->purpose));
    if (result.signature.size() > capacity) {
      return absl::InternalError("the signature is longer than its parameter set says");
    }
    std::ranges::copy(result.signature, static_cast<uint8_t*>(signature));
    *size = result.signature.size();
    return absl::OkStatus();
  });
}

using Opened = absl::StatusOr<std::shared_ptr<SharedSigner>>;

absl::Status OpenInto(const keygrove_open_options* options, keygrove_signer** signer,
                      absl::FunctionRef<Opened(const Protection&, bool may_wait)> open) {
  KG_ASSIGN_OR_RETURN(const auto chosen, OptionsAt(options, /*first_size=*/40));
  KG_ASSIGN_OR_RETURN(
      const GivenProtection protection,
      GivenProtection::From(chosen.passphrase, chosen.passphrase_size, chosen.state_dir));
  KG_ASSIGN_OR_RETURN(Purpose purpose, PurposeOf(chosen));
  KG_ASSIGN_OR_RETURN(auto shared, open(protection, chosen.no_wait == 0));
  KG_ASSIGN_OR_RETURN(const Profile verifier,
                      purpose.VerifierOf(shared->params(), shared->profile()));
  *signer = new keygrove_signer{std::move(shared), std::move(purpose), verifier.bare,
                                chosen.computes_once == 0};
  return absl::OkStatus();
}

}  // namespace

extern "C" keygrove_status keygrove_signer_open(const char* path,
                                                const keygrove_open_options* options,
                                                keygrove_signer** signer) {
  return Exported(kStackToSign, [&]() -> absl::Status {
    KG_RETURN_IF_ERROR(ClearResult(signer, "signer"));
    KG_ASSIGN_OR_RETURN(const std::filesystem::path name, RequiredText(path, "path"));
    return OpenInto(options, signer, [&](const Protection& protection, bool may_wait) -> Opened {
      KG_ASSIGN_OR_RETURN(const std::optional<Link> link, LinkAt(name));
      if (link.has_value()) return SharedSigner::Follow(*link, protection, may_wait);
      Opened shared = SharedSigner::Open(name, protection, may_wait);
      const std::optional<SecretBytes> file = shared.ok() ? std::nullopt : PeekPkcs8(name);
      if (!file.has_value()) return shared;
      return SharedSigner::OpenPkcs8(file->Reveal(), Shown(name), protection);
    });
  });
}

extern "C" keygrove_status keygrove_signer_decode(const void* data, size_t size,
                                                  const keygrove_open_options* options,
                                                  keygrove_signer** signer) {
  return Exported(kStackToSign, [&]() -> absl::Status {
    KG_RETURN_IF_ERROR(ClearResult(signer, "signer"));
    KG_ASSIGN_OR_RETURN(const ByteView file, BytesAt(data, size, "data", kMaxKeyFileSize));
    return OpenInto(options, signer, [&](const Protection& protection, bool may_wait) -> Opened {
      KG_ASSIGN_OR_RETURN(const std::optional<Link> link, LinkIn(file));
      if (link.has_value()) return SharedSigner::Follow(*link, protection, may_wait);
      return SharedSigner::OpenPkcs8(file, "`data`", protection);
    });
  });
}

// It cannot fail, so it asks for no stack. Its work is only to store the key.
extern "C" void keygrove_signer_close(keygrove_signer* signer) {
  Exported(/*stack=*/0, [&] {
    delete signer;
    return absl::OkStatus();
  });
}

extern "C" keygrove_status keygrove_signer_public_key(const keygrove_signer* signer,
                                                      keygrove_public_key** key) {
  return Exported([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(ClearResult(key, "key"));
    KG_RETURN_IF_ERROR(Required(signer, "signer"));
    *key = new keygrove_public_key({signer->shared->public_key()});
    (*key)->is_bare = signer->is_bare;
    return absl::OkStatus();
  });
}

extern "C" int keygrove_signer_is_bare(const keygrove_signer* signer) {
  return static_cast<int>(signer != nullptr && signer->is_bare);
}

extern "C" size_t keygrove_signer_signature_size(const keygrove_signer* signer) {
  if (signer == nullptr) return 0;
  return signer->shared->signature_size() - (signer->is_bare ? sizeof(uint32_t) : 0);
}

extern "C" keygrove_status keygrove_signer_remaining(keygrove_signer* signer, uint64_t* count) {
  return Exported([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(ClearResult(count, "count"));
    KG_RETURN_IF_ERROR(Required(signer, "signer"));
    return signer->shared->Use([&](AnySigner& open) -> absl::Status {
      KG_ASSIGN_OR_RETURN(const Stock stock, open.TakeStock());
      *count = std::min(stock.remaining, SignatureIndex(UINT64_MAX)).Low64();
      return absl::OkStatus();
    });
  });
}

extern "C" keygrove_status keygrove_signer_reserve(keygrove_signer* signer, uint64_t count) {
  return Exported(kStackToSign, [&]() -> absl::Status {
    KG_RETURN_IF_ERROR(Required(signer, "signer"));
    return signer->shared->Use([&](AnySigner& open) { return open.Reserve(count); });
  });
}

extern "C" keygrove_status keygrove_signer_next_index(keygrove_signer* signer, char* buffer,
                                                      size_t capacity, size_t* size) {
  return Exported([&]() -> absl::Status {
    KG_RETURN_IF_ERROR(ClearResult(size, "size"));
    KG_RETURN_IF_ERROR(Required(signer, "signer"));
    return signer->shared->Use([&](AnySigner& open) -> absl::Status {
      KG_ASSIGN_OR_RETURN(const Stock stock, open.TakeStock());
      const std::string index = stock.next_index.ToDecimal();
      KG_RETURN_IF_ERROR(CheckRoom(buffer, capacity, index.size() + 1, size));
      *size = index.size() + 1;
      std::copy_n(index.c_str(), *size, buffer);
      return absl::OkStatus();
    });
  });
}

extern "C" keygrove_status keygrove_signer_advance(keygrove_signer* signer, const char* index,
                                                   const keygrove_advance_options* options) {
  return Exported(kStackToSign, [&]() -> absl::Status {
    KG_RETURN_IF_ERROR(Required(signer, "signer"));
    KG_ASSIGN_OR_RETURN(const std::string_view target, OptionalText(index, "index"));
    KG_ASSIGN_OR_RETURN(const auto chosen, OptionsAt(options, /*first_size=*/16));
    Advancing advancing = {std::nullopt, chosen.bind != 0, chosen.give_up_all != 0};
    if (!target.empty()) {
      KG_ASSIGN_OR_RETURN(advancing.to, SignatureIndex::FromDecimal(target));
    }
    return signer->shared->Use([&](AnySigner& open) {
      auto* local = dynamic_cast<KeySigner*>(&open);
      if (local != nullptr) return AdvanceKey(*local, advancing);
      return absl::InvalidArgumentError("only its server moves a held key on");
    });
  });
}

extern "C" keygrove_status keygrove_sign(keygrove_signer* signer, const void* message,
                                         size_t message_size,
                                         const keygrove_message_options* options, void* signature,
                                         size_t capacity, size_t* signature_size) {
  return Exported(kStackToSign, [&] {
    return SignWith(signer, WholeMessage(message, message_size), options, signature, capacity,
                    signature_size);
  });
}

extern "C" keygrove_status keygrove_sign_pieces(keygrove_signer* signer, keygrove_read_fn read,
                                                void* user, const keygrove_message_options* options,
                                                void* signature, size_t capacity,
                                                size_t* signature_size) {
  return Exported(kStackToSign, [&] {
    return SignWith(signer, MessageInPieces(read, user), options, signature, capacity,
                    signature_size);
  });
}

}  // namespace keygrove::c
