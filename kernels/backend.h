// A released path. New code includes kernels/core/backend.h.
#pragma once

#include "kernels/core/backend.h"
