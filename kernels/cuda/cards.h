// Finds the cards and offers each as a back end.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "kernels/core/backend.h"
#include "kernels/cuda/driver.h"

namespace keygrove {

// A launch takes some tens of milliseconds, or a few hundred on a small or shared card.
inline constexpr std::chrono::milliseconds kLaunchTimeout(10'000);

// The offers are named "PREFIX:0", "PREFIX:1" and so on. With no card there is one, named "PREFIX",
// that says why: NotFound if the machine or the build simply has no GPU.
std::vector<BackendOffer> OfferCards(const std::string& prefix,
                                     const absl::StatusOr<std::shared_ptr<CardDriver>>& driver,
                                     std::chrono::milliseconds timeout = kLaunchTimeout);

std::vector<BackendOffer> OfferCudaCards();
std::vector<BackendOffer> OfferEmulatedCard();

}  // namespace keygrove
