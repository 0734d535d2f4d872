// A released path. New code includes schemes/core/tree.h.
#pragma once

#include "schemes/core/tree.h"
