#ifndef DETSIM_STATUS_MACROS_H_
#define DETSIM_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns from the calling function if `expression`, an absl::Status, is an error.
#define DETSIM_RETURN_IF_ERROR(expression) \
  DETSIM_INTERNAL_RETURN_IF_ERROR(DETSIM_INTERNAL_JOIN(detsim_status_, __COUNTER__), expression)

// Assigns the value of `expression`, an absl::StatusOr, to `target`, which may be a declaration.
// On an error, returns it from the calling function.
#define DETSIM_ASSIGN_OR_RETURN(target, expression)                                           \
  DETSIM_INTERNAL_ASSIGN_OR_RETURN(DETSIM_INTERNAL_JOIN(detsim_result_, __COUNTER__), target, \
                                   expression)

// NOLINTBEGIN(bugprone-macro-parentheses): names and declarations cannot be parenthesized.
#define DETSIM_INTERNAL_RETURN_IF_ERROR(name, expression)            \
  do {                                                               \
    if (::absl::Status name = (expression); !name.ok()) return name; \
  } while (false)
#define DETSIM_INTERNAL_ASSIGN_OR_RETURN(name, target, expression) \
  auto name = (expression);                                        \
  if (!name.ok()) return std::move(name).status();                 \
  target = *std::move(name)
// NOLINTEND(bugprone-macro-parentheses)
#define DETSIM_INTERNAL_JOIN(a, b) DETSIM_INTERNAL_PASTE(a, b)
#define DETSIM_INTERNAL_PASTE(a, b) a##b

#endif  // DETSIM_STATUS_MACROS_H_
