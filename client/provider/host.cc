#include "client/provider/host.h"

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <cstdarg>
#include <sstream>

namespace keygrove::provider {

std::optional<Host> Host::From(const OSSL_CORE_HANDLE* handle, const OSSL_DISPATCH* functions) {
  const auto find = [&]<class Function>(Function*& function, int number) {
    const OSSL_DISPATCH* entry = functions;
    while (entry->function_id != 0 && entry->function_id != number) ++entry;
    if (entry->function_id == number) function = reinterpret_cast<Function*>(entry->function);
    return function != nullptr;
  };
  Host host;
  host.handle_ = handle;
  OSSL_FUNC_core_get_params_fn* get_params = nullptr;
  const bool is_complete = find(host.new_error_, OSSL_FUNC_CORE_NEW_ERROR) &&
                           find(host.set_error_, OSSL_FUNC_CORE_VSET_ERROR) &&
                           find(host.create_object_, OSSL_FUNC_CORE_OBJ_CREATE) &&
                           find(host.add_signature_, OSSL_FUNC_CORE_OBJ_ADD_SIGID) &&
                           find(host.read_, OSSL_FUNC_BIO_READ_EX) &&
                           find(host.write_, OSSL_FUNC_BIO_WRITE_EX) &&
                           find(get_params, OSSL_FUNC_CORE_GET_PARAMS);
  if (!is_complete || !host.ReadVersion(get_params)) return std::nullopt;
  return host;
}

bool Host::ReadVersion(OSSL_FUNC_core_get_params_fn* get_params) {
  char* text = nullptr;
  OSSL_PARAM params[] = {OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_CORE_VERSION, &text, 0),
                         OSSL_PARAM_END};
  if (get_params(handle_, params) != 1 || text == nullptr) return false;
  char dot = 0;
  return !(std::istringstream(text) >> version_.first >> dot >> version_.second).fail();
}

bool Host::Register(const Algorithm& algorithm) const {
  const auto add = [&](const Identifier& identifier) {
    return create_object_(handle_, identifier.dotted, identifier.short_name,
                          identifier.long_name) == 1 &&
           add_signature_(handle_, identifier.dotted, /*digest_name=*/"",
                          algorithm.identifier.dotted) == 1;
  };
  return add(algorithm.identifier) &&
         (algorithm.older_identifier.dotted == nullptr || add(algorithm.older_identifier));
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): the host takes only a va_list.
void Host::SetError(uint32_t reason, const char* format, ...) const {
  va_list arguments;
  va_start(arguments, format);
  set_error_(handle_, reason, format, arguments);
  va_end(arguments);
}

int Host::Fail(keygrove_status reason, const char* message) const {
  new_error_(handle_);
  SetError(reason, "%s", message);
  return 0;
}

bool Host::Check(keygrove_status status) const {
  if (status != KEYGROVE_OK) Fail(status, keygrove_last_error());
  return status == KEYGROVE_OK;
}

bool Host::Read(OSSL_CORE_BIO* in, std::span<uint8_t> bytes) const {
  for (size_t size = 0; !bytes.empty(); bytes = bytes.subspan(size)) {
    if (read_(in, bytes.data(), bytes.size(), &size) != 1 || size == 0) return false;
  }
  return true;
}

bool Host::Write(OSSL_CORE_BIO* out, std::span<const uint8_t> bytes) const {
  for (size_t size = 0; !bytes.empty(); bytes = bytes.subspan(size)) {
    if (write_(out, bytes.data(), bytes.size(), &size) != 1 || size == 0) return false;
  }
  return true;
}

}  // namespace keygrove::provider
