// Building a Program. Lowering rules write formulas on Values:
//
//     maximum(x, 0) + log1p(exp(-abs(x)))
//
// These functions trust their arguments, which inference has checked. Axes are never negative.
// They all accept empty tensors, and give what mathematics does: an empty sum is 0.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/program.h"

namespace ebb::ir {

class Builder;

/// A node of the Program being built.
struct Value {
  Builder* builder = nullptr;
  Id id = -1;

  const Node& node() const;  ///< Valid until the next node is added.
  DType dtype() const { return node().dtype; }
  Dims dims() const { return node().dims; }
  int rank() const { return static_cast<int>(node().dims.size()); }
  int64_t dim(int axis) const { return node().dims[axis < 0 ? axis + rank() : axis]; }
  int64_t size() const { return node().size(); }
};

/// A Value, or a number that takes the dtype of the Value beside it.
struct Operand {
  Operand(Value value) : content(value) {}
  Operand(double number) : content(number) {}
  template <std::integral T>
  Operand(T number) : content(static_cast<int64_t>(number)) {}

  std::variant<Value, double, int64_t> content;
};

class Builder {
 public:
  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  Value input(DType dtype, const Dims& dims);  ///< Numbered in the order of these calls.
  Value constant(const Tensor& value);
  Value full(DType dtype, const Dims& dims, const Operand& number);  ///< Takes no memory.
  Value iota(int64_t count, DType dtype = DType::kInt64);
  /// Appends a node, or an empty Constant if it would be empty. Throws if it is impossibly large.
  Value add(Primitive primitive, const std::vector<Value>& operands, DType dtype, Dims dims);
  /// Where every node ends up. The planner overrides it to give an equivalent Value instead.
  virtual Value append(Node node);

  Program program;
  int32_t origin = -1;  ///< Stamped on the nodes being added.
};

inline const Node& Value::node() const { return builder->program[id]; }

// ---- Maps. Operands broadcast as in NumPy. ------------------------------------------------------

Dims broadcast_dims(const Dims& a, const Dims& b);
Value map(Opcode opcode, const std::vector<Operand>& operands);
Value cast(Value x, DType dtype);

// clang-format off
inline Value operator+(const Operand& a, const Operand& b) { return map(Opcode::kAdd, {a, b}); }
inline Value operator-(const Operand& a, const Operand& b) { return map(Opcode::kSub, {a, b}); }
inline Value operator*(const Operand& a, const Operand& b) { return map(Opcode::kMul, {a, b}); }
inline Value operator/(const Operand& a, const Operand& b) { return map(Opcode::kDiv, {a, b}); }
inline Value operator<(const Operand& a, const Operand& b) { return map(Opcode::kLess, {a, b}); }
inline Value operator>(const Operand& a, const Operand& b) { return b < a; }
inline Value operator<=(const Operand& a, const Operand& b) { return map(Opcode::kLessEqual, {a, b}); }
inline Value operator>=(const Operand& a, const Operand& b) { return b <= a; }
inline Value operator&(Value a, Value b) { return map(Opcode::kAnd, {a, b}); }
inline Value operator|(Value a, Value b) { return map(Opcode::kOr, {a, b}); }
inline Value operator!(Value x) { return map(Opcode::kNot, {x}); }
inline Value operator-(Value x) { return map(Opcode::kNeg, {x}); }
inline Value equal(const Operand& a, const Operand& b) { return map(Opcode::kEqual, {a, b}); }
inline Value not_equal(const Operand& a, const Operand& b) { return map(Opcode::kNotEqual, {a, b}); }
inline Value maximum(const Operand& a, const Operand& b) { return map(Opcode::kMax, {a, b}); }
inline Value minimum(const Operand& a, const Operand& b) { return map(Opcode::kMin, {a, b}); }
/// Of `a` and `b`, at least one is a Value.
inline Value select(Value ok, const Operand& a, const Operand& b) { return map(Opcode::kSelect, {ok, a, b}); }
inline Value abs(Value x) { return map(Opcode::kAbs, {x}); }
inline Value sqrt(Value x) { return map(Opcode::kSqrt, {x}); }
inline Value exp(Value x) { return map(Opcode::kExp, {x}); }
inline Value log(Value x) { return map(Opcode::kLog, {x}); }
inline Value log1p(Value x) { return map(Opcode::kLog1p, {x}); }
// clang-format on

// ---- Views and copies ---------------------------------------------------------------------------

/// Any window on the row-major order of `x`. The functions below are its usual forms.
Value view(Value x, const Strided& window);
Value reshape(Value x, const Dims& dims);
Value broadcast(Value x, const Dims& dims);         ///< Aligned at the last axis.
Value transpose(Value x, const Dims& permutation);  ///< Result axis i is axis permutation[i].
Value transpose_matrices(Value x);                  ///< Swaps the last two axes.

/// Along each axis, `count` entries from `begin`, `step` apart. A step may be negative.
struct Region {
  Dims begin, count, step;
};
Value slice(Value x, const Region& region);
Value slice(Value x, int axis, int64_t begin, int64_t count);
Value reverse(Value x, int axis);
/// The opposite of slice(): a tensor of `dims` with `x` in `region` and scalar `fill` elsewhere.
Value embed(Value x, const Dims& dims, const Region& region, const Operand& fill);
Value concat(const std::vector<Value>& parts, int axis);

// ---- The other primitives -----------------------------------------------------------------------

/// x.dims[:axis] + indices.dims + x.dims[axis+1:]. Does not check the indices: see check_range().
Value gather(Value x, Value indices, int axis = 0);
/// `base` with `updates`, shaped as gather(base, indices, axis) would be, added to it.
Value scatter_add(Value base, Value indices, Value updates, int axis = 0);

/// Over distinct `axes`; exactly one, and not an empty one, for kArgMax and kArgMin.
Value reduce(Reduction reduction, Value x, const Dims& axes, bool keep_dims = false);
Value scan(Reduction reduction, Value x, int axis);
Value top_indices(Value x, int64_t k);  ///< The Sort primitive.

/// Floats or integers of rank 2 or more; the leading axes broadcast.
Value matmul(Value a, Value b);
/// `dims` are the result's, which the operands alone do not settle.
Value conv(const Conv& conv, Value a, Value b, const Dims& dims);
Value pool(const Pool& pool, const std::vector<Value>& operands, const Dims& dims);
Value factorize(Factorize::Mode mode, Value a, std::optional<Value> b = {});

Value random(uint64_t key, Value draw, DType dtype, const Dims& dims);

/// Makes the run fail unless `ok` holds everywhere; see Check for the message. `x` broadcasts.
void check(Value ok, Value x, std::string message);
/// Requires 0 <= index < `limit`; `what` begins the message: "index", "label".
void check_range(Value indices, int64_t limit, const std::string& what);

}  // namespace ebb::ir
