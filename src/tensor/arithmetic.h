// Choosing among the dtypes that can be computed with.
#pragma once

#include "tensor/elements.h"

namespace ebb {

/// Calls `f(T{})` with the C++ type of a dtype that is neither a half nor string.
template <class F>
auto with_arithmetic_type(DType dtype, const F& f) {
  return with_type(dtype, [&]<class T>(T zero) -> decltype(f(float{})) {
    if constexpr (kIsHalf<T>) {
      fail("There is no arithmetic on {}.", dtype);
    } else {
      return f(zero);
    }
  });
}

}  // namespace ebb
