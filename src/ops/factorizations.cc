// Factorizations, solves, inverses and determinants of batches of square matrices.
#include <algorithm>

#include "ebb/ops/linalg.h"
#include "ops/matrices.h"
#include "ops/op.h"

namespace ebb {
namespace {

using FactorizeMode = ir::Factorize::Mode;

// ---- Shared rules -------------------------------------------------------------------------------

// The type of input 0, with what either of its last two axes says of the other.
Type square_matrices(const Signature& op) {
  const InputType& a = op.input(0, Allow::kFloats, 2, Shape::kMaxRank);
  const int64_t rows = size_or_unknown(a.shape, -2), columns = size_or_unknown(a.shape, -1);
  if (rows != columns && rows >= 0 && columns >= 0) {
    op.fail("{} must be square in its last two axes.", a);
  }
  const int64_t n = std::max(rows, columns);
  return {a.dtype, ops::matrices_shape(ops::batch_shape(a.shape), n, n)};
}

// The shape of one solution, for the matrices of input 0 and the right-hand sides of input 1.
Shape solution_shape(const Signature& op) {
  const int64_t n = size_or_unknown(square_matrices(op).shape, -1);
  const InputType& b = op.input(1, Allow::kFloats, 2, Shape::kMaxRank);
  op.expect_same_dtype(0, 1);
  const int64_t rows = size_or_unknown(b.shape, -2);
  if (rows != n && rows >= 0 && n >= 0) {
    op.fail("the matrix {} has {} rows, but the right-hand side {} has {}.", op.input(0), n, b,
            rows);
  }
  return {std::max(n, rows), size_or_unknown(b.shape, -1)};
}

AttrDefs adjoint_attr() { return {{"adjoint", false}}; }

// Input 0, transposed if the op asks for its adjoint.
Value oriented_matrices(const Lowering& op) {
  return op.attr<bool>("adjoint") ? transpose_matrices(op.input(0)) : op.input(0);
}

// For x = a^-1 b, the gradient by a is -db x'. That by a transposed matrix is its transpose.
Output solved_matrix_gradient(const Operation& op, const Output& db) {
  const Output x = op.output(0);
  return op.attr<bool>("adjoint") ? matmul(x, -db, {.transpose_b = true})
                                  : matmul(-db, x, {.transpose_b = true});
}

// ---- Solves -------------------------------------------------------------------------------------

Output emit_solve(const Output& a, const Output& b, bool adjoint);

constexpr OpDef kMatrixSolve{
    .type = "MatrixSolve",
    .inputs = 2,
    .attrs = adjoint_attr,
    .infer =
        [](const Signature& op) {
          const Shape x = solution_shape(op);
          const std::optional<Shape> batch = merge_shapes(ops::batch_shape(op.input(0).shape),
                                                          ops::batch_shape(op.input(1).shape));
          if (!batch) op.fail("{} and {} must have the same batch axes.", op.input(0), op.input(1));
          return Type{op.input(0).dtype, ops::matrices_shape(*batch, x[0], x[1])};
        },
    .lower =
        [](Lowering& op) {
          return factorize(FactorizeMode::kSolve, oriented_matrices(op), op.input(1));
        },
    .gradient = [](const Operation& op, const Output& dx) -> Gradients {
      const Output db = emit_solve(op.input(0), dx, !op.attr<bool>("adjoint"));
      return {solved_matrix_gradient(op, db), db};
    },
};

Output emit_solve(const Output& a, const Output& b, bool adjoint) {
  return emit(kMatrixSolve, {a, b}, {{"adjoint", adjoint}});
}

Values lower_triangular_solve(Lowering& op) {
  const Value a = oriented_matrices(op), b = op.input(1);
  if (op.attr<bool>("lower") != op.attr<bool>("adjoint")) {
    return factorize(FactorizeMode::kSolveLower, a, b);
  }
  // Taking the equations and the unknowns in reverse makes an upper triangle a lower one. That
  // would count the pivots from the wrong end, so the diagonal is checked first.
  if (op.output(0).shape.elements() > 0) {
    const int64_t n = a.dim(-1);
    ir::Strided diagonals = ir::Strided::dense(a.dims());
    diagonals.dims.pop_back();
    diagonals.strides.pop_back();
    diagonals.strides.back() = n + 1;
    const Value diagonal = view(op.input(0), diagonals);
    check(not_equal(diagonal, 0), diagonal,
          "the matrix is singular: its diagonal is {value} at {index}.");
  }
  const auto reverse_rows = [](Value x) { return reverse(x, x.rank() - 2); };
  const Value lower = reverse_rows(reverse(a, a.rank() - 1));
  return reverse_rows(factorize(FactorizeMode::kSolveLower, lower, reverse_rows(b)));
}

constexpr OpDef kMatrixTriangularSolve{
    .type = "MatrixTriangularSolve",
    .inputs = 2,
    .attrs =
        [] {
          return AttrDefs{{"lower", true}, {"adjoint", false}};
        },
    .infer =
        [](const Signature& op) {
          const Shape x = solution_shape(op);
          return Type{op.input(0).dtype,
                      ops::matrices_shape(ops::broadcast_batches(op), x[0], x[1])};
        },
    .lower = lower_triangular_solve,
    .gradient = [](const Operation& op, const Output& dx) -> Gradients {
      const Output a = op.input(0), b = op.input(1);
      const bool lower = op.attr<bool>("lower");
      const Output db = triangular_solve(a, dx, {lower, !op.attr<bool>("adjoint")});
      const Output da = sum_to_shape_of(solved_matrix_gradient(op, db), a);
      return {band_part(da, lower ? -1 : 0, lower ? 0 : -1), sum_to_shape_of(db, b)};
    },
};

constexpr OpDef kMatrixInverse{
    .type = "MatrixInverse",
    .attrs = adjoint_attr,
    .infer = [](const Signature& op) { return square_matrices(op); },
    .lower =
        [](Lowering& op) {
          const Value a = oriented_matrices(op);
          if (a.size() == 0) return a;
          const Value columns = op.builder().iota(a.dim(-1));
          const Value diagonal = equal(reshape(columns, {columns.size(), 1}), columns);
          return factorize(FactorizeMode::kSolve, a, cast(diagonal, a.dtype()));
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output y = op.output(0);
      if (op.attr<bool>("adjoint")) return {-matmul(y, matmul(dy, y, {.transpose_a = true}))};
      return {-matmul(y, matmul(dy, y, {.transpose_b = true}), {.transpose_a = true})};
    },
};

// ---- Cholesky -----------------------------------------------------------------------------------

// The symmetric part of L'^-1 P L^-1, where P is the lower triangle of L' dL with half its
// diagonal.
Gradients cholesky_gradient(const Operation& op, const Output& dl) {
  const auto transposed = [](const Output& x) { return einsum("...ij->...ji", {x}); };
  const Output l = op.output(0), product = matmul(l, dl, {.transpose_a = true});
  const Output p = band_part(product, -1, 0) - 0.5 * band_part(product, 0, 0);
  const Output half = triangular_solve(l, p, {.transpose = true});
  const Output whole = triangular_solve(l, transposed(half), {.transpose = true});
  return {0.5 * (whole + transposed(whole))};
}

constexpr OpDef kCholesky{
    .type = "Cholesky",
    .infer = [](const Signature& op) { return square_matrices(op); },
    .lower = [](Lowering& op) { return factorize(FactorizeMode::kCholesky, op.input(0)); },
    .gradient = cholesky_gradient,
};

// ---- The determinant, whose gradient is the matrix of cofactors ---------------------------------

// Up to this size, each cofactor is a determinant of its own: n * n times the work, but right to
// any order however singular the matrix is.
constexpr int64_t kLargestExpanded = 6;

Output as_one_by_one(const Output& scalars) { return expand_dims(expand_dims(scalars, -1), -1); }

// Cofactor (i, j) is the determinant of the matrix with unit vector j in place of row i.
Output cofactors_by_expansion(const Output& a, const Output& n) {
  const Output columns = range(a.graph(), 0, n);
  const Output diagonal = equal(expand_dims(columns, 1), columns);
  const Output is_row_i = reshape(diagonal, {n, 1, n, 1});
  const Output unit_j = cast(reshape(diagonal, {n, 1, n}), a.dtype());
  return determinant(where(is_row_i, unit_j, expand_dims(expand_dims(a, -3), -3)));
}

// A singular matrix fails the run, with an error in which the operation's name gives the reason.
Output cofactors_by_inverse(const Output& a, const Output& determinants) {
  const std::string name = fmt::format("needs_the_inverse_above_{0}_by_{0}", kLargestExpanded);
  const Operation inverse = add_op(a.graph(), kMatrixInverse, {a}, {{"adjoint", true}}, name);
  return as_one_by_one(determinants) * inverse.output(0);
}

Output cofactors(const Output& a, const Output& determinants) {
  const int64_t known = std::max(size_or_unknown(a.shape(), -2), size_or_unknown(a.shape(), -1));
  if (known > kLargestExpanded) return cofactors_by_inverse(a, determinants);
  if (known >= 0) return cofactors_by_expansion(a, constant(a.graph(), known));

  // The size is only known when a plan is made. One way then gets the whole batch, the other none.
  const Output sizes = shape(a, DType::kInt64), n = sizes[-1];
  const Output count = size(determinants, DType::kInt64);
  const Output small = where(n <= kLargestExpanded, count, 0);
  const Outputs matrices = split_sizes(reshape(a, {count, n, n}), {small, -1}, 0);
  const Outputs values = split_sizes(flatten(determinants), {small, -1}, 0);
  const Outputs parts{cofactors_by_expansion(matrices[0], n),
                      cofactors_by_inverse(matrices[1], values[1])};
  return reshape(concat(parts, 0), sizes);
}

constexpr OpDef kMatrixDeterminant{
    .type = "MatrixDeterminant",
    .infer =
        [](const Signature& op) {
          return Type{op.input(0).dtype, ops::batch_shape(square_matrices(op).shape)};
        },
    .lower = [](Lowering& op) { return factorize(FactorizeMode::kDeterminant, op.input(0)); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      return {as_one_by_one(dy) * cofactors(op.input(0), op.output(0))};
    },
};

}  // namespace

OpDefs ops::factorizations() {
  return {&kCholesky, &kMatrixSolve, &kMatrixTriangularSolve, &kMatrixInverse, &kMatrixDeterminant};
}

Output cholesky(const Output& matrix) { return emit(kCholesky, {matrix}); }
Output determinant(const Output& matrix) { return emit(kMatrixDeterminant, {matrix}); }
Output inverse(const Output& matrix) { return emit(kMatrixInverse, {matrix}); }
Output solve(const Output& matrix, const Output& rhs) { return emit(kMatrixSolve, {matrix, rhs}); }

Output triangular_solve(const Output& matrix, const Output& rhs, TriangularOptions options) {
  return emit(kMatrixTriangularSolve, {matrix, rhs},
              {{"lower", options.lower}, {"adjoint", options.transpose}});
}

}  // namespace ebb
