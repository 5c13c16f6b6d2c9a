#include "plan/bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensor/access.h"
#include "tensor/elements.h"

namespace ebb::plan {
namespace {

// Finite bounds hold only whole numbers so small that no arithmetic on them rounds or wraps.
// Infinite ones hold anything, NaN included.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity(), high = -low;

  bool is_known() const {
    constexpr double kMostExact = 1 << 24;
    return low >= -kMostExact && high <= kMostExact;
  }
  bool is_one_value() const { return low == high; }
};

Bounds either(const Bounds& a, const Bounds& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

Bounds truth_bounds(bool always, bool never) { return {always ? 1.0 : 0.0, never ? 0.0 : 1.0}; }

Bounds bounds_of_map(ir::Opcode opcode, const std::vector<Bounds>& operands) {
  using ir::Opcode;
  const Bounds &a = operands.front(), &b = operands.back();
  if (opcode == Opcode::kSelect) {
    return !a.is_one_value() ? either(operands[1], b) : a.low != 0 ? operands[1] : b;
  }
  if (!a.is_known() || !b.is_known()) return {};
  const bool same = a.is_one_value() && b.is_one_value() && a.low == b.low;
  const bool apart = a.high < b.low || b.high < a.low;
  // clang-format off
  switch (opcode) {
    case Opcode::kIdentity:
    case Opcode::kCast:      return a;
    case Opcode::kNeg:       return {-a.high, -a.low};
    case Opcode::kAdd:       return {a.low + b.low, a.high + b.high};
    case Opcode::kSub:       return {a.low - b.high, a.high - b.low};
    case Opcode::kLess:      return truth_bounds(a.high < b.low, a.low >= b.high);
    case Opcode::kLessEqual: return truth_bounds(a.high <= b.low, a.low > b.high);
    case Opcode::kEqual:     return truth_bounds(same, apart);
    case Opcode::kNotEqual:  return truth_bounds(apart, same);
    case Opcode::kNot:       return {1 - a.high, 1 - a.low};
    case Opcode::kAnd:       return {a.low * b.low, a.high * b.high};
    case Opcode::kOr:        return {std::max(a.low, b.low), std::max(a.high, b.high)};
    default:                 return {};
  }
  // clang-format on
}

Bounds bounds_of_iota(const ir::Strided& window) {
  int64_t low = window.offset, high = window.offset;
  for (size_t axis = 0; axis < window.dims.size(); ++axis) {
    (window.strides[axis] < 0 ? low : high) += window.strides[axis] * (window.dims[axis] - 1);
  }
  return {static_cast<double>(low), static_cast<double>(high)};
}

template <class T>
Bounds bounds_of_elements(const T* first, const ir::Strided& window, size_t axis) {
  if (axis == window.dims.size()) {
    const auto value = convert<double>(*first);
    return value == std::trunc(value) ? Bounds{value, value} : Bounds{};
  }
  const int64_t stride = window.strides[axis];
  Bounds all = bounds_of_elements(first, window, axis + 1);
  for (int64_t i = 1; i < window.dims[axis] && stride != 0; ++i) {
    all = either(all, bounds_of_elements(first + i * stride, window, axis + 1));
  }
  return all;
}

class BoundsFinder {
 public:
  explicit BoundsFinder(const ir::Program& program) : program_(program) {}

  Bounds find(ir::Id id, const ir::Strided& window) {
    const DType dtype = program_[id].dtype;
    const Bounds found = nodes_left_-- > 0 ? follow(program_[id], window) : Bounds{};
    if (dtype == DType::kBool) return found.low >= 0 && found.high <= 1 ? found : Bounds{0, 1};
    return size_of(dtype) >= 4 && found.is_known() ? found : Bounds{};
  }

 private:
  Bounds follow(const ir::Node& node, const ir::Strided& window) {
    if (node.is<ir::Iota>()) return bounds_of_iota(window);
    if (const auto* constant = node.as<ir::Constant>()) {
      return with_type(node.dtype, [&]<class T>(T) {
        const auto* data = reinterpret_cast<const T*>(TensorAccess::data(constant->value));
        return bounds_of_elements(data + window.offset, window, 0);
      });
    }
    if (!node.is<ir::Map>()) return {};
    std::vector<Bounds> operands;
    for (const ir::Id operand : node.operands) {
      const std::optional<ir::Strided> both = compose(window, program_.window(operand));
      if (!both) return {};
      operands.push_back(find(program_.base(operand), *both));
    }
    return bounds_of_map(node.as<ir::Map>()->opcode, operands);
  }

  const ir::Program& program_;
  int nodes_left_ = 64;
};

}  // namespace

std::optional<bool> settled_truth(const ir::Program& program, ir::Id id,
                                  const ir::Strided& window) {
  const Bounds bounds = BoundsFinder(program).find(id, window);
  return bounds.is_one_value() ? std::optional(bounds.low != 0) : std::nullopt;
}

}  // namespace ebb::plan
