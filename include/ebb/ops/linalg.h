// Products, factorizations and solves. The last two axes are the matrix; any before are a batch.
// Operands share one dtype: a float or an integer for products, and a float for the rest.
#pragma once

#include <string>
#include <vector>

#include "ebb/input.h"

namespace ebb {

struct MatMulOptions {
  bool transpose_a = false, transpose_b = false;
};
/// MatMul for matrices; BatchMatMulV2, broadcasting the leading axes, for higher or unknown ranks.
/// [..., m, k] by [..., k, n] gives [..., m, n]. A vector is an error: reshape() it first.
Output matmul(const Input& a, const Input& b, MatMulOptions options = {});
/// Sums over `a_axes[i]` with `b_axes[i]`. The result has a's other axes, then b's.
Output tensordot(const Output& a, const Output& b, const std::vector<int64_t>& a_axes,
                 const std::vector<int64_t>& b_axes);
/// NumPy's notation, such as "bij,bjk->bik", with "..." and up to 256 operands. Without "->",
/// the result has the axes of "...", then the labels that appear once, in ASCII order. Axes with
/// one label must have one size: only those of "..." broadcast.
Output einsum(const std::string& equation, const Outputs& operands);

// Each `matrix` below is square: [..., n, n].

/// The lower-triangular L with L L' = matrix. It reads the lower triangle only, and its gradient
/// is symmetric. A matrix that is not positive definite fails the run.
Output cholesky(const Output& matrix);
/// 0 for a singular matrix. Up to 6 by 6, its derivatives are right there too. Above that they come
/// from the inverse: a singular matrix fails the run that fetches one, and near such a matrix the
/// second and higher lose accuracy.
Output determinant(const Output& matrix);

// A singular matrix fails the run. Batch axes broadcast in triangular_solve(), but not in solve().
Output inverse(const Output& matrix);
Output solve(const Output& matrix, const Output& rhs);  ///< x with matrix x = rhs, [..., n, k].
struct TriangularOptions {
  bool lower = true;       ///< Which triangle is read.
  bool transpose = false;  ///< Solves with the transpose of that triangle.
};
/// As solve(), for a triangular matrix.
Output triangular_solve(const Output& matrix, const Output& rhs, TriangularOptions options = {});

}  // namespace ebb
