// A released path. New code includes kernels/lanes/lane_kernel.h.
#pragma once

#include "kernels/lanes/lane_kernel.h"
