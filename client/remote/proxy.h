// Which HTTP proxy gRPC takes from the environment. It offers no way to ask.
#pragma once

#include <optional>
#include <string>

namespace keygrove {

struct Proxy {
  std::string variable;
  std::string address;     // Without any user and password.
  std::string exceptions;  // The variable that lists the hosts which are reached directly.
};

// By the rules of gRPC's http_proxy_mapper.cc, which reads only the lower-case variables.
// tests/python/test_connecting.py holds them against the real library.
std::optional<Proxy> ProxyFor(const std::string& host);

}  // namespace keygrove
