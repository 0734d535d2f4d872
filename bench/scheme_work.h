// Keys, signatures and verifications of any scheme, on one thread and in memory.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/engine.h"

namespace keygrove {

// Each action returns how many keys or signatures it has dealt with.
class SchemeWork {
 public:
  explicit SchemeWork(ParameterSet params);

  // Eight levels of H25 W4, whose key would take a core over an hour. MakeKey makes an H15 tree
  // and counts it as its share of that. Sign has a key whose paths above 1,024 leaves are made up,
  // which changes no cost.
  static SchemeWork TallestHss();

  const ParameterSet& params() const { return params_; }

  double MakeKey();
  double Sign();
  double Verify();

 private:
  ParameterSet params_;
  std::optional<ParameterSet> sample_;  // What MakeKey makes in its place.
  std::unique_ptr<Engine> engine_;
  std::optional<PrivateKey> key_;
  std::vector<Bytes> signatures_;  // The last that Sign has made.
};

}  // namespace keygrove
