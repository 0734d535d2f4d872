// A signer's and a verifier's hashing on the lane kernels. They need only a few leaves at a time,
// so here a lane is a chain.
#pragma once

#include <memory>

#include "kernels/cpu/driver.h"
#include "schemes/hasher.h"

namespace keygrove {

// For each hash, the widest instruction set that this CPU has. Measuring them would take longer
// than signing does.
const Hasher& FastHasher();

// Where `select` has no kernel for a hash, the portable one stands in. Leaves that no kernel knows
// end the program; Sign and Verify refuse those first.
std::unique_ptr<Hasher> MakeLaneHasher(SelectKernel select);

// For a second opinion on these kinds of leaf: the widest kernels that none of the named back ends
// runs, or else the plain hasher.
std::unique_ptr<Hasher> HasherApartFrom(absl::Span<const std::string_view> backends,
                                        absl::Span<const LeafParams> kinds);

}  // namespace keygrove
