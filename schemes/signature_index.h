// A released path. New code includes schemes/core/signature_index.h.
#pragma once

#include "schemes/bytes.h"
#include "schemes/core/signature_index.h"
