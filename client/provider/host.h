// The OpenSSL that has loaded the provider, which is reached only through the functions it passed.
//
// The libcrypto functions that the provider calls by name are those of Keygrove's private copy. The
// two copies therefore exchange nothing but OSSL_PARAM arrays, which are plain data.
#pragma once

#include <openssl/core.h>
#include <openssl/core_dispatch.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "client/c/keygrove.h"
#include "client/provider/algorithms.h"

namespace keygrove::provider {

class Host {
 public:
  // Empty if a function is missing.
  static std::optional<Host> From(const OSSL_CORE_HANDLE* handle, const OSSL_DISPATCH* functions);

  static const Host& Of(void* provider_context) { return *static_cast<Host*>(provider_context); }

  bool IsAtLeast(int major, int minor) const { return version_ >= std::pair(major, minor); }

  // Whether one of OpenSSL's own providers is loaded, and has the algorithms that are
  // `is_in_openssl`. A build may leave them out, and a program may load ours alone.
  bool HasOwnSlhDsa() const { return PlaceOfOwnSlhDsa() != Place::kNowhere; }
  // The same, if OpenSSL asks that provider only after this one.
  bool PrecedesOwnSlhDsa() const { return PlaceOfOwnSlhDsa() == Place::kAfterUs; }

  // True for the first call only. provider.cc says what hangs on it.
  bool IsFirstAskedForKeys() const { return !was_asked_for_keys_->exchange(true); }
  bool WasAskedForKeys() const { return *was_asked_for_keys_; }

  // Teaches the host the identifiers, without which it can verify no certificate.
  bool Register(const Algorithm& algorithm) const;

  // Puts an error on the host's queue. Returns OpenSSL's value for a failure.
  int Fail(keygrove_status reason, const char* message) const;

  // Whether a call of libkeygrove worked. If not, it passes the error on.
  bool Check(keygrove_status status) const;

  // Runs `body`, so that no exception reaches the host. After one, returns zero or null.
  template <class Body>
  auto Guard(Body body) const noexcept -> decltype(body()) {
    try {
      return body();
    } catch (const std::exception& error) {
      Fail(KEYGROVE_FAILED, error.what());
      return {};
    }
  }

  // False unless all of the bytes were read or written.
  bool Read(OSSL_CORE_BIO* in, std::span<uint8_t> bytes) const;
  bool Write(OSSL_CORE_BIO* out, std::span<const uint8_t> bytes) const;

 private:
  enum class Place : uint8_t { kNowhere, kBeforeUs, kAfterUs };

  Host() = default;

  Place PlaceOfOwnSlhDsa() const;
  bool ReadVersion(OSSL_FUNC_core_get_params_fn* get_params);
  bool IsOwnProviderOfSlhDsa(const OSSL_CORE_HANDLE* provider) const;
  void SetError(uint32_t reason, const char* format, ...) const;

  const OSSL_CORE_HANDLE* handle_ = nullptr;
  std::pair<int, int> version_;
  OSSL_FUNC_core_new_error_fn* new_error_ = nullptr;
  OSSL_FUNC_core_vset_error_fn* set_error_ = nullptr;
  OSSL_FUNC_core_obj_create_fn* create_object_ = nullptr;
  OSSL_FUNC_core_obj_add_sigid_fn* add_signature_ = nullptr;
  OSSL_FUNC_BIO_read_ex_fn* read_ = nullptr;
  OSSL_FUNC_BIO_write_ex_fn* write_ = nullptr;
  OSSL_FUNC_provider_register_child_cb_fn* watch_providers_ = nullptr;
  OSSL_FUNC_provider_deregister_child_cb_fn* stop_watching_ = nullptr;
  OSSL_FUNC_provider_name_fn* name_of_ = nullptr;
  OSSL_FUNC_provider_get0_dispatch_fn* functions_of_ = nullptr;
  OSSL_FUNC_provider_get0_provider_ctx_fn* context_of_ = nullptr;
  std::shared_ptr<std::atomic<bool>> was_asked_for_keys_ = std::make_shared<std::atomic<bool>>();
};

// An entry of a table of functions for the host. `Type` is OpenSSL's for that number, so that the
// compiler checks the function.
template <class Type>
OSSL_DISPATCH Entry(int number, Type* function) {
  return {number, reinterpret_cast<void (*)()>(function)};
}

}  // namespace keygrove::provider
