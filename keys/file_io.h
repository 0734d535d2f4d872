// A released path. New code includes base/file_io.h.
#pragma once

#include "base/file_io.h"
#include "schemes/bytes.h"
