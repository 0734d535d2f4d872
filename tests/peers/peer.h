// The command line that the programs for wolfSSL, Botan and Keygrove share. BouncyCastle.java has
// the same one.
//
//   generate PARAMS KEY MESSAGE... makes a key, signs as below, and then writes KEY and KEY.pub
//   sign PARAMS KEY MESSAGE...     writes each MESSAGE.sig
//   verify PARAMS PUBLIC MESSAGE   exits 1 unless MESSAGE.sig is valid; here it takes several too
//   certificate PARAMS DER         exits 1 unless it is signed by its own key
//   bench PARAMS                   prints the seconds to make a key, to sign and to verify
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

namespace peer {

using Bytes = std::vector<uint8_t>;

class Library {
 public:
  virtual ~Library() = default;

  // After either, Sign works. After Generate or LoadPublicKey, Verify does.
  virtual void Generate() = 0;
  virtual void LoadPrivateKey(const Bytes& file) = 0;
  virtual void LoadPublicKey(const Bytes& raw) = 0;

  // After Generate: the private key as the library would store it now, and the public key.
  virtual Bytes PrivateKey() = 0;
  virtual Bytes PublicKey() = 0;

  virtual Bytes Sign(const Bytes& message) = 0;
  virtual bool Verify(const Bytes& message, const Bytes& signature) = 0;
  virtual bool IsSelfSigned(const Bytes& certificate) = 0;
};

// Each program defines this.
std::unique_ptr<Library> LibraryFor(const std::string& params);

inline void Require(bool condition, const std::string& what) {
  if (condition) return;
  std::cerr << "failed to " << what << '\n';
  std::exit(2);
}

// For a program that only the benchmark runs.
class BenchmarkedLibrary : public Library {
 public:
  void LoadPrivateKey(const Bytes& /*file*/) override { Refuse(); }
  void LoadPublicKey(const Bytes& /*raw*/) override { Refuse(); }
  Bytes PrivateKey() override { return Refuse(); }
  Bytes PublicKey() override { return Refuse(); }
  bool IsSelfSigned(const Bytes& /*certificate*/) override { return Refuse().empty(); }

 private:
  static Bytes Refuse() {
    Require(false, "do anything but bench");
    return {};
  }
};

inline Bytes Read(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  Require(file.is_open(), "read " + path);
  Bytes bytes(file.tellg());
  file.seekg(0).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

inline void Write(const std::string& path, const Bytes& bytes) {
  std::ofstream(path, std::ios::binary) << std::string(bytes.begin(), bytes.end());
}

// Runs `step` up to `most` times or for about a second, and returns each run's seconds.
template <class Step>
std::vector<double> Time(size_t most, Step step) {
  std::vector<double> times;
  double total = 0;
  while (times.size() < most && total < 1) {
    const auto start = std::chrono::steady_clock::now();
    step(times.size());
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    total += times.back();
  }
  return times;
}

inline double Mean(const std::vector<double>& times) {
  double total = 0;
  for (const double time : times) total += time;
  return total / static_cast<double>(times.size());
}

// Signatures differ in cost, so those take the mean.
inline void Bench(Library& library) {
  std::vector<double> keys = Time(9, [&](size_t) { library.Generate(); });
  std::ranges::sort(keys);
  const Bytes message(32, 1);
  std::vector<Bytes> signatures;
  const double sign =
      Mean(Time(1000, [&](size_t) { signatures.push_back(library.Sign(message)); }));
  const double verify = Mean(Time(1000, [&](size_t i) {
    Require(library.Verify(message, signatures[i % signatures.size()]), "verify");
  }));
  std::cout << keys[(keys.size() - 1) / 2] << ' ' << sign << ' ' << verify << '\n';
}

inline int Main(const std::vector<std::string>& words) {
  Require(words.size() >= 2, "understand the command line");
  const std::unique_ptr<Library> library = LibraryFor(words[1]);
  if (words[0] == "bench") {
    Bench(*library);
    return 0;
  }
  const auto sign_all = [&] {
    for (size_t i = 3; i < words.size(); ++i)
      Write(words[i] + ".sig", library->Sign(Read(words[i])));
  };
  if (words[0] == "generate") {
    library->Generate();
    sign_all();
    Write(words.at(2), library->PrivateKey());
    Write(words[2] + ".pub", library->PublicKey());
    return 0;
  }
  const Bytes file = Read(words.at(2));
  if (words[0] == "certificate") return library->IsSelfSigned(file) ? 0 : 1;
  if (words[0] == "verify") {
    library->LoadPublicKey(file);
    Require(words.size() > 3, "find a message");
    const auto is_valid = [&](const std::string& name) {
      return library->Verify(Read(name), Read(name + ".sig"));
    };
    return std::all_of(words.begin() + 3, words.end(), is_valid) ? 0 : 1;
  }
  library->LoadPrivateKey(file);
  sign_all();
  return 0;
}

// One level of a name such as LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8.
struct LmsLevel {
  bool shake;
  int n;
  int height;
  int w;
};

inline std::vector<LmsLevel> LmsLevelsOf(const std::string& params) {
  std::vector<LmsLevel> levels;
  for (size_t at = 0; (at = params.find("LMS_", at)) != std::string::npos; ++at) {
    const auto number = [&](const char* mark) {
      return std::stoi(params.substr(params.find(mark, at) + 2));
    };
    levels.push_back(
        {params.substr(at).starts_with("LMS_SHAKE"), number("_M"), number("_H"), number("_W")});
  }
  return levels;
}

}  // namespace peer
