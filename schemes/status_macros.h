// A released path. New code includes base/status_macros.h.
#pragma once

#include "base/status_macros.h"
