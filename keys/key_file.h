// A released path. New code includes keys/private/key_file.h.
#pragma once

#include "keys/private/key_file.h"
