#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "backends/cpu/simd/guarded.h"
#include "backends/cpu/simd/loops.h"

namespace ebb::cpu {
namespace {

using ir::Reduction;

template <class T>
class ReductionLoops : public testing::Test {
 protected:
  /// Small whole numbers of one sign: sums are exact in any order, and padding would show.
  std::span<T> matrix(size_t rows, size_t columns, T sign) {
    const std::span<T> x = in_.place<T>(rows * columns);
    for (size_t i = 0; i < x.size(); ++i) x[i] = sign * static_cast<T>(1 + i * 37 % 251);
    return x;
  }

  std::span<T> reduce(Isa isa, Reduction reduction, std::span<const T> x, size_t rows) {
    const std::span<T> y = out_.place<T>(rows);
    find_row_loop(isa, reduction, kDTypeOf<T>)(y.data(), x.data(), rows, x.size() / rows);
    EXPECT_TRUE(out_.intact());
    return y;
  }

  GuardedMemory in_{1 << 18};
  GuardedMemory out_{1 << 12};
};

using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(ReductionLoops, FloatTypes, );

TYPED_TEST(ReductionLoops, ReduceRowsOfEveryLength) {
  constexpr size_t kRows = 3;
  std::vector<size_t> lengths(std::begin(kLoopLengths), std::end(kLoopLengths));
  lengths.insert(lengths.end(), {1029, kLongestRow});
  for (const Isa isa : supported_isas()) {
    for (const size_t columns : lengths) {
      SCOPED_TRACE(fmt::format("{} columns on {}", columns, name(isa)));
      const auto x = this->matrix(kRows, columns, columns % 2 == 0 ? 1 : -1);
      for (size_t i = 0; i < kRows; ++i) {
        const auto row = x.subspan(i * columns, columns);
        EXPECT_EQ(this->reduce(isa, Reduction::kSum, x, kRows)[i],
                  std::accumulate(row.begin(), row.end(), 0.0));
        EXPECT_EQ(this->reduce(isa, Reduction::kMax, x, kRows)[i],
                  *std::max_element(row.begin(), row.end()));
        EXPECT_EQ(this->reduce(isa, Reduction::kMin, x, kRows)[i],
                  *std::min_element(row.begin(), row.end()));
      }
    }
  }
}

TYPED_TEST(ReductionLoops, PassOnNaNFromAnyPositionToItsRowAlone) {
  for (const Isa isa : supported_isas()) {
    for (const size_t columns : {1, 3, 6, 10, 21, 87}) {
      for (size_t i = 0; i < columns; ++i) {
        const auto x = this->matrix(3, columns, 1);
        x[columns + i] = std::numeric_limits<TypeParam>::quiet_NaN();
        for (const Reduction reduction : {Reduction::kSum, Reduction::kMax, Reduction::kMin}) {
          const auto y = this->reduce(isa, reduction, x, 3);
          ASSERT_TRUE(std::isnan(y[1]) && !std::isnan(y[0] + y[2]))
              << i << " of " << columns << " on " << name(isa);
        }
      }
    }
  }
}

TYPED_TEST(ReductionLoops, KeepInfiniteExtremes) {
  constexpr TypeParam kInf = std::numeric_limits<TypeParam>::infinity();
  const TypeParam x[] = {-kInf, -kInf, -kInf, kInf, kInf, kInf};
  for (const Isa isa : supported_isas()) {
    EXPECT_EQ(this->reduce(isa, Reduction::kMax, x, 2)[0], -kInf);
    EXPECT_EQ(this->reduce(isa, Reduction::kMin, x, 2)[1], kInf);
  }
}

TYPED_TEST(ReductionLoops, AddColumnsToTheirTotals) {
  for (const size_t rows : {1, 4, 7, 130}) {
    for (const size_t columns : kLoopLengths) {
      const auto x = this->matrix(rows, columns, 1);
      std::vector<double> expected(columns, 0.5);
      for (size_t i = 0; i < x.size(); ++i) expected[i % columns] += x[i];
      for (const Isa isa : supported_isas()) {
        const std::span<double> totals = this->out_.template place<double>(columns);
        std::fill(totals.begin(), totals.end(), 0.5);
        find_column_sum_loop(isa, kDTypeOf<TypeParam>)(totals.data(), x.data(), rows, columns);
        ASSERT_TRUE(this->out_.intact() &&
                    std::equal(totals.begin(), totals.end(), expected.begin()))
            << rows << " by " << columns << " on " << name(isa);
      }
    }
  }
}

TEST(LongSums, DoNotDrift) {
  const std::vector<float> x(600000, 0.1F);
  for (const Isa isa : supported_isas()) {
    float sum = 0;
    find_row_loop(isa, Reduction::kSum, DType::kFloat32)(&sum, x.data(), 1, kLongestRow);
    EXPECT_NEAR(sum / kLongestRow, 0.1, 1e-7) << name(isa);
    for (const size_t columns : {1, 2, 20}) {
      std::vector<double> totals(columns);
      const size_t rows = x.size() / columns;
      find_column_sum_loop(isa, DType::kFloat32)(totals.data(), x.data(), rows, columns);
      EXPECT_NEAR(totals.back() / static_cast<double>(rows), 0.1, 1e-7) << name(isa);
    }
  }
}

}  // namespace
}  // namespace ebb::cpu
