// A released path. New code includes base/owned.h.
#pragma once

#include "base/owned.h"
