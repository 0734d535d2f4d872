// A released path. New code includes keys/private/passphrase.h.
#pragma once

#include "keys/private/passphrase.h"
#include "schemes/bytes.h"
