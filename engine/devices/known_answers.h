// What each kind of leaf must give in the self-test.
#pragma once

#include <cstddef>

#include "kernels/core/tree_input.h"

namespace keygrove {

// High enough to take in each kernel that computes such trees.
constexpr NodeId KnownNode(const LeafParams& params) {
  return {IsFors(params) ? kForsSubtreeLevel : 1, 0};
}

// Whether `node` is that node of the SelfTestTree of this `key`.
bool IsKnownAnswer(const LeafParams& params, size_t key, const Node& node);

}  // namespace keygrove
