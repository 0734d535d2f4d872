// A released path. New code includes kernels/core/tree_input.h.
#pragma once

#include "kernels/core/tree_input.h"
