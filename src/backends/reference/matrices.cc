// MatMul and Factorize, on Eigen's matrices in float64.
#include <Eigen/Core>
#include <Eigen/LU>
#include <cmath>

#include "backends/reference/rules.h"
#include "ir/failures.h"

namespace ebb::reference {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

int64_t matrices_in(const Tensor& batch) {
  return batch.size() / (batch.shape()[-2] * batch.shape()[-1]);
}

Matrix matrix_at(const Tensor& batch, int64_t index) {
  const int64_t rows = batch.shape()[-2], columns = batch.shape()[-1];
  const Tensor wide =
      batch.reshape({-1, rows, columns}).rows(index, index + 1).cast(DType::kFloat64);
  return Eigen::Map<const Matrix>(read<double>(wide), rows, columns);
}

// The result of `node`, made of `matrix(i)` for each i below `count`.
template <class F>
Tensor stacked(const ir::Node& node, int64_t count, const F& matrix) {
  Tensor result = TensorAccess::uninitialized(DType::kFloat64, node.dims);
  double* out = write<double>(result);
  for (int64_t i = 0; i < count; ++i) {
    const Matrix part = matrix(i);
    out = std::copy_n(part.data(), part.size(), out);
  }
  return result.cast(node.dtype);
}

// Written out because Eigen's LLT does not say which pivot failed.
Matrix cholesky(const Matrix& a, const ir::Node& node, int64_t index) {
  Matrix l = Matrix::Zero(a.rows(), a.rows());
  for (int64_t i = 0; i < a.rows(); ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      const double rest = a(i, j) - l.row(i).head(j).dot(l.row(j).head(j));
      if (i == j && !(rest > 0)) ir::fail_pivot(node, index, {i, rest});
      l(i, j) = i == j ? std::sqrt(rest) : rest / l(j, j);
    }
  }
  return l;
}

void expect_nonzero_diagonal(const Matrix& a, const ir::Node& node, int64_t index) {
  for (int64_t i = 0; i < a.rows(); ++i) {
    if (a(i, i) == 0) ir::fail_pivot(node, index, {i, 0});
  }
}

// The product is wide, so that it leaves the range of a double only if the result does.
double determinant(const Eigen::PartialPivLU<Matrix>& lu) {
  Wide<double> product = lu.permutationP().determinant();
  for (int64_t i = 0; i < lu.rows(); ++i) product *= lu.matrixLU()(i, i);
  return static_cast<double>(product);
}

}  // namespace

Tensor value_of(const ir::MatMul& /*matmul*/, const ir::Node& node, Operands operands) {
  return stacked(node, matrices_in(operands[0]), [&](int64_t i) -> Matrix {
    return matrix_at(operands[0], i) * matrix_at(operands[1], i);
  });
}

Tensor value_of(const ir::Factorize& factorize, const ir::Node& node, Operands operands) {
  using Mode = ir::Factorize::Mode;
  return stacked(node, matrices_in(operands[0]), [&](int64_t i) -> Matrix {
    const Matrix a = matrix_at(operands[0], i);
    if (factorize.mode == Mode::kCholesky) return cholesky(a, node, i);
    if (factorize.mode == Mode::kSolveLower) {
      expect_nonzero_diagonal(a, node, i);
      return a.triangularView<Eigen::Lower>().solve(matrix_at(operands[1], i));
    }
    const Eigen::PartialPivLU<Matrix> lu(a);
    if (factorize.mode == Mode::kDeterminant) return Matrix::Constant(1, 1, determinant(lu));
    if (const auto bad = ir::vanished_pivot(lu.matrixLU())) ir::fail_pivot(node, i, *bad);
    return lu.solve(matrix_at(operands[1], i));
  });
}

}  // namespace ebb::reference
