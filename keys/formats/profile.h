// Named verifiers, and the keys and signatures that each takes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/params.h"

namespace keygrove {

struct Profile {
  std::string_view name;
  std::string_view default_params;  // Empty if the user must choose.
  std::string_view default_format;
  bool bare = false;        // Its public keys and signatures lack HSS's leading count.
  size_t message_size = 0;  // Unless zero, the size of the digest that it takes as the message.
  absl::Status (*check)(const ParameterSet& params) = nullptr;
};

std::vector<std::string> ProfileNames();

// An empty name gives the profile that takes every listed set.
absl::StatusOr<Profile> FindProfile(std::string_view name);

}  // namespace keygrove
