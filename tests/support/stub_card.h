// A card to the engine, which computes on the CPU and lets a test step into each call.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/support/spy_backend.h"

namespace keygrove {

struct StubCard {
  BatchShape shape = {16, 256};
  std::function<absl::Status()> waking = nullptr;
  Spy spy = [](auto, auto&) {};
};

class StubCardBackend final : public Backend {
 public:
  explicit StubCardBackend(StubCard card) : card_(std::move(card)), inner_(card_.spy) {}

  absl::StatusOr<BatchShape> ShapeFor(const LeafParams& /*params*/) override {
    if (card_.waking) KG_RETURN_IF_ERROR(card_.waking());
    return card_.shape;
  }
  absl::StatusOr<std::vector<SubtreeResult>> Compute(const LeafParams& params,
                                                     absl::Span<const SubtreeJob> jobs) override {
    return inner_.Compute(params, jobs);
  }

 private:
  StubCard card_;
  SpyBackend inner_;
};

inline OfferSource SourceOf(std::vector<StubCard> cards) {
  return [cards = std::move(cards)] {
    std::vector<BackendOffer> offers;
    offers.reserve(cards.size());
    for (const StubCard& card : cards) {
      offers.push_back({.name = absl::StrCat("cuda:", offers.size()),
                        .backend = std::make_unique<StubCardBackend>(card),
                        .identity = absl::StrCat("stub ", offers.size())});
    }
    return offers;
  };
}

}  // namespace keygrove
