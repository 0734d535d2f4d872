// A released path. New code includes client/remote/deliver.h.
#pragma once

#include "client/client.h"
#include "client/remote/deliver.h"
