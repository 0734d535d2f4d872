#include "client/provider/host.h"

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <cstdarg>
#include <sstream>
#include <string_view>

namespace keygrove::provider {
namespace {

template <class Function>
bool FindIn(const OSSL_DISPATCH* entry, int number, Function*& function) {
  while (entry->function_id != 0 && entry->function_id != number) ++entry;
  if (entry->function_id == number) function = reinterpret_cast<Function*>(entry->function);
  return function != nullptr;
}

}  // namespace

std::optional<Host> Host::From(const OSSL_CORE_HANDLE* handle, const OSSL_DISPATCH* functions) {
  const auto find = [&](auto*& function, int number) {
    return FindIn(functions, number, function);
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
                           find(host.watch_providers_, OSSL_FUNC_PROVIDER_REGISTER_CHILD_CB) &&
                           find(host.stop_watching_, OSSL_FUNC_PROVIDER_DEREGISTER_CHILD_CB) &&
                           find(host.name_of_, OSSL_FUNC_PROVIDER_NAME) &&
                           find(host.functions_of_, OSSL_FUNC_PROVIDER_GET0_DISPATCH) &&
                           find(host.context_of_, OSSL_FUNC_PROVIDER_GET0_PROVIDER_CTX) &&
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

// Whoever starts to watch the providers is at once told of each, on its own thread. The host holds
// a lock meanwhile, so no third party's provider is called.
Host::Place Host::PlaceOfOwnSlhDsa() const {
  if (!IsAtLeast(3, 5)) return Place::kNowhere;
  thread_local Place found;
  thread_local Place next;
  found = Place::kNowhere;
  next = Place::kBeforeUs;
  const auto on_loaded = [](const OSSL_CORE_HANDLE* provider, void* host) {
    if (provider == Of(host).handle_) next = Place::kAfterUs;
    if (found == Place::kNowhere && Of(host).IsOwnProviderOfSlhDsa(provider)) found = next;
    return 1;
  };
  const auto on_unloaded = [](const OSSL_CORE_HANDLE* /*provider*/, void* /*host*/) { return 1; };
  const auto on_properties = [](const char* /*properties*/, void* /*host*/) { return 1; };
  if (watch_providers_(handle_, on_loaded, on_unloaded, on_properties, const_cast<Host*>(this)) >
      0) {
    stop_watching_(handle_);
  }
  return found;
}

bool Host::IsOwnProviderOfSlhDsa(const OSSL_CORE_HANDLE* provider) const {
  const std::string_view name = name_of_(provider);
  OSSL_FUNC_provider_query_operation_fn* query = nullptr;
  if ((name != "default" && name != "fips") ||
      !FindIn(functions_of_(provider), OSSL_FUNC_PROVIDER_QUERY_OPERATION, query)) {
    return false;
  }
  int must_not_cache = 0;
  const OSSL_ALGORITHM* offer = query(context_of_(provider), OSSL_OP_KEYMGMT, &must_not_cache);
  for (; offer != nullptr && offer->algorithm_names != nullptr; ++offer) {
    if (std::string_view(offer->algorithm_names).starts_with("SLH-DSA-")) return true;
  }
  return false;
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
