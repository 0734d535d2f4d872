// A released path. New code includes base/openssl.h.
#pragma once

#include "base/openssl.h"
#include "schemes/bytes.h"
