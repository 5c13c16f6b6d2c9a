// Reporting a failed allocation as an Error.
#pragma once

#include <new>
#include <string_view>

#include "tensor/fail.h"

namespace ebb {

/// Runs `action`. If that throws std::bad_alloc, this throws kResourceExhausted: "Cannot <verb>".
template <class Action>
auto reporting_memory(std::string_view verb, const Action& action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    fail(Error::Code::kResourceExhausted, "Cannot {}: the process is out of memory.", verb);
  }
}

}  // namespace ebb
