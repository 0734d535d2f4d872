// The OpenSSL that has loaded the provider, which is reached only through the functions it passed.
//
// The libcrypto functions that the provider calls by name are those of Keygrove's private copy. The
// two copies therefore exchange nothing but OSSL_PARAM arrays, which are plain data.
#pragma once

#include <openssl/core.h>
#include <openssl/core_dispatch.h>

#include <cstdint>
#include <exception>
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
  Host() = default;

  bool ReadVersion(OSSL_FUNC_core_get_params_fn* get_params);
  void SetError(uint32_t reason, const char* format, ...) const;

  const OSSL_CORE_HANDLE* handle_ = nullptr;
  std::pair<int, int> version_;
  OSSL_FUNC_core_new_error_fn* new_error_ = nullptr;
  OSSL_FUNC_core_vset_error_fn* set_error_ = nullptr;
  OSSL_FUNC_core_obj_create_fn* create_object_ = nullptr;
  OSSL_FUNC_core_obj_add_sigid_fn* add_signature_ = nullptr;
  OSSL_FUNC_BIO_read_ex_fn* read_ = nullptr;
  OSSL_FUNC_BIO_write_ex_fn* write_ = nullptr;
};

// An entry of a table of functions for the host. `Type` is OpenSSL's for that number, so that the
// compiler checks the function.
template <class Type>
OSSL_DISPATCH Entry(int number, Type* function) {
  return {number, reinterpret_cast<void (*)()>(function)};
}

}  // namespace keygrove::provider
