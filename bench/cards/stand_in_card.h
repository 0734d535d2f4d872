// A card that takes next to no time, so that a benchmark sees the host alone. Its keys pass the
// check before release and are worthless all the same, so only bench/host links it.
#pragma once

#include <memory>

#include "engine/devices/device_pool.h"
#include "schemes/params.h"

namespace keygrove {

// While one exists, every key of its set gets the same seeds, and so needs the same leaves. The
// program must be linked with --wrap=RAND_priv_bytes_ex.
class StandInCard {
 public:
  // For a set with one level.
  explicit StandInCard(const ParameterSet& params);
  ~StandInCard();

  // The CPU's back ends, and this card as "cuda". It must outlive their engine.
  DeviceSources Sources() const;

  class Trees;

 private:
  std::unique_ptr<const Trees> trees_;
};

}  // namespace keygrove
