// The primitives other than Map, on values small enough to work out on paper.
#include <cmath>
#include <initializer_list>
#include <string>

#include "backends/values.h"
#include "ir/random.h"

namespace ebb::test {
namespace {

using ir::Reduction;
using ir::Value;

class ReferencePrimitives : public testing::Test {
 protected:
  Value reals(const Shape& shape, const std::vector<float>& values) {
    return b_.constant(Tensor(shape, values));
  }
  Value integers(const Shape& shape, const std::vector<int32_t>& values) {
    return b_.constant(Tensor(shape, values));
  }

  // The value as text, or the message of its failure.
  static std::string outcome(Value value) {
    try {
      return to_string(reference_value(value));
    } catch (const ir::Failure& failure) {
      return failure.message;
    }
  }
  static void expect_all(std::initializer_list<std::pair<Value, const char*>> cases) {
    for (const auto& [value, text] : cases) EXPECT_EQ(outcome(value), text);
  }

  ir::Builder b_;
  const Value x_ = reals({2, 3}, {1, 2, 3, 4, 5, 6});
};

TEST_F(ReferencePrimitives, ViewsAndCopies) {
  expect_all({
      {transpose_matrices(x_), "float32[3,2] [[1, 4], [2, 5], [3, 6]]"},
      {reshape(transpose_matrices(x_), {6}), "float32[6] [1, 4, 2, 5, 3, 6]"},
      {slice(x_, {{1, 2}, {2, 2}, {-1, -2}}), "float32[2,2] [[6, 4], [3, 1]]"},
      {view(x_, {{}, {}, 4}), "float32[] 5"},
      {broadcast(b_.iota(2), {2, 1, 2}), "int64[2,1,2] [[[0, 1]], [[0, 1]]]"},
      {ir::concat({x_, slice(x_, 1, 0, 1)}, 1), "float32[2,4] [[1, 2, 3, 1], [4, 5, 6, 4]]"},
      {embed(b_.iota(2), {5}, {{3}, {2}, {-2}}, 9), "int64[5] [9, 1, 9, 0, 9]"},
  });
}

TEST_F(ReferencePrimitives, GatherAndScatterPassOverBadIndices) {
  const Value indices = integers({4}, {2, -1, 2, 3});
  expect_all({
      {gather(x_, indices, 1), "float32[2,4] [[3, 0, 3, 0], [6, 0, 6, 0]]"},
      {gather(x_, integers({}, {1})), "float32[3] [4, 5, 6]"},
      {scatter_add(x_, indices, reals({2, 4}, {10, 20, 30, 40, 50, 60, 70, 80}), 1),
       "float32[2,3] [[1, 2, 43], [4, 5, 126]]"},
      {x_, "float32[2,3] [[1, 2, 3], [4, 5, 6]]"},
  });
}

TEST_F(ReferencePrimitives, ReduceScanAndSort) {
  const Value ties = integers({4}, {1, 4, 4, 1}), nans = reals({4}, {1, NAN, 7, NAN});
  expect_all({
      {reduce(Reduction::kSum, x_, {0}), "float32[3] [5, 7, 9]"},
      {reduce(Reduction::kProd, x_, {1}), "float32[2] [6, 120]"},
      {reduce(Reduction::kSum, integers({2}, {2147483647, 1}), {0}), "int32[] -2147483648"},
      {reduce(Reduction::kMax, x_, {1}), "float32[2] [3, 6]"},
      {reduce(Reduction::kMin, x_ < 5, {1}), "bool[2] [true, false]"},
      {reduce(Reduction::kMin, nans, {0}), "float32[] nan"},
      {reduce(Reduction::kArgMax, ties, {0}), "int64[] 1"},
      {reduce(Reduction::kArgMin, ties, {0}), "int64[] 0"},
      {reduce(Reduction::kArgMin, nans, {0}), "int64[] 1"},
      {scan(Reduction::kSum, x_, 1), "float32[2,3] [[1, 3, 6], [4, 9, 15]]"},
      {scan(Reduction::kProd, x_, 0), "float32[2,3] [[1, 2, 3], [4, 10, 18]]"},
      {top_indices(ties, 3), "int64[3] [1, 2, 0]"},
      {top_indices(nans, 4), "int64[4] [1, 3, 2, 0]"},
  });
}

TEST_F(ReferencePrimitives, SumsAreRoundedOnce) {
  const Value x = reals({3}, {1e8, 1, -1e8}), ones = reals({3, 1}, {1, 1, 1});
  expect_all({
      {reduce(Reduction::kSum, x, {0}), "float32[] 1"},
      {slice(scan(Reduction::kSum, x, 0), 0, 2, 1), "float32[1] [1]"},
      {scatter_add(reals({1}, {0}), integers({3}, {0, 0, 0}), x), "float32[1] [1]"},
      {matmul(reshape(x, {1, 3}), ones), "float32[1,1] [[1]]"},
  });
}

TEST_F(ReferencePrimitives, MatMul) {
  expect_all({
      {matmul(x_, transpose_matrices(x_)), "float32[2,2] [[14, 32], [32, 77]]"},
      {matmul(reshape(x_, {2, 1, 3}), reshape(x_, {2, 3, 1})), "float32[2,1,1] [[[14]], [[77]]]"},
  });
}

TEST_F(ReferencePrimitives, ConvSlidesItsFilter) {
  using Mode = ir::Conv::Mode;
  const ir::Window padded{{1, 2}, {1, 1}, {1, 1}, {0, 1}}, point{{1, 1}, {1, 1}, {1, 1}, {0, 0}};
  const ir::Window dilated{{2, 2}, {1, 1}, {1, 2}, {0, 0}};
  const auto convolved = [&](const ir::Conv& how, const ir::Dims& x, Value filter,
                             const ir::Dims& y) {
    return reshape(conv(how, reshape(x_, x), filter, y), {ir::product(y)});
  };
  expect_all({
      {convolved({Mode::kForward, padded}, {1, 2, 3, 1}, reals({1, 2, 1, 1}, {10, 1}),
                 {1, 2, 3, 1}),
       "float32[6] [1, 12, 23, 4, 45, 56]"},
      {convolved({Mode::kForward, dilated}, {1, 2, 3, 1}, reals({2, 2, 1, 1}, {1000, 100, 10, 1}),
                 {1, 1, 1, 1}),
       "float32[1] [1346]"},
      {convolved({Mode::kForward, point, 2}, {1, 1, 1, 6},
                 reals({1, 1, 3, 2}, {100, 1, 10, 10, 1, 100}), {1, 1, 1, 2}),
       "float32[2] [123, 654]"},
  });
}

TEST_F(ReferencePrimitives, ConvGradientsAreItsAdjoints) {
  using Mode = ir::Conv::Mode;
  const ir::Window window{{3, 2}, {2, 1}, {1, 2}, {1, 2}};
  const Value x = b_.constant(noise(DType::kFloat64, {2, 5, 4, 4}, 1));
  const Value filter = b_.constant(noise(DType::kFloat64, {3, 2, 2, 6}, 2));
  const Value dy = b_.constant(noise(DType::kFloat64, {2, 3, 5, 6}, 3));
  const auto dot = [](Value a, Value b) {
    return reference_value(reduce(Reduction::kSum, a * b, {0, 1, 2, 3})).item<double>();
  };
  const double expected = dot(conv({Mode::kForward, window, 2}, x, filter, dy.dims()), dy);
  EXPECT_NEAR(dot(conv({Mode::kInput, window, 2}, dy, filter, x.dims()), x), expected, 1e-13);
  EXPECT_NEAR(dot(conv({Mode::kFilter, window, 2}, x, dy, filter.dims()), filter), expected, 1e-13);
}

TEST_F(ReferencePrimitives, PoolFollowsTheFirstWinner) {
  using Mode = ir::Pool::Mode;
  // The windows are [1], [1, 4], [4, 4], [4, nan] and [nan, 9].
  const ir::Window window{{1, 2}, {1, 1}, {1, 1}, {0, 1}};
  const ir::Dims dims{1, 1, 5, 1};
  const Value x = reals(dims, {1, 4, 4, NAN, 9}), v = reals(dims, {10, 20, 30, 40, 50});
  const auto pooled = [&](Mode mode, const std::vector<Value>& operands) {
    return reshape(pool({mode, window}, operands, dims), {5});
  };
  expect_all({
      {pooled(Mode::kMaxPick, {x, v}), "float32[5] [10, 20, 20, 40, 40]"},
      {pooled(Mode::kMaxSpread, {x, v}), "float32[5] [10, 50, 0, 90, 0]"},
      {pooled(Mode::kSum, {v}), "float32[5] [10, 30, 50, 70, 90]"},
      {pooled(Mode::kSumSpread, {v}), "float32[5] [30, 50, 70, 90, 50]"},
  });
}

TEST_F(ReferencePrimitives, Factorize) {
  using Mode = ir::Factorize::Mode;
  const Value lower = reals({2, 2}, {4, NAN, 2, 10}), swapped = reals({2, 2}, {0, 2, 4, 1});
  const Value rhs = reals({2, 1}, {4, 22}), second_bad = reals({2, 2, 2}, {1, 0, 0, 1, 1, 2, 2, 4});
  expect_all({
      {factorize(Mode::kCholesky, lower), "float32[2,2] [[2, 0], [1, 3]]"},
      {factorize(Mode::kSolveLower, lower, rhs), "float32[2,1] [[1], [2]]"},
      {factorize(Mode::kSolve, swapped, rhs), "float32[2,1] [[5], [2]]"},
      {factorize(Mode::kDeterminant, swapped), "float32[] -8"},
      {abs(factorize(Mode::kDeterminant, second_bad)), "float32[2] [1, 0]"},
      {factorize(Mode::kSolve, second_bad, rhs),
       "matrix [1] of the batch is singular: pivot 1 is 0."},
      {factorize(Mode::kSolveLower, swapped, rhs), "the matrix is singular: pivot 0 is 0."},
      {factorize(Mode::kCholesky, reals({2, 2}, {1, 2, 2, 1})),
       "the matrix is not positive definite: pivot 1 is -3."},
  });
}

TEST_F(ReferencePrimitives, RandomFollowsItsKeyAndDraw) {
  const Tensor draw = reference_value(random(5, b_.constant(int64_t{2}), DType::kFloat32, {2, 2}));
  EXPECT_EQ(draw.values<float>()[3], ir::uniform<float>(ir::draw_key(5, 2), 3));
}

TEST_F(ReferencePrimitives, CheckNamesTheFirstBadElement) {
  const auto checked = [&](int limit) {
    check(x_ < limit, x_, "{value} at {index} is too large.");
    return Value{&b_, b_.program.size() - 1};
  };
  expect_all({{checked(7), "(no tensor)"}, {checked(5), "5 at [1,1] is too large."}});
}

}  // namespace
}  // namespace ebb::test
