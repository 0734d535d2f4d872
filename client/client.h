// A released path. New code includes client/remote/client.h.
#pragma once

#include "client/remote/client.h"
#include "engine/engine.h"
#include "keys/key_pair.h"
#include "service/layout.h"
