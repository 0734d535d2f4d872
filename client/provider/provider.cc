// The entry point of the OpenSSL provider, and what it offers. docs/reference/provider.md is its
// manual.
#include <openssl/core_names.h>
#include <openssl/params.h>

#include <algorithm>
#include <deque>
#include <map>
#include <new>
#include <string_view>
#include <vector>

#include "client/provider/key.h"
#include "client/provider/operations.h"

namespace keygrove::provider {
namespace {

constexpr char kProperties[] = "provider=keygrove";

// OpenSSL does not tell a function which algorithm it was fetched for, so each needs its own.
template <size_t kPlace>
void* NewKey(void* provider) {
  return new (std::nothrow) Key{&Host::Of(provider), &kAlgorithms[kPlace]};
}

constexpr auto kKeyMakers = []<size_t... kPlace>(std::index_sequence<kPlace...>) {
  return std::array{&NewKey<kPlace>...};
}(std::make_index_sequence<kAlgorithms.size()>());

struct Offers {
  std::map<int, std::vector<OSSL_ALGORITHM>> by_operation;  // Each list ends with an empty entry.
  std::deque<Functions> tables;                             // The lists point into these.
};

Offers MakeOffers(bool with_message_functions, bool with_openssls_algorithms) {
  Offers offers;
  const auto offer = [&](int operation, const char* names, const char* properties,
                         Functions functions) {
    Functions& table = offers.tables.emplace_back(std::move(functions));
    table.push_back(OSSL_DISPATCH_END);
    offers.by_operation[operation].push_back({names, properties, table.data(), nullptr});
  };
  for (size_t place = 0; place < kAlgorithms.size(); ++place) {
    if (kAlgorithms[place].is_in_openssl && !with_openssls_algorithms) continue;
    const char* names = kAlgorithms[place].names;
    const KeyMaker new_key = kKeyMakers[place];
    offer(OSSL_OP_KEYMGMT, names, kProperties, KeyManagementFunctions(new_key));
    offer(OSSL_OP_SIGNATURE, names, kProperties, SignatureFunctions(with_message_functions));
    offer(OSSL_OP_DECODER, names, "provider=keygrove,input=der,structure=SubjectPublicKeyInfo",
          DecoderFunctions(new_key, Structure::kPublicKeyInfo));
    if (std::string_view(names).starts_with("SLH-DSA-")) {
      offer(OSSL_OP_DECODER, names, "provider=keygrove,input=der,structure=PrivateKeyInfo",
            DecoderFunctions(new_key, Structure::kPrivateKeyInfo));
    }
    offer(OSSL_OP_DECODER, names, "provider=keygrove,input=der,structure=KeygroveLink",
          LinkDecoderFunctions(new_key));
    offer(OSSL_OP_ENCODER, names, "provider=keygrove,output=der,structure=SubjectPublicKeyInfo",
          EncoderFunctions(new_key, Encoding::kDer));
    offer(OSSL_OP_ENCODER, names, "provider=keygrove,output=pem,structure=SubjectPublicKeyInfo",
          EncoderFunctions(new_key, Encoding::kPem));
    offer(OSSL_OP_ENCODER, names, "provider=keygrove,output=text",
          EncoderFunctions(new_key, Encoding::kText));
  }
  offer(OSSL_OP_SIGNATURE, kOwnSignatureName, kProperties,
        SignatureFunctions(with_message_functions));
  offer(OSSL_OP_DECODER, "DER", "provider=keygrove,input=pem", LinkPemFunctions());
  offer(OSSL_OP_STORE, "keygrove", kProperties, StoreFunctions());
  for (auto& [operation, list] : offers.by_operation) list.emplace_back();
  return offers;
}

// Where two providers have an algorithm, OpenSSL takes the one whose answer it stored first. Its
// own SLH-DSA must win, whichever provider was loaded first:
//
// - Our signatures need no such name, since our keys ask for kOwnSignatureName.
// - Our keys do need it, to match their certificates. So if we are asked before OpenSSL's provider,
// the
//   first answer leaves them out, and must not be stored. OpenSSL stores its own meanwhile, and
//   asks us again when it next lacks a key type.
const OSSL_ALGORITHM* QueryOperation(void* provider, int operation, int* must_not_cache) {
  *must_not_cache = 0;
  const Host& host = Host::Of(provider);
  return host.Guard([&]() -> const OSSL_ALGORITHM* {
    // Never freed, since the host may still ask while the process exits.
    static const auto* const kOffers =
        new std::array{MakeOffers(false, true), MakeOffers(true, true), MakeOffers(true, false)};
    const bool is_for_keys = operation == OSSL_OP_KEYMGMT;
    const bool steps_aside = is_for_keys ? host.IsFirstAskedForKeys() && host.PrecedesOwnSlhDsa()
                                         : operation == OSSL_OP_SIGNATURE && host.HasOwnSlhDsa();
    *must_not_cache = static_cast<int>(steps_aside && is_for_keys);
    const auto& [for_old_hosts, whole, without_openssls] = *kOffers;
    const Offers& unreduced = host.IsAtLeast(3, 4) ? whole : for_old_hosts;
    const auto& offers = (steps_aside ? without_openssls : unreduced).by_operation;
    const auto found = offers.find(operation);
    return found == offers.end() ? nullptr : found->second.data();
  });
}

const OSSL_PARAM* GettableProviderParams(void* /*provider*/) {
  static const OSSL_PARAM kParams[] = {OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_NAME, nullptr, 0),
                                       OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_VERSION, nullptr, 0),
                                       OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_BUILDINFO, nullptr, 0),
                                       OSSL_PARAM_int(OSSL_PROV_PARAM_STATUS, nullptr),
                                       OSSL_PARAM_END};
  return kParams;
}

