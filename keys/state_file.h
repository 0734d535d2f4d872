// A released path. New code includes base/state_file.h.
#pragma once

#include "base/state_file.h"
#include "schemes/bytes.h"
