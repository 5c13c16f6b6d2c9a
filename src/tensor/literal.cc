#include "tensor/literal.h"

#include <cmath>

#include "tensor/elements.h"

namespace ebb {

std::optional<Tensor> convert_literal(const Tensor& literal, DType dtype) {
  if (literal.dtype() == dtype) return literal;
  if (literal.dtype() == DType::kString || dtype == DType::kString) return std::nullopt;
  const Tensor result = literal.cast(dtype);
  if (is_floating(dtype) || is_half(dtype)) return result;

  // An integer that has wrapped or saturated is far from its source, so float64 can tell; 2^63
  // alone saturates to a number that rounds back to it.
  const Tensor before = literal.cast(DType::kFloat64), after = result.cast(DType::kFloat64);
  for (int64_t i = 0; i < literal.size(); ++i) {
    const double x = before.values<double>()[i];
    if (x != after.values<double>()[i] || x >= 0x1p63) return std::nullopt;
  }
  return result;
}

}  // namespace ebb
