// Factorize, in float64 on a copy in scratch.
//
// Eigen's own decompositions allocate. These halve their matrix until it is small, which leaves
// nearly all the arithmetic to Eigen's matrix product, in tiles that it packs on the stack.
#include <Eigen/Core>
#include <cmath>
#include <optional>

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"
#include "ir/failures.h"
#include "tensor/elements.h"

namespace ebb::cpu {
namespace {

template <class T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixView = Eigen::Ref<RowMajor<double>>;
using Outcome = std::optional<ir::BadPivot>;

constexpr int64_t kUnblocked = 16;  // Up to this size, a matrix is worked on row by row.
constexpr int64_t kProductTile = 120;
static_assert(kProductTile * kProductTile * sizeof(double) <= EIGEN_STACK_ALLOCATION_LIMIT);

// c -= a * b
void subtract_product(MatrixView c, const MatrixView& a, const MatrixView& b) {
  for (int64_t i = 0; i < c.rows(); i += kProductTile) {
    const int64_t rows = std::min<int64_t>(kProductTile, c.rows() - i);
    for (int64_t j = 0; j < c.cols(); j += kProductTile) {
      const int64_t columns = std::min<int64_t>(kProductTile, c.cols() - j);
      for (int64_t k = 0; k < a.cols(); k += kProductTile) {
        const int64_t depth = std::min<int64_t>(kProductTile, a.cols() - k);
        c.block(i, j, rows, columns).noalias() -=
            a.block(i, k, rows, depth) * b.block(k, j, depth, columns);
      }
    }
  }
}

enum class Diagonal { kStored, kOnes };

// Replaces `b` by the solution of l x = b.
void solve_lower(MatrixView l, Diagonal diagonal, MatrixView b) {
  const int64_t n = l.rows(), half = n / 2, rest = n - half;
  if (n > kUnblocked) {
    solve_lower(l.topLeftCorner(half, half), diagonal, b.topRows(half));
    subtract_product(b.bottomRows(rest), l.bottomLeftCorner(rest, half), b.topRows(half));
    return solve_lower(l.bottomRightCorner(rest, rest), diagonal, b.bottomRows(rest));
  }
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < i; ++j) b.row(i) -= l(i, j) * b.row(j);
    if (diagonal == Diagonal::kStored) b.row(i) /= l(i, i);
  }
}

// Replaces `b` by the solution of u x = b.
void solve_upper(MatrixView u, MatrixView b) {
  const int64_t n = u.rows(), half = n / 2, rest = n - half;
  if (n > kUnblocked) {
    solve_upper(u.bottomRightCorner(rest, rest), b.bottomRows(rest));
    subtract_product(b.topRows(half), u.topRightCorner(half, rest), b.bottomRows(rest));
    return solve_upper(u.topLeftCorner(half, half), b.topRows(half));
  }
  for (int64_t i = n; i-- > 0;) {
    for (int64_t j = i + 1; j < n; ++j) b.row(i) -= u(i, j) * b.row(j);
    b.row(i) /= u(i, i);
  }
}

// Replaces the lower triangle of `a` by its Cholesky factor, and uses the upper one as scratch.
// `first` is the place of `a` on the diagonal of the whole matrix.
Outcome cholesky(MatrixView a, int64_t first) {
  const int64_t n = a.rows(), half = n / 2, rest = n - half;
  if (n > kUnblocked) {
    MatrixView corner = a.topLeftCorner(half, half), below = a.bottomLeftCorner(rest, half);
    MatrixView beside = a.topRightCorner(half, rest);
    if (const Outcome bad = cholesky(corner, first)) return bad;
    beside = below.transpose();
    solve_lower(corner, Diagonal::kStored, beside);
    below = beside.transpose();
    subtract_product(a.bottomRightCorner(rest, rest), below, beside);
    return cholesky(a.bottomRightCorner(rest, rest), first + half);
  }
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      const double left = a(i, j) - a.row(i).head(j).dot(a.row(j).head(j));
      if (i == j && !(left > 0)) return ir::BadPivot{first + i, left};
      a(i, j) = i == j ? std::sqrt(left) : left / a(j, j);
    }
  }
  return std::nullopt;
}

// Replaces columns `begin` to `end` of `a`, from row `begin` down, by their factors L and U, with
// partial pivoting. Rows are swapped whole; returns how often.
int64_t eliminate(MatrixView a, int64_t begin, int64_t end) {
  const int64_t n = a.rows(), half = (end - begin) / 2, middle = begin + half;
  if (end - begin > kUnblocked) {
    const int64_t swaps = eliminate(a, begin, middle);
    MatrixView beside = a.block(begin, middle, half, end - middle);
    solve_lower(a.block(begin, begin, half, half), Diagonal::kOnes, beside);
    subtract_product(a.block(middle, middle, n - middle, end - middle),
                     a.block(middle, begin, n - middle, half), beside);
    return swaps + eliminate(a, middle, end);
  }
  int64_t swaps = 0;
  for (int64_t k = begin; k < end; ++k) {
    Eigen::Index below = 0;
    if (a.col(k).tail(n - k).cwiseAbs().maxCoeff(&below) == 0) continue;
    if (below > 0) {
      a.row(k).swap(a.row(k + below));
      ++swaps;
    }
    for (int64_t i = k + 1; i < n; ++i) {
      a(i, k) /= a(k, k);
      a.row(i).segment(k + 1, end - k - 1) -= a(i, k) * a.row(k).segment(k + 1, end - k - 1);
    }
  }
  return swaps;
}

