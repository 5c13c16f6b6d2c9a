// The kernels of Reduce, Scan and Sort.
#include <cmath>
#include <limits>

#include "backends/cpu/kernels.h"
#include "backends/cpu/run_kernel.h"

namespace ebb::test {
namespace {

using ir::Reduction;

constexpr DType kNumbers[] = {DType::kFloat32, DType::kFloat64, DType::kInt32, DType::kInt64,
                              DType::kUInt8};
constexpr Reduction kExtremes[] = {Reduction::kMax, Reduction::kMin, Reduction::kArgMax,
                                   Reduction::kArgMin};

// Values whose long products neither overflow nor vanish: near 1, or odd.
ir::Value factors(ir::Builder& b, DType dtype, const ir::Dims& dims) {
  const ir::Value x = b.constant(noise(dtype, dims));
  return b.constant(reference_value(is_floating(dtype) ? x / 128 + 1 : x * 2 + 1));
}

double tolerance_of(DType dtype) { return dtype == DType::kFloat32 ? 1e-6 : 1e-11; }

void expect_every_reduction(DType dtype, const ir::Dims& dims) {
  SCOPED_TRACE(fmt::format("{}{}", dtype, Shape(dims)));
  ir::Builder b;
  const ir::Value x =
      dtype == DType::kBool ? b.constant(noise(dtype, dims)) : factors(b, dtype, dims);
  for (const Reduction reduction : kExtremes) {
    EXPECT_TRUE(matches_reference(cpu::make_reduce, reduce(reduction, x, {1})));
  }
  if (dtype == DType::kBool) return;
  for (const Reduction reduction : {Reduction::kSum, Reduction::kProd}) {
    EXPECT_TRUE(
        matches_reference(cpu::make_reduce, reduce(reduction, x, {1}), tolerance_of(dtype)));
  }
}

TEST(ReduceKernel, TakesEveryReductionAndDType) {
  const ir::Dims shapes[] = {{5, 3, 1},   {2, 1100, 1}, {1, 4097, 1}, {3, 4, 2},
                             {2, 70, 19}, {1, 2, 2049}, {2100, 2, 1}};
  for (const ir::Dims& dims : shapes) {
    for (const DType dtype : kNumbers) expect_every_reduction(dtype, dims);
    expect_every_reduction(DType::kBool, dims);
  }
}

TEST(ReduceKernel, CutsLongLinesAndSharesShortOnes) {
  const ir::Dims shapes[] = {{1, 70'001, 1}, {2, 22'000, 3}, {1, 129, 2050}, {700, 100, 1}};
  for (const ir::Dims& dims : shapes) expect_every_reduction(DType::kFloat64, dims);
}

TEST(ReduceKernel, FindsTheFirstOfTiesAndOfNaNs) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const ir::Dims& dims : {ir::Dims{1, 9, 1}, {1, 70'000, 1}, {1, 35'000, 2}}) {
    for (const double special : {kInfinity, -kInfinity, std::nan("")}) {
      Tensor x = noise(DType::kFloat64, dims);
      for (const int64_t at : {x.size() / 3, x.size() / 3 + 2, x.size() - 1}) {
        x.mutable_values<double>()[at] = special;
      }
      ir::Builder b;
      for (const Reduction reduction : kExtremes) {
        EXPECT_TRUE(matches_reference(cpu::make_reduce, reduce(reduction, b.constant(x), {1})))
            << special << " in " << x.shape();
      }
    }
  }
}

TEST(ReduceKernel, KeepsLongSumsAccurate) {
  for (const int64_t columns : {1, 2}) {
    ir::Builder b;
    const ir::Value tenths = b.full(DType::kFloat32, {1'000'000, columns}, 0.1);
    const Tensor sums = run_kernel(cpu::make_reduce, reduce(Reduction::kSum, tenths, {0}));
    for (const float sum : sums.values<float>()) EXPECT_NEAR(sum, 100'000, 0.1);
  }
}

void expect_both_scans(DType dtype, const ir::Dims& dims) {
  ir::Builder b;
  const ir::Value x = factors(b, dtype, dims);
  for (const Reduction reduction : {Reduction::kSum, Reduction::kProd}) {
    EXPECT_TRUE(matches_reference(cpu::make_scan, scan(reduction, x, 1), tolerance_of(dtype)))
        << dtype << Shape(dims);
  }
}

TEST(ScanKernel, RunsAlongRowsAndColumns) {
  for (const ir::Dims& dims : {ir::Dims{3, 1, 2}, {4, 9, 1}, {2, 5, 7}, {2, 3, 513}}) {
    for (const DType dtype : kNumbers) expect_both_scans(dtype, dims);
  }
  for (const ir::Dims& dims : {ir::Dims{3, 20'000, 1}, {3, 20, 1100}}) {
    expect_both_scans(DType::kFloat32, dims);
  }
}

TEST(SortKernel, FindsTheTopOfEachRow) {
  struct Case {
    int64_t rows, n, k;
  };
  const Case cases[] = {{2, 1, 1}, {3, 10, 1}, {3, 11, 1}, {2, 50, 50}, {2, 50, 49}, {40, 500, 7}};
  for (const DType dtype : kNumbers) {
    for (const Case& c : cases) {
      ir::Builder b;
      const ir::Value top = top_indices(b.constant(noise(dtype, {c.rows, c.n})), c.k);
      EXPECT_TRUE(matches_reference(cpu::make_sort, top)) << dtype << ' ' << c.k << " of " << c.n;
    }
  }
}

TEST(SortKernel, OrdersTheEdgesOfEachKind) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();
  ir::Builder b;
  const Tensor floats({7}, {-0.0F, -kInfinity, NAN, 0.0F, kInfinity, -NAN, -1.0F});
  EXPECT_TRUE(close_to(run_kernel(cpu::make_sort, top_indices(b.constant(floats), 7)),
                       Tensor({7}, std::vector<int64_t>{2, 5, 4, 0, 3, 6, 1})));
  const Tensor integers({3}, {-kHighest - 1, kHighest - 1, kHighest});
  EXPECT_TRUE(close_to(run_kernel(cpu::make_sort, top_indices(b.constant(integers), 3)),
                       Tensor({3}, std::vector<int64_t>{2, 1, 0})));
  EXPECT_TRUE(matches_reference(cpu::make_sort, top_indices(b.iota(300), 5))) << "ever rising";
}

}  // namespace
}  // namespace ebb::test
