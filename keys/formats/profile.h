// Named verifiers, and the keys and signatures that each takes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schemes/core/message.h"
#include "schemes/lms/wire.h"
#include "schemes/wire.h"

namespace keygrove {

struct Profile {
  std::string_view name;
  std::string_view default_params;  // Empty if the user must choose.
  std::string_view default_format;
  bool bare = false;        // Its public keys and signatures lack HSS's leading count.
  size_t message_size = 0;  // Unless zero, the size of the digest that it takes as the message.
  absl::Status (*check)(const ParameterSet& params) = nullptr;
  // Unless null, what the verifier must be built with for such a key. `given` is the set's name
  // as the user gave it, which may be that verifier's configuration.
  std::string (*settings)(const ParameterSet& params, std::string_view given) = nullptr;
  // Unless null, why it would reject every signature that is made with those options.
  absl::Status (*check_options)(const MessageOptions& options) = nullptr;

  // A raw public key or signature, as the verifier takes it.
  ByteView Form(ByteView raw) const { return bare ? WithoutHssCount(raw) : raw; }
};

std::vector<std::string> ProfileNames();

// An empty name gives the profile that takes every listed set.
absl::StatusOr<Profile> FindProfile(std::string_view name);

// What the named profile's verifier must be built with for the named set; empty if nothing. A name
// that is the verifier's own configuration keeps its choices.
std::string SettingsFor(std::string_view profile, std::string_view params);

// "caliptra" for the .pub file of that profile, and otherwise empty. Other profiles' sets are in
// general use, so their files imply nothing.
std::string_view ProfileOfPublicFile(const PublicKey& key, ByteView file);

}  // namespace keygrove
