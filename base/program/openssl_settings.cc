#include "base/program/openssl_settings.h"

#include <openssl/conf.h>
#include <openssl/crypto.h>
#include <openssl/err.h>

#include <filesystem>

#include "base/crypto/openssl.h"
#include "base/environment.h"
#include "base/files/file_io.h"

namespace keygrove {
namespace {

bool IsOwnProvider(const CONF* settings, const CONF_VALUE& entry) {
  const char* module = NCONF_get_string(settings, entry.value, "module");
  if (module == nullptr) module = NCONF_get_string(settings, entry.value, "identity");
  return std::filesystem::path(module == nullptr ? entry.name : module).stem() == "keygrove";
}

// An installed program shares its libcrypto with the provider, which would so be asked to decode
// the keys that it is decoding. The entry's few bytes are never freed: OpenSSL's index of the
// settings still points to them, and frees only what a list holds.
void LeaveOutOwnProvider(const CONF* settings) {
  const char* start = NCONF_get_string(settings, nullptr, "openssl_conf");
  const char* list = start == nullptr ? nullptr : NCONF_get_string(settings, start, "providers");
  STACK_OF(CONF_VALUE)* providers = list == nullptr ? nullptr : NCONF_get_section(settings, list);
  for (int i = sk_CONF_VALUE_num(providers) - 1; i >= 0; --i) {
    if (IsOwnProvider(settings, *sk_CONF_VALUE_value(providers, i))) {
      sk_CONF_VALUE_delete(providers, i);
    }
  }
}

}  // namespace

absl::Status StartOpenSsl() {
  // gRPC's threads outlive main, and may still be inside OpenSSL when it would clean up. The
  // default configuration's path is that of the machine which built the library.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  const std::optional<std::string> path = FromEnvironment("OPENSSL_CONF");
  if (!path.has_value()) return absl::OkStatus();
  const Owned<CONF, NCONF_free> settings(NCONF_new(nullptr));
  long is_strict = 0;  // NOLINT(google-runtime-int)
  if (settings != nullptr && NCONF_load(settings.get(), path->c_str(), nullptr) == 1) {
    NCONF_get_number_e(settings.get(), nullptr, "config_diagnostics", &is_strict);
    LeaveOutOwnProvider(settings.get());
    ERR_clear_error();
    if (CONF_modules_load(settings.get(), nullptr, 0) <= 0 && is_strict != 0) {
      return AboutFile(*path, OpenSslError("apply this configuration"));
    }
  }
  ERR_clear_error();
  return absl::OkStatus();
}

}  // namespace keygrove
