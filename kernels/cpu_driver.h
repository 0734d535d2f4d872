// A released path. New code includes kernels/cpu/driver.h.
#pragma once

#include "kernels/cpu/driver.h"
