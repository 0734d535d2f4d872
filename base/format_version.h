// The refusal of a stored file that this release cannot read.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace keygrove {

inline absl::Status UnknownFormat() {
  return absl::InvalidArgumentError("it is damaged, or from a newer release");
}

inline absl::Status CheckFormatVersion(uint64_t version, uint64_t newest) {
  if (version <= newest) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("it has format version ", version,
                                                 ", but this Keygrove reads up to ", newest,
                                                 "; it is from a newer release, or damaged"));
}

// A field that is missing is left to the reader's other checks.
inline absl::Status CheckFormatVersion(std::string_view field, uint64_t newest) {
  uint64_t version = 0;
  if (field.empty()) return absl::OkStatus();
  if (!absl::SimpleAtoi(field, &version) || version == 0) return UnknownFormat();
  return CheckFormatVersion(version, newest);
}

}  // namespace keygrove
