#include "tensor/elements.h"

#include <algorithm>
#include <cmath>
#include <string>

namespace ebb {

int64_t size_of(DType dtype) {
  if (dtype == DType::kString) return sizeof(std::string);
  if (dtype > DType::kFloat16 || dtype < DType::kFloat32) fail("A tensor cannot hold {}.", dtype);
  return with_type(dtype, [](auto element) { return int64_t{sizeof element}; });
}

float widen(Float16 x) {
  const int exponent = (x.bits >> 10) & 31, fraction = x.bits & 1023;
  float size = std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 1024),
                          std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (x.bits & 0x8000) != 0 ? -size : size;
}

uint16_t narrow(double x, int fraction_bits) {
  const int sign = std::signbit(x) ? 0x8000 : 0;
  const int infinity = 0x7FFF >> fraction_bits << fraction_bits;
  const int bias = (1 << (14 - fraction_bits)) - 1;
  if (std::isnan(x)) return static_cast<uint16_t>(sign | infinity | 1 << (fraction_bits - 1));
  if (std::isinf(x)) return static_cast<uint16_t>(sign | infinity);
  const int exponent = x == 0 ? 1 - bias : std::max(std::ilogb(x), 1 - bias);
  // The significand's leading one adds to the exponent field, as does a carry out of rounding.
  const int significand =
      static_cast<int>(std::nearbyint(std::ldexp(std::abs(x), fraction_bits - exponent)));
  const int size = ((exponent + bias - 1) << fraction_bits) + significand;
  return static_cast<uint16_t>(sign | std::min(size, infinity));
}

}  // namespace ebb
