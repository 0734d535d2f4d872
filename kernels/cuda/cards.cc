#include "kernels/cuda/cards.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/cuda/emulator/emulator.h"

namespace keygrove {
namespace {

constexpr int kOldestDriver = 13000;
constexpr int kOldestCapability = 75;

absl::StatusOr<int> CountUsableCards(CardDriver& driver) {
  const int version = driver.Version();
  if (version == 0) return absl::NotFoundError("no NVIDIA driver is installed");
  if (version < kOldestDriver) {
    return absl::UnavailableError(absl::StrCat("the NVIDIA driver supports CUDA ", version / 1000,
                                               ".", version % 1000 / 10,
                                               ", but CUDA 13.0 (driver 580 or later) is needed"));
  }
  KG_ASSIGN_OR_RETURN(const int count, driver.CountCards());
  if (count == 0) return absl::NotFoundError("the NVIDIA driver finds no card");
  return count;
}

BackendOffer OfferCard(std::string name, const std::shared_ptr<CardDriver>& driver, int card,
                       CardTimeouts timeouts) {
  const absl::StatusOr<CardFacts> facts = driver->Describe(card);
  if (!facts.ok()) return {std::move(name), facts.status()};
  BackendOffer offer = {.name = std::move(name),
                        .backend = std::make_unique<CardBackend>(driver, card, timeouts),
                        .description = facts->model,
                        .workers = CardBackend::kWorkers,
                        .identity = facts->identity};
  if (facts->compute_capability < kOldestCapability) {
    offer.backend =
        absl::UnavailableError(absl::StrCat("the card is sm_", facts->compute_capability,
                                            ", but sm_", kOldestCapability, " or later is needed"));
  }
  return offer;
}

}  // namespace

std::vector<BackendOffer> OfferCards(const std::string& prefix,
                                     const absl::StatusOr<std::shared_ptr<CardDriver>>& driver,
                                     CardTimeouts timeouts) {
  std::vector<BackendOffer> offers;
  const absl::StatusOr<int> count = driver.ok() ? CountUsableCards(**driver) : driver.status();
  if (!count.ok()) offers.push_back({prefix, count.status()});
  for (int card = 0; card < count.value_or(0); ++card) {
    offers.push_back(OfferCard(absl::StrCat(prefix, ":", card), *driver, card, timeouts));
  }
  return offers;
}

std::vector<BackendOffer> OfferCudaCards() { return OfferCards("cuda", OpenCudaDriver()); }

std::vector<BackendOffer> OfferEmulatedCard() {
  // The emulator computes within its calls.
  return OfferCards("cuda-emulated", std::shared_ptr<CardDriver>(Emulator::Create({})),
                    {.call = std::chrono::hours(1)});
}

}  // namespace keygrove
