// The public test vectors, which live outside the repository in $KEYGROVE_SHARED/vectors.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"

#define SKIP_WITHOUT_VECTORS() \
  if (!::keygrove::HaveVectors()) GTEST_SKIP() << "the folder of public test vectors is absent"

namespace keygrove {

bool HaveVectors();
std::string SharedPath(const std::string& name);

// One case: each field as text.
using Fields = std::map<std::string, std::string>;
std::vector<Fields> ReadJsonLines(const std::string& text);
std::vector<Fields> ReadVectors(const std::string& file_name);

// A key as Keygrove names, seeds and publishes it.
struct KeyVector {
  std::string params;
  Bytes seeds;
  Bytes public_key;
  std::string source;
};

KeyVector KeyOf(const Fields& fields);
std::vector<KeyVector> KeyVectorsFor(const std::string& params);

}  // namespace keygrove
