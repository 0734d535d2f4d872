// Abseil and Protobuf change their layouts under AddressSanitizer, but their libraries are
// prebuilt.
#pragma once

#include "absl/base/config.h"

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef __SANITIZE_ADDRESS__
