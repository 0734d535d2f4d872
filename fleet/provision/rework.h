// Settles which devices get a new key in place of their last: those that a run names, and those
// that were retired with that right.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleet/manifest/ledger.h"
#include "fleet/manifest/retirement.h"
#include "fleet/provision/provision.h"

namespace keygrove {

class Rework {
 public:
  // `options` must outlive it.
  explicit Rework(const ProvisionOptions& options) : options_(options) {}

  // The devices that the ledger must watch.
  absl::StatusOr<std::set<std::string>> ReadRetirements();

  // An error for a named device that would be left without a key to take. `just_replaced` has those
  // whose replacement, from an earlier run's work, this run has taken in.
  absl::Status Settle(const Ledger& ledger, const std::set<std::string>& just_replaced);

  // Each device's present public key, by its id as the manifest spells it.
  const std::map<std::string, std::string>& replacing() const { return replacing_; }
  // Of those, the ones that the run names.
  const std::set<std::string>& named() const { return named_; }

  // In place of a list: the named devices, each as it got its last key. The ledger must be the one
  // that was checked against its seal, or the new keys could be sealed to anyone.
  absl::StatusOr<DeviceList> ListOfNamed(const Ledger& ledger) const;

  // So that no station takes a key that is about to be superseded.
  absl::Status RetireNamed(const Ledger& ledger) const;

 private:
  absl::Status CheckReplacementWaits(const ManifestEntry& last) const;

  const ProvisionOptions& options_;
  std::vector<Retirement> retired_;  // Those that allow a new key.
  std::map<std::string, std::string> replacing_;
  std::set<std::string> named_;
};

}  // namespace keygrove
