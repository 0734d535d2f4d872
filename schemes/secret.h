// A released path. New code includes base/secret.h.
#pragma once

#include "base/secret.h"
#include "schemes/bytes.h"
