// GMSS's forward-secure generator. A layer's leaves take their seeds from it in turn, and no state
// gives away an earlier one.
//
// A list of states is a byte string with an entry for each, in the order of their places: the
// place as four big-endian bytes, then the state. A place is the leaf whose seed comes next,
// counted from the start of some tree. The functions end the program if no state is early enough.
#pragma once

#include <cstdint>
#include <vector>

#include "base/secret.h"

namespace keygrove {

inline constexpr int kGmssHashSize = 32;
inline constexpr size_t kStateEntrySize = 4 + kGmssHashSize;

// The list that has only the state for leaf 0.
SecretBytes FirstState(ByteView random);

std::vector<uint64_t> PlacesOf(ByteView states);

// The list for other `places`, which must rise. In it, they count from `origin`. Each place costs
// a hash for every leaf since the nearest state before it.
SecretBytes StatesAt(ByteView states, absl::Span<const uint64_t> places, uint64_t origin = 0);

// The seeds of `count` leaves from `first` on, joined.
SecretBytes LeafSeeds(ByteView states, uint64_t first, size_t count);

// The first `count` outputs of a generator that starts from `state`, joined.
SecretBytes Outputs(ByteView state, size_t count);

}  // namespace keygrove
