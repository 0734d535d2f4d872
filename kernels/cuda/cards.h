// Finds the cards and offers each as a back end.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/core/backend.h"
#include "kernels/cuda/card_backend.h"
#include "kernels/cuda/driver.h"

namespace keygrove {

// The offers are named "PREFIX:0", "PREFIX:1" and so on. With no card there is one, named "PREFIX",
// that says why: NotFound if the machine or the build simply has no GPU. This waits for the driver
// without a limit.
std::vector<BackendOffer> OfferCards(const std::string& prefix,
                                     const absl::StatusOr<std::shared_ptr<CardDriver>>& driver,
                                     CardTimeouts timeouts = {});

std::vector<BackendOffer> OfferCudaCards();
std::vector<BackendOffer> OfferEmulatedCard();

}  // namespace keygrove
