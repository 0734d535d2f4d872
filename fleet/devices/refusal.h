// Why a device gets no key, in a word for scripts. docs/reference/stations.md lists the words.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace keygrove {

namespace reason {
inline constexpr std::string_view kAlreadyTaken = "already_taken";
inline constexpr std::string_view kBadDeviceId = "bad_device_id";
inline constexpr std::string_view kFileExists = "file_exists";
inline constexpr std::string_view kFleetFull = "fleet_full";
inline constexpr std::string_view kLookalike = "lookalike";
inline constexpr std::string_view kNotListed = "not_listed";
inline constexpr std::string_view kNotOffered = "not_offered";
inline constexpr std::string_view kOtherKey = "other_key";
inline constexpr std::string_view kRetired = "retired";
inline constexpr std::string_view kStationFull = "station_full";
inline constexpr std::string_view kUnknownDevice = "unknown_device";
inline constexpr std::string_view kUnknownFleet = "unknown_fleet";
inline constexpr std::string_view kWrongRecipient = "wrong_recipient";
}  // namespace reason

// The name of the word among a call's trailing metadata.
inline constexpr char kReasonKey[] = "keygrove-reason";

absl::Status WithReason(absl::Status status, std::string_view reason);
// Empty if it has none.
std::string ReasonOf(const absl::Status& status);

// FailedPrecondition. The message is the device, and then `what`.
absl::Status DeviceRefusal(std::string_view device_id, std::string_view reason,
                           std::string_view what);

}  // namespace keygrove