int GetProviderParams(void* /*provider*/, OSSL_PARAM params[]) {
  const auto set = [&](const char* name, auto setter, auto value) {
    OSSL_PARAM* param = OSSL_PARAM_locate(params, name);
    return param == nullptr || setter(param, value) == 1;
  };
  return static_cast<int>(
      set(OSSL_PROV_PARAM_NAME, OSSL_PARAM_set_utf8_ptr, "Keygrove") &&
      set(OSSL_PROV_PARAM_VERSION, OSSL_PARAM_set_utf8_ptr, keygrove_version()) &&
      set(OSSL_PROV_PARAM_BUILDINFO, OSSL_PARAM_set_utf8_ptr, keygrove_version()) &&
      set(OSSL_PROV_PARAM_STATUS, OSSL_PARAM_set_int, 1));
}

// An error's reason is its keygrove_status.
const OSSL_ITEM* ReasonStrings(void* /*provider*/) {
  const auto reason = [](unsigned status, const char* text) {
    return OSSL_ITEM{status, const_cast<char*>(text)};
  };
  static const OSSL_ITEM kReasons[] = {reason(KEYGROVE_INVALID_SIGNATURE, "invalid signature"),
                                       reason(KEYGROVE_BAD_INPUT, "bad input"),
                                       reason(KEYGROVE_UNSAFE_STATE, "unsafe state"),
                                       reason(KEYGROVE_EXHAUSTED, "key exhausted"),
                                       reason(KEYGROVE_FAILED, "failed"),
                                       reason(KEYGROVE_NO_MEMORY, "no memory"),
                                       reason(KEYGROVE_BUFFER_TOO_SMALL, "buffer too small"),
                                       reason(KEYGROVE_NEEDS_PASSPHRASE, "needs passphrase"),
                                       reason(KEYGROVE_FORKED, "forked"),
                                       reason(KEYGROVE_REFUSED, "refused"),
                                       reason(0, nullptr)};
  return kReasons;
}

void Teardown(void* provider) { delete static_cast<Host*>(provider); }

bool Start(const OSSL_CORE_HANDLE* handle, const OSSL_DISPATCH* in, const OSSL_DISPATCH** out,
           void** provider) {
  static const OSSL_DISPATCH kTable[] = {
      Entry<OSSL_FUNC_provider_teardown_fn>(OSSL_FUNC_PROVIDER_TEARDOWN, Teardown),
      Entry<OSSL_FUNC_provider_query_operation_fn>(OSSL_FUNC_PROVIDER_QUERY_OPERATION,
                                                   QueryOperation),
      Entry<OSSL_FUNC_provider_get_params_fn>(OSSL_FUNC_PROVIDER_GET_PARAMS, GetProviderParams),
      Entry<OSSL_FUNC_provider_gettable_params_fn>(OSSL_FUNC_PROVIDER_GETTABLE_PARAMS,
                                                   GettableProviderParams),
      Entry<OSSL_FUNC_provider_get_reason_strings_fn>(OSSL_FUNC_PROVIDER_GET_REASON_STRINGS,
                                                      ReasonStrings),
      OSSL_DISPATCH_END};
  const std::optional<Host> host = Host::From(handle, in);
  if (!host.has_value() ||
      !std::ranges::all_of(kAlgorithms, [&](const auto& each) { return host->Register(each); })) {
    return false;
  }
  *provider = new Host(*host);
  *out = kTable;
  return true;
}

}  // namespace
}  // namespace keygrove::provider

extern "C" int OSSL_provider_init(const OSSL_CORE_HANDLE* handle, const OSSL_DISPATCH* in,
                                  const OSSL_DISPATCH** out, void** provctx) {
  try {
    return static_cast<int>(keygrove::provider::Start(handle, in, out, provctx));
  } catch (const std::bad_alloc&) {
    return 0;
  }
}