Outcome zero_on_diagonal(const MatrixView& a) {
  for (int64_t i = 0; i < a.rows(); ++i) {
    if (a(i, i) == 0) return ir::BadPivot{i, 0};
  }
  return std::nullopt;
}

// Turns [a b], side by side, into the result: a's place takes a factor, its first element a
// determinant, and b's place a solution.
Outcome factorize(ir::Factorize::Mode mode, MatrixView both) {
  using Mode = ir::Factorize::Mode;
  const int64_t n = both.rows();
  MatrixView a = both.leftCols(n), b = both.rightCols(both.cols() - n);
  if (mode == Mode::kCholesky) {
    const Outcome bad = cholesky(a, 0);
    a.triangularView<Eigen::StrictlyUpper>().setZero();
    return bad;
  }
  const int64_t swaps = mode == Mode::kSolveLower ? 0 : eliminate(both, 0, n);
  if (mode == Mode::kDeterminant) {
    long double product = swaps % 2 == 0 ? 1 : -1;  // For its range.
    for (int64_t i = 0; i < n; ++i) product *= a(i, i);
    a(0, 0) = static_cast<double>(product);
    return std::nullopt;
  }
  if (const Outcome bad = mode == Mode::kSolve ? ir::vanished_pivot(a) : zero_on_diagonal(a))
    return bad;
  solve_lower(a, mode == Mode::kSolve ? Diagonal::kOnes : Diagonal::kStored, b);
  if (mode == Mode::kSolve) solve_upper(a, b);
  return std::nullopt;
}

template <class T>
class FactorizeKernel final : public Kernel {
 public:
  explicit FactorizeKernel(const KernelSpec& spec)
      : node_(spec.node),
        n_(spec.operands[0].dims.back()),
        k_(spec.operands.size() > 1 ? spec.operands[1].dims.back() : 0),
        a_(spec.operands.front().address),
        b_(spec.operands.back().address),
        result_(spec.result),
        matrices_(ir::product(spec.operands[0].dims) / (n_ * n_),
                  (std::min(n_, kTaskBytes) + 64) * n_ * (n_ + k_) * 2),
        work_(matrices_.scratch(n_ * (n_ + k_) * int64_t{sizeof(double)})) {}

  Scratch scratch() const override {
    return {work_.shared + matrices_.tasks() * int64_t{sizeof(Verdict)}, work_.per_worker};
  }

  void run(const Frame& frame) const override {
    auto* verdicts = reinterpret_cast<Verdict*>(frame.shared + work_.shared);
    matrices_.run(frame, [&](Range range) {
      Verdict verdict;
      for (int64_t i = range.begin; i < range.end && !verdict.failure; ++i) {
        verdict = {i, run_one(frame, i, matrices_.scratch_of<double>(frame, range))};
      }
      std::construct_at(verdicts + range.task, verdict);
    });
    for (const Verdict& verdict : std::span(verdicts, matrices_.tasks())) {
      if (verdict.failure) ir::fail_pivot(node_, verdict.matrix, *verdict.failure);
    }
  }

 private:
  // A task may not throw, so it leaves its first failure in shared scratch.
  struct Verdict {
    int64_t matrix = 0;
    Outcome failure;
  };

  Outcome run_one(const Frame& frame, int64_t index, double* scratch) const {
    const auto matrix = [&](Address batch, int64_t rows, int64_t columns) {
      return Eigen::Map<RowMajor<T>>(frame.at<T>(batch) + index * rows * columns, rows, columns);
    };
    Eigen::Map<RowMajor<double>> both(scratch, n_, n_ + k_);
    both.leftCols(n_) = matrix(a_, n_, n_).template cast<double>();
    both.rightCols(k_) = matrix(b_, n_, k_).template cast<double>();
    const ir::Factorize::Mode mode = node_.as<ir::Factorize>()->mode;
    const Outcome outcome = factorize(mode, both);
    const int64_t size = mode == ir::Factorize::Mode::kDeterminant ? 1 : n_;
    const auto answer = k_ > 0 ? both.block(0, n_, n_, k_) : both.block(0, 0, size, size);
    matrix(result_, answer.rows(), answer.cols()) = answer.cast<T>();
    return outcome;
  }

  ir::Node node_;
  int64_t n_, k_;  // The columns of a, and of b if there is one.
  Address a_, b_, result_;
  Ranges matrices_;
  Scratch work_;
};

}  // namespace

std::unique_ptr<Kernel> make_factorize(const KernelSpec& spec) {
  return with_floating_type(spec.node.dtype, [&]<class T>(T) -> std::unique_ptr<Kernel> {
    return std::make_unique<FactorizeKernel<T>>(spec);
  });
}

}  // namespace ebb::cpu
