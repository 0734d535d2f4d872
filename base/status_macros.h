// Early returns for absl::Status and absl::StatusOr.
#pragma once

#include <utility>

#include "absl/status/status.h"

#define KG_RETURN_IF_ERROR(expression)                            \
  do {                                                            \
    if (absl::Status kg_status = (expression); !kg_status.ok()) { \
      return kg_status;                                           \
    }                                                             \
  } while (false)

#define KG_JOIN_TOKENS(a, b) a##b
#define KG_JOIN(a, b) KG_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define KG_ASSIGN_OR_RETURN(target, expression)                                           \
  auto KG_JOIN(kg_result_, __LINE__) = (expression);                                      \
  if (!KG_JOIN(kg_result_, __LINE__).ok()) return KG_JOIN(kg_result_, __LINE__).status(); \
  target = *std::move(KG_JOIN(kg_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
