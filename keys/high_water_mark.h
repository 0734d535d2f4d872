// A released path. New code includes keys/private/high_water_mark.h.
#pragma once

#include "keys/private/high_water_mark.h"
