// A released path. New code includes base/file_io.h.
#pragma once

#include "base/file_io.h"
#include "schemes/bytes.h"

namespace keygrove {

// It takes an error for "absent". New code calls Exists.
inline bool PathExists(const std::filesystem::path& path) { return Exists(path).value_or(false); }

}  // namespace keygrove
