// A released path. New code includes keys/sealing/key_pair.h.
#pragma once

#include "keys/sealing/key_pair.h"
#include "schemes/bytes.h"
