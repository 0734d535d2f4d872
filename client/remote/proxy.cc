#include "client/remote/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace keygrove {
namespace {

// The name and the value of the first one that is set, even to nothing; or the last name.
std::pair<std::string, std::string> FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr) return {name, value};
  }
  return {*std::rbegin(names), ""};
}

// `subnet` is like "10.0.0.0/8".
bool IsInSubnet(const std::string& host, std::string_view subnet) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(subnet, '/');
  const int family = absl::StrContains(host, ':') ? AF_INET6 : AF_INET;
  std::array<uint8_t, 16> address = {};
  std::array<uint8_t, 16> network = {};
  uint32_t bits = 0;
  if (!absl::SimpleAtoi(parts.second, &bits) ||
      inet_pton(family, host.c_str(), address.data()) != 1 ||
      inet_pton(family, parts.first.c_str(), network.data()) != 1) {
    return false;
  }
  for (uint32_t bit = 0; bit < std::min<uint32_t>(bits, 128); ++bit) {
    if (((address[bit / 8] ^ network[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

}  // namespace

std::optional<Proxy> ProxyFor(const std::string& host) {
  const auto [variable, value] = FirstVariable({"grpc_proxy", "https_proxy", "http_proxy"});
  std::string_view url = value;
  if (!absl::ConsumePrefix(&url, "http://")) return std::nullopt;
  const auto [exceptions, list] = FirstVariable({"no_grpc_proxy", "no_proxy"});
  for (std::string_view entry : absl::StrSplit(list, ',', absl::SkipEmpty())) {
    entry = absl::StripAsciiWhitespace(entry);
    if (absl::EndsWithIgnoreCase(host, entry) || IsInSubnet(host, entry)) return std::nullopt;
  }
  url.remove_prefix(url.rfind('@') + 1);
  url = url.substr(0, url.find('/'));
  if (url.empty()) return std::nullopt;
  return Proxy{variable, std::string(url), exceptions};
}

}  // namespace keygrove
