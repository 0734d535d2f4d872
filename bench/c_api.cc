// Signing and verifying through the C API, against the C++ classes that it wraps.
// docs/reference/performance.md has the figures.
#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/owned.h"
#include "bench/measure.h"
#include "client/c/keygrove.h"
#include "client/signing/signer.h"
#include "client/signing/verifier.h"

namespace keygrove {
namespace {

namespace fs = std::filesystem;

// The cheapest signatures show the cost of the wrapping best.
constexpr std::pair<const char*, int> kSetsAndTurns[] = {
    {"LMS_SHA256_M32_H15/LMOTS_SHA256_N32_W1", 2001},
    {"LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4", 2001},
    {"XMSSMT-SHA2_20/2_256", 501},
    {"SLH-DSA-SHA2-128f", 101},
};

// Most turns are then too short for another process to interrupt them.
constexpr int kPerTurn = 2;
const Bytes kMessage(32, 1);

void Must(keygrove_status status) { CHECK_EQ(status, KEYGROVE_OK) << keygrove_last_error(); }

// Both sides use copies of one throwaway key, so that they do the very same hashing. Their indexes
// are reserved, so that the disk is not measured.
struct Pair {
  Pair(const fs::path& folder, const char* params) {
    const fs::path for_c = folder / "c.key";
    const fs::path for_cpp = folder / "cpp.key";
    fs::remove(for_c);
    Must(keygrove_generate(params, for_c.c_str(), nullptr, nullptr));
    fs::copy_file(for_c, for_cpp, fs::copy_options::overwrite_existing);
    keygrove_signer* opened = nullptr;
    Must(keygrove_signer_open(for_c.c_str(), nullptr, &opened));
    c.reset(opened);
    Must(keygrove_signer_reserve(opened, kMaxReservation));
    cpp = OrDie(Signer::Open(for_cpp));
    CHECK_OK(cpp->Reserve(kMaxReservation));
  }

  Owned<keygrove_signer, keygrove_signer_close> c;
  std::unique_ptr<Signer> cpp;
};

Workload Repeated(const std::function<void()>& step) {
  return [step] {
    for (int i = 0; i < kPerTurn; ++i) step();
    return kPerTurn;
  };
}

void MeasureSigning(benchmark::State& state, const Pair& keys) {
  Bytes signature(keygrove_signer_signature_size(keys.c.get()));
  size_t size = 0;
  const Workload through_c = Repeated([&] {
    Must(keygrove_sign(keys.c.get(), kMessage.data(), kMessage.size(), nullptr, signature.data(),
                       signature.size(), &size));
  });
  MeasureAgainst(state, "signatures", through_c, "x_cpp",
                 Repeated([&] { OrDie(keys.cpp->Sign(MessageIn(kMessage))); }));
}

void MeasureVerifying(benchmark::State& state, const Pair& keys) {
  const Bytes signature = OrDie(keys.cpp->Sign(MessageIn(kMessage))).signature;
  const Verifier verifier(keys.cpp->public_key());
  keygrove_public_key* key = nullptr;
  Must(keygrove_signer_public_key(keys.c.get(), &key));
  const Workload through_c = Repeated([&] {
    Must(keygrove_verify(key, kMessage.data(), kMessage.size(), nullptr, signature.data(),
                         signature.size()));
  });
  MeasureAgainst(state, "signatures", through_c, "x_cpp",
                 Repeated([&] { OrDie(verifier.Verify(signature, MessageIn(kMessage))); }));
  keygrove_public_key_free(key);
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  std::string folder = std::filesystem::temp_directory_path() / "keygrove-bench-XXXXXX";
  CHECK(mkdtemp(folder.data()) != nullptr);
  for (const auto& [name, turns] : keygrove::kSetsAndTurns) {
    const char* params = name;
    keygrove::Register(absl::StrCat("sign/", params), turns, [=](benchmark::State& state) {
      keygrove::MeasureSigning(state, keygrove::Pair(folder, params));
    });
    keygrove::Register(absl::StrCat("verify/", params), turns, [=](benchmark::State& state) {
      keygrove::MeasureVerifying(state, keygrove::Pair(folder, params));
    });
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  std::filesystem::remove_all(folder);
}
