// Map: what each opcode does to one element.
#include <cmath>
#include <limits>

#include "backends/reference/tensors.h"
#include "ir/gamma.h"

namespace ebb::reference {
namespace {

using ir::Opcode;

[[noreturn]] void fail_opcode(Opcode opcode, std::string_view kind) {
  fail("The opcode {} does not take {}.", ir::info(opcode).name, kind);
}

// The remainder with the sign of b, from the one with the sign of a.
template <class T>
T floored(T remainder, T b) {
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

double sigmoid(double x) {
  const double small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

double digamma_derivative(double order, double x) {
  if (!std::isfinite(order) || order < 0 || order != std::floor(order)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  return order == 0 ? Eigen::numext::digamma(x) : polygamma(order, x);
}

// Rounding a double to a float gives what float arithmetic would: the double has over twice the
// digits. Only floor_div needs to know T, since it rounds on the way.
template <class T>
double on_floats(Opcode opcode, double a, double b) {
  // clang-format off
  switch (opcode) {
    case Opcode::kNeg: return -a;
    case Opcode::kAbs: return std::abs(a);
    case Opcode::kSign: return a == 0 || std::isnan(a) ? a : std::copysign(1.0, a);
    case Opcode::kAdd: return a + b;
    case Opcode::kSub: return a - b;
    case Opcode::kMul: return a * b;
    case Opcode::kDiv: return a / b;
    case Opcode::kFloorDiv: return std::floor(static_cast<T>(a / b));
    case Opcode::kFloorMod: return floored(std::fmod(a, b), b);
    case Opcode::kPow: return std::pow(a, b);
    case Opcode::kMax: return a >= b || std::isnan(a) ? a : b;
    case Opcode::kMin: return a <= b || std::isnan(a) ? a : b;
    case Opcode::kMulNoNan: return b == 0 ? 0 : a * b;
    case Opcode::kXdivy: return a == 0 ? 0 : a / b;
    case Opcode::kFloor: return std::floor(a);
    case Opcode::kCeil: return std::ceil(a);
    case Opcode::kRound: return std::nearbyint(a);
    case Opcode::kSqrt: return std::sqrt(a);
    case Opcode::kExp: return std::exp(a);
    case Opcode::kExpm1: return std::expm1(a);
    case Opcode::kLog: return std::log(a);
    case Opcode::kLog1p: return std::log1p(a);
    case Opcode::kSin: return std::sin(a);
    case Opcode::kCos: return std::cos(a);
    case Opcode::kTan: return std::tan(a);
    case Opcode::kAsin: return std::asin(a);
    case Opcode::kAcos: return std::acos(a);
    case Opcode::kAtan: return std::atan(a);
    case Opcode::kAtan2: return std::atan2(a, b);
    case Opcode::kSinh: return std::sinh(a);
    case Opcode::kCosh: return std::cosh(a);
    case Opcode::kTanh: return std::tanh(a);
    case Opcode::kAsinh: return std::asinh(a);
    case Opcode::kAcosh: return std::acosh(a);
    case Opcode::kAtanh: return std::atanh(a);
    case Opcode::kSigmoid: return sigmoid(a);
    case Opcode::kErf: return std::erf(a);
    case Opcode::kErfc: return std::erfc(a);
    case Opcode::kLgamma: return ir::log_gamma(a);
    case Opcode::kDigamma: return digamma_derivative(0, a);
    case Opcode::kPolygamma: return digamma_derivative(a, b);
    default: fail_opcode(opcode, "floats");
  }
  // clang-format on
}

uint64_t power(uint64_t base, int64_t exponent) {
  if (exponent < 0) return 0;
  uint64_t result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) result *= base;
  }
  return result;
}

// Modulo 2^64, which is also right modulo the smaller sizes. Bools are 0 and 1.
uint64_t on_integers(Opcode opcode, int64_t a, int64_t b) {
  const uint64_t x = a, y = b;
  // Dividing by -1 could overflow.
  const auto quotient = [&]() -> uint64_t { return b == 0 ? 0 : b == -1 ? -x : a / b; };
  const auto remainder = [&] { return b == 0 || b == -1 ? 0 : a % b; };
  // clang-format off
  switch (opcode) {
    case Opcode::kNeg: return -x;
    case Opcode::kAbs: return a < 0 ? -x : x;
    case Opcode::kSign: return a < 0 ? -1 : std::min<int64_t>(a, 1);
    case Opcode::kAdd: return x + y;
    case Opcode::kSub: return x - y;
    case Opcode::kMul: return x * y;
    case Opcode::kDiv: return quotient();
    case Opcode::kFloorDiv: return quotient() - (floored(remainder(), b) == remainder() ? 0 : 1);
    case Opcode::kFloorMod: return floored(remainder(), b);
    case Opcode::kPow: return power(x, b);
    case Opcode::kMax: return std::max(a, b);
    case Opcode::kMin: return std::min(a, b);
    case Opcode::kNot: return x ^ 1;
    case Opcode::kAnd: return x & y;
    case Opcode::kOr: return x | y;
    default: fail_opcode(opcode, "integers");
  }
  // clang-format on
}

template <class T>
T calculate(Opcode opcode, T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(on_floats<T>(opcode, a, b));
  } else {
    return static_cast<T>(on_integers(opcode, a, b));
  }
}

template <class T>
bool compare(Opcode opcode, T a, T b) {
  if (opcode == Opcode::kLess) return a < b;
  if (opcode == Opcode::kLessEqual) return a <= b;
  return (a == b) == (opcode == Opcode::kEqual);
}

Tensor select(const ir::Node& node, Operands operands) {
  Tensor result = uninitialized(node);
  with_type(node.dtype, [&]<class T>(T) {
    const bool* condition = read<bool>(operands[0]);
    const T *yes = read<T>(operands[1]), *no = read<T>(operands[2]);
    T* out = write<T>(result);
    for (int64_t i = 0; i < result.size(); ++i) out[i] = condition[i] ? yes[i] : no[i];
  });
  return result;
}

// A unary opcode gets its operand twice.
Tensor combine(Opcode opcode, const ir::Node& node, const Tensor& first, const Tensor& second) {
  Tensor result = uninitialized(node);
  const int64_t size = result.size();
  with_arithmetic_type(first.dtype(), [&]<class T>(T) {
    const auto a = reading<T>(first, size), b = reading<T>(second, size);
    if (ir::is_comparison(opcode)) {
      writing<bool>(result, size) =
          a.binaryExpr(b, [=](T x, T y) { return compare(opcode, x, y); });
    } else {
      writing<T>(result, size) = a.binaryExpr(b, [=](T x, T y) { return calculate(opcode, x, y); });
    }
  });
  return result;
}

}  // namespace

Tensor value_of(const ir::Map& map, const ir::Node& node, Operands operands) {
  switch (map.opcode) {
    case Opcode::kIdentity:
    case Opcode::kCast:
      return operands[0].cast(node.dtype);
    case Opcode::kSelect:
      return select(node, operands);
    case Opcode::kMulAdd:
      return combine(Opcode::kAdd, node, combine(Opcode::kMul, node, operands[0], operands[1]),
                     operands[2]);
    default:
      return combine(map.opcode, node, operands.front(), operands.back());
  }
}

}  // namespace ebb::reference
