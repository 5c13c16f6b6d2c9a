// Running totals and products, and the linear recurrence that differentiates the latter.
#include "ops/axes.h"
#include "ops/op.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

// ---- s[i] = a[i] * s[i - 1] + r[i], down the columns of matrices --------------------------------

// Rows `begin` to `end` of each matrix.
Value matrix_rows(Value x, int64_t begin, int64_t end) {
  return slice(x, x.rank() - 2, begin, end - begin);
}

Value stack_rows(Value top, Value bottom) { return ir::concat({top, bottom}, top.rank() - 2); }
Value upside_down(Value x) { return reverse(x, x.rank() - 2); }

// Takes log2(n) passes: after each, s[i] includes twice as many of the terms before it. A run
// of factors can overflow where s does not, so they are float64, and nothing is carried from a 0.
Value run_recurrence(Value factors, Value terms) {
  Value a = cast(factors, DType::kFloat64), s = cast(terms, DType::kFloat64);
  const int64_t n = s.dim(-2);
  for (int64_t reach = 1; reach < n; reach *= 2) {
    const Value factor = matrix_rows(a, reach, n);
    const Value carried = map(ir::Opcode::kMulNoNan, {factor, matrix_rows(s, 0, n - reach)});
    s = stack_rows(matrix_rows(s, 0, reach), matrix_rows(s, reach, n) + carried);
    a = stack_rows(matrix_rows(a, 0, reach), factor * matrix_rows(a, 0, n - reach));
  }
  return cast(s, terms.dtype());
}

// Each matrix moved down by one row, with zeros on top.
Output moved_down(const Output& x) {
  const auto rows_until = [&](int end) {  // x[..., :end, :]
    return strided_slice(x, {0, 0, 0}, {0, end, 0}, {1, 1, 1}, {.end = 0b100, .ellipsis = 0b001});
  };
  return concat({zeros_like(rows_until(1)), rows_until(-1)}, -2);
}

Types infer_bidiagonal(const Signature& op) {
  const InputType& bands = op.input(0, Allow::kFloats, 2, Shape::kMaxRank);
  const InputType& rhs = op.input(1, Allow::kFloats, 2, Shape::kMaxRank);
  op.expect_same_dtype(0, 1);
  const int64_t count = size_or_unknown(bands.shape, -2), n = size_or_unknown(bands.shape, -1);
  if (!op.attr<bool>("lower") || (count >= 0 && count != 2)) {
    op.fail(Error::Code::kUnimplemented,
            "only a lower triangle of two bands can be solved. Use triangular_solve().");
  }
  if (!bands.shape.has_rank() || !rhs.shape.has_rank()) return Type{rhs.dtype, Shape::unknown()};
  const std::optional<Shape> shape =
      broadcast_shapes(bands.shape.with_size(-2, n).with_size(-1, 1), rhs.shape);
  if (!shape || !Shape{n}.compatible_with({rhs.shape[-2]})) {
    op.fail("{} must have a row for each column of {}, and their batches must broadcast.", rhs,
            bands);
  }
  return Type{rhs.dtype, *shape};
}

Values lower_bidiagonal(Lowering& op) {
  const Value bands = op.input(0), rhs = broadcast(op.input(1), op.dims());
  if (rhs.size() == 0) return rhs;
  const Value diagonal = transpose_matrices(matrix_rows(bands, 0, 1));
  const Value below = transpose_matrices(matrix_rows(bands, 1, 2));
  check(not_equal(diagonal, 0), diagonal, "the matrix is singular: its diagonal holds {value}.");
  if (!op.attr<bool>("adjoint")) return run_recurrence(-below / diagonal, rhs / diagonal);
  // Transposed, row i looks at row i + 1 through below[i + 1]. The last row's factor is not read.
  const Value above = stack_rows(matrix_rows(below, 1, rhs.dim(-2)), matrix_rows(below, 0, 1));
  return upside_down(run_recurrence(upside_down(-above / diagonal), upside_down(rhs / diagonal)));
}

Gradients bidiagonal_gradient(const Operation& op, const Output& ds);

// Solves A s = rhs, where bands[..., 0, i] is A[i, i] and bands[..., 1, i] is A[i, i - 1].
constexpr OpDef kBandedTriangularSolve{
    .type = "BandedTriangularSolve",
    .inputs = 2,
    .attrs =
        [] {
          return AttrDefs{{"lower", true}, {"adjoint", false}};
        },
    .infer = infer_bidiagonal,
    .lower = lower_bidiagonal,
    .gradient = bidiagonal_gradient,
};

