// A released path. New code includes base/bytes.h.
#pragma once

#include "base/bytes.h"
#include "schemes/core/node.h"
