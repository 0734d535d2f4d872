// A released path. New code includes kernels/cpu/hasher.h.
#pragma once

#include "kernels/cpu/hasher.h"
