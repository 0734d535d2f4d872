// Signing and verifying on the kernels, against the plain schemes. docs/reference/performance.md
// explains them.
#include "schemes/signing.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/measure.h"
#include "kernels/cpu/hasher.h"

namespace keygrove {
namespace {

constexpr const char* kSets[] = {
    "XMSS-SHA2_10_256",
    "XMSS-SHAKE256_10_256",
    "XMSSMT-SHA2_20/2_256",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W1",
    "LMS_SHA256_M24_H15/LMOTS_SHA256_N24_W4",
    "LMS_SHAKE_M32_H10/LMOTS_SHAKE_N32_W4",
    "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8,LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8",
};

constexpr int kPerTurn = 64;
constexpr int kTurns = 11;
const Bytes kMessage(32, 1);

PrivateKey KeyOf(std::string_view params) {
  Engine engine({});
  return OneKey(engine, OrDie(FindParameterSet(params)));
}

Workload Signing(const Hasher& hasher, PrivateKey& key, uint32_t trials = 1, int count = kPerTurn) {
  return [&hasher, &key, trials, count] {
    for (int i = 0; i < count; ++i) OrDie(Sign(hasher, key, MessageIn(kMessage), trials));
    return count;
  };
}

Workload Verifying(const Hasher& hasher, PrivateKey& key, uint32_t trials = 1,
                   int count = kPerTurn) {
  std::vector<Bytes> signatures(count);
  for (Bytes& signature : signatures)
    signature = OrDie(Sign(FastHasher(), key, MessageIn(kMessage), trials));
  return [&hasher, &key, signatures] {
    for (int i = 0; i < kPerTurn; ++i) {
      OrDie(Verify(hasher, key.public_key, signatures[i % signatures.size()], MessageIn(kMessage)));
    }
    return kPerTurn;
  };
}

void RegisterSet(const char* params) {
  Register(absl::StrCat("sign/", params), kTurns, [params](benchmark::State& state) {
    PrivateKey fast = KeyOf(params);
    PrivateKey plain = KeyOf(params);
    MeasureAgainst(state, "signatures", Signing(FastHasher(), fast), "x_plain",
                   Signing(PlainHasher(), plain));
  });
  Register(absl::StrCat("verify/", params), kTurns, [params](benchmark::State& state) {
    PrivateKey key = KeyOf(params);
    MeasureAgainst(state, "signatures", Verifying(FastHasher(), key), "x_plain",
                   Verifying(PlainHasher(), key));
  });
}

// The gain is the plain verifier's, which walks one chain at a time as a boot ROM does.
void RegisterTrials(uint32_t trials) {
  Register(absl::StrCat("fast_verify/cost/", trials), 3, [trials](benchmark::State& state) {
    PrivateKey key = KeyOf(kSets[0]);
    MeasureAgainst(state, "signatures", Signing(FastHasher(), key, trials, 1), "x_one_trial",
                   Signing(FastHasher(), key));
  });
  Register(absl::StrCat("fast_verify/gain/", trials), 21, [trials](benchmark::State& state) {
    PrivateKey key = KeyOf(kSets[0]);
    MeasureAgainst(state, "signatures", Verifying(PlainHasher(), key, trials, 4), "x_one_trial",
                   Verifying(PlainHasher(), key));
  });
}

}  // namespace
}  // namespace keygrove

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const char* params : keygrove::kSets) keygrove::RegisterSet(params);
  for (const uint32_t trials : {1 << 10, 1 << 20, 1 << 25}) keygrove::RegisterTrials(trials);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
