#include <string>

#include "backends/cpu/kernels.h"
#include "backends/cpu/run_kernel.h"

namespace ebb::test {
namespace {

using FactorizeMode = ir::Factorize::Mode;

// Noise on a diagonal that outweighs it: well conditioned, and either triangle is that of a
// positive definite matrix.
Tensor dominant_matrices(int64_t batch, int64_t n) {
  Tensor a = noise(DType::kFloat64, {batch, n, n});
  int64_t i = 0;
  for (double& x : a.mutable_values<double>()) {
    x = x / static_cast<double>(2 * n) + (i % n == i / n % n ? 1 : 0);
    ++i;
  }
  return a;
}

TEST(FactorizeKernel, AgreesWithTheReference) {
  struct Case {
    DType dtype;
    int64_t batch, n, k;
  };
  const Case cases[] = {{DType::kFloat32, 1, 1, 1},    {DType::kFloat32, 3, 5, 2},
                        {DType::kFloat64, 250, 4, 1},  {DType::kFloat32, 2, 17, 1},
                        {DType::kFloat64, 1, 37, 125}, {DType::kFloat64, 1, 70, 3}};
  for (const Case& c : cases) {
    ir::Builder b;
    const ir::Value a = b.constant(dominant_matrices(c.batch, c.n).cast(c.dtype));
    const ir::Value rhs = b.constant(noise(c.dtype, {c.batch, c.n, c.k}));
    const ir::Value needs_pivoting = reverse(a, 1);
    for (const ir::Value value :
         {factorize(FactorizeMode::kCholesky, a), factorize(FactorizeMode::kSolveLower, a, rhs),
          factorize(FactorizeMode::kSolve, needs_pivoting, rhs),
          factorize(FactorizeMode::kDeterminant, needs_pivoting)}) {
      EXPECT_TRUE(
          matches_reference(cpu::make_factorize, value, c.dtype == DType::kFloat32 ? 1e-6 : 1e-13))
          << "size " << c.n << ", mode "
          << static_cast<int>(value.node().as<ir::Factorize>()->mode);
    }
  }
}

TEST(FactorizeKernel, SolvesBeyondOneTileOfTheProduct) {
  ir::Builder b;
  const ir::Value a = reverse(b.constant(dominant_matrices(1, 250)), 1);
  const Tensor x = noise(DType::kFloat64, {1, 250, 1});
  const ir::Value solution = factorize(FactorizeMode::kSolve, a, matmul(a, b.constant(x)));
  EXPECT_TRUE(close_to(run_kernel(cpu::make_factorize, solution), x, 1e-13));
}

TEST(FactorizeKernel, ReportsTheFirstBadMatrixOnAnyThreads) {
  constexpr int64_t kSize = 20;
  Tensor matrices = dominant_matrices(12, kSize);
  for (const int64_t bad : {7, 11}) {
    for (int64_t i = 0; i < kSize; ++i) {
      matrices.mutable_values<double>()[(bad * kSize + 18) * kSize + i] = 0;
      matrices.mutable_values<double>()[(bad * kSize + i) * kSize + 18] = 0;
    }
  }
  ir::Builder b;
  const ir::Value a = b.constant(matrices.reshape({3, 4, kSize, kSize}));
  const auto message_of = [](ir::Value value) -> std::string {
    try {
      return to_string(run_kernel(cpu::make_factorize, value, {.threads = 3}).shape());
    } catch (const ir::Failure& failure) {
      return failure.message;
    }
  };
  EXPECT_EQ(message_of(factorize(FactorizeMode::kCholesky, a)),
            "matrix [1,3] of the batch is not positive definite: pivot 18 is 0.");
  for (const FactorizeMode mode : {FactorizeMode::kSolve, FactorizeMode::kSolveLower}) {
    EXPECT_EQ(message_of(factorize(mode, a, a)),
              "matrix [1,3] of the batch is singular: pivot 18 is 0.");
  }
  const Tensor all = run_kernel(cpu::make_factorize, factorize(FactorizeMode::kDeterminant, a));
  EXPECT_EQ(all.values<double>()[7], 0);
}

}  // namespace
}  // namespace ebb::test
