#include "tests/support/vectors.h"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/testing.h"

namespace keygrove {

std::string SharedPath(const std::string& name) {
  const char* shared = std::getenv("KEYGROVE_SHARED");
  return shared == nullptr ? "" : std::string(shared) + "/" + name;
}

bool HaveVectors() { return std::filesystem::is_directory(SharedPath("vectors")); }

std::vector<Fields> ReadJsonLines(const std::string& text) {
  std::vector<Fields> cases;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    Fields& fields = cases.emplace_back();
    const nlohmann::json object = nlohmann::json::parse(line);
    for (const auto& [name, value] : object.items()) {
      fields[name] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return cases;
}

std::vector<Fields> ReadVectors(const std::string& file_name) {
  return ReadJsonLines(Slurp(SharedPath("vectors/" + file_name)));
}

KeyVector KeyOf(const Fields& fields) {
  if (fields.contains("lms")) {
    return {fields.at("lms") + "/" + fields.at("ots"), FromHex(fields.at("i") + fields.at("seed")),
            FromHex("00000001" + fields.at("public_key")), fields.at("source")};
  }
  return {fields.at("params"),
          FromHex(fields.at("sk_seed") + fields.at("sk_prf") + fields.at("pub_seed")),
          FromHex(fields.at("public_key")), fields.at("source")};
}

std::vector<KeyVector> KeyVectorsFor(const std::string& params) {
  static const auto* const kByName = [] {
    auto* by_name = new std::map<std::string, std::vector<KeyVector>>;
    for (const char* file : {"lms_keygen.jsonl", "xmss_keygen.jsonl"}) {
      for (const Fields& fields : ReadVectors(file)) {
        const KeyVector vector = KeyOf(fields);
        (*by_name)[vector.params].push_back(vector);
      }
    }
    return by_name;
  }();
  return kByName->contains(params) ? kByName->at(params) : std::vector<KeyVector>();
}

}  // namespace keygrove