// The gradient by A is -u v', of which the bands take two diagonals.
Gradients bidiagonal_gradient(const Operation& op, const Output& ds) {
  const bool adjoint = op.attr<bool>("adjoint");
  const Output bands = op.input(0), s = op.output(0);
  const Output drhs = emit(kBandedTriangularSolve, {bands, ds}, {{"adjoint", !adjoint}});
  const Output u = adjoint ? s : drhs, v = adjoint ? drhs : s;
  const Output dbands = -stack({reduce_sum(u * v, -1), reduce_sum(u * moved_down(v), -1)}, -2);
  return {sum_to_shape_of(dbands, bands), sum_to_shape_of(drhs, op.input(1))};
}

// ---- Scans --------------------------------------------------------------------------------------

AttrDefs scan_attrs() { return {{"exclusive", false}, {"reverse", false}}; }

Types infer_scan(const Signature& op) {
  const InputType& x = op.input(0, Allow::kNumbers, 1, Shape::kMaxRank);
  const std::optional<int64_t> axis = ops::int_from_input(op, 1);
  if (axis && x.shape.has_rank()) op.axis(*axis, x.shape.rank());
  return x;
}

Value lower_scan(const Lowering& op, ir::Reduction reduction, int neutral) {
  Value x = op.input(0);
  if (x.size() == 0) return x;
  const int axis = op.signature().axis(op.ints(1).front(), x.rank());
  const bool backward = op.attr<bool>("reverse");
  if (backward) x = reverse(x, axis);
  if (op.attr<bool>("exclusive")) {
    Dims first = x.dims();
    first[axis] = 1;
    const Value start = x.builder->full(x.dtype(), first, neutral);
    x = ir::concat({start, slice(x, axis, 0, x.dim(axis) - 1)}, axis);
  }
  const Value y = scan(reduction, x, axis);
  return backward ? reverse(y, axis) : y;
}

constexpr OpDef kCumsum{
    .type = "Cumsum",
    .inputs = 2,
    .attrs = scan_attrs,
    .infer = infer_scan,
    .lower = [](Lowering& op) { return lower_scan(op, ir::Reduction::kSum, 0); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {cumsum(dy, op.input(1), {op.attr<bool>("exclusive"), !op.attr<bool>("reverse")})};
    },
};

// x[i] is a factor of every later product, so dx[i] = (the product before i) * s[i], where
// s[i] = dy[i] + x[i + 1] * s[i + 1]. Nothing is divided, so zeros are right at every order.
Gradients cumprod_gradient(const Operation& op, const Output& dy) {
  const Output x = op.input(0), axis = op.input(1);
  const bool backward = op.attr<bool>("reverse");
  const ops::GroupsAsRows lines(x, axis);
  const auto last_first = [&](const Output& rows) { return backward ? rows : reverse(rows, {1}); };
  const auto as_columns = [&](const Output& like_x) {
    return expand_dims(last_first(lines.to_rows(like_x)), 2);
  };

  const Output factors = moved_down(as_columns(x));
  const Output bands = transpose(concat({ones_like(factors), -factors}, 2), {0, 2, 1});
  const Output terms = op.attr<bool>("exclusive") ? moved_down(as_columns(dy)) : as_columns(dy);
  const Output s = last_first(squeeze(emit(kBandedTriangularSolve, {bands, terms}), {2}));
  return {lines.from_rows(s) * cumprod(x, axis, {.exclusive = true, .reverse = backward})};
}

constexpr OpDef kCumprod{
    .type = "Cumprod",
    .inputs = 2,
    .attrs = scan_attrs,
    .infer = infer_scan,
    .lower = [](Lowering& op) { return lower_scan(op, ir::Reduction::kProd, 1); },
    .gradient = cumprod_gradient,
};

Output emit_scan(const OpDef& def, const Output& x, const Input& axis, ScanOptions options) {
  return emit(def, {x, as_indices(axis)},
              {{"exclusive", options.exclusive}, {"reverse", options.reverse}});
}

}  // namespace

OpDefs ops::scans() { return {&kCumsum, &kCumprod, &kBandedTriangularSolve}; }

Output cumsum(const Output& x, const Input& axis, ScanOptions options) {
  return emit_scan(kCumsum, x, axis, options);
}

Output cumprod(const Output& x, const Input& axis, ScanOptions options) {
  return emit_scan(kCumprod, x, axis, options);
}

}  // namespace ebb
