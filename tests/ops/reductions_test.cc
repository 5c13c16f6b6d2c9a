#include <gtest/gtest.h>

#include <cmath>

#include "ebb/ebb.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Rows total_rows() {
  const RowOptions keep{.attrs = {{"keep_dims", true}}};
  const Tensor none = ramp({0, 3});
  return {
      {"Sum", "one axis", {ramp({2, 3}), indices(-1)}, {floats({6, 15})}},
      {"Sum", "axes apart and unsorted", {ramp({2, 2, 2}), indices({-1, 0})}, {floats({14, 22})}},
      {"Sum", "leading axes", {ramp({2, 1, 2}), indices({1, 0})}, {floats({4, 6})}},
      {"Sum", "keeps the axis", {ramp({2, 2}), indices({0})}, {floats({1, 2}, {4, 6})}, keep},
      {"Sum", "no axes", {ramp({2}), indices({0}, {})}, {ramp({2})}},
      {"Sum", "a scalar", {floats(3), indices({0}, {})}, {floats(3)}},
      {"Sum", "of nothing", {none, indices(0)}, {filled({3}, 0)}},
      {"Sum", "wraps", {ints({INT32_MAX, 1}), indices(0)}, {ints(INT32_MIN)}},
      {"Sum", "no such axis", {ramp({2}), indices(1)}, {}, {.error = "out of range"}},
      {"Sum", "an axis twice", {ramp({2, 2}), indices({1, -1})}, {}, {.error = "twice"}},
      {"Sum", "a matrix of axes", {ramp({2}), indices({1, 1}, {0})}, {}, {.error = "rank"}},
      {"Sum", "of bools", {bools({true}), indices(0)}, {}, {.error = "must be float32"}},

      {"Mean", "one axis", {ramp({2, 3}), indices(1)}, {floats({2, 5})}},
      {"Mean", "all axes", {ramp({2, 2}), indices({0, 1})}, {floats({1, 1}, {2.5})}, keep},
      {"Mean", "of nothing", {none, indices(0)}, {filled({3}, kNan)}, {.gradient = {none}}},
      {"Mean", "of no groups", {none, indices(1)}, {ramp({0})}},
      {"Mean", "rounds toward zero", {ints({2, 2}, {1, 2, -1, -2}), indices(1)}, {ints({1, -1})}},
      {"Mean", "outgrows int32", {ints({INT32_MAX, INT32_MAX}), indices(0)}, {ints(INT32_MAX)}},

      {"Prod", "one axis", {ramp({2, 3}), indices({0})}, {floats({4, 10, 18})}},
      {"Prod", "a zero", {floats({3, 0, 5}), indices(0)}, {floats(0)}},
      {"Prod", "three zeros", {floats({0, 2, 0, 0}), indices(-1)}, {floats(0)}},
      {"Prod",
       "zeros across axes",
       {floats({2, 2, 2}, {1, 0, 3, 2, 0, 2, 1, -1}), indices({2, 0})},
       {floats({0, -6})}},
      {"Prod", "a scalar", {floats(3), indices({0}, {})}, {floats(3)}},
      {"Prod", "of nothing", {none, indices({0, 1})}, {floats(1)}},
      {"Prod", "integers", {longs({2, -3}), indices(0)}, {longs({1}, {-6})}, keep},
  };
}
const RowTable kTotalTable(total_rows);

Rows extreme_rows() {
  const Tensor mixed = floats({2, 3}, {1, 5, -2, 4, 0, 3});
  const Tensor nans = floats({3, 3}, {kNan, 1, 2, 1, kNan, 2, 1, 2, kNan});
  const Tensor flags = bools({3, 2}, {true, true, true, false, false, false});
  return {
      {"Max", "one axis", {mixed, indices(1)}, {floats({5, 4})}},
      {"Max", "all axes", {mixed, indices({1, 0})}, {floats(5)}},
      {"Max",
       "ties share",
       {floats({4, 1, 4}), indices(0)},
       {floats(4)},
       {.gradient = {floats({0.5, 0, 0.5})}}},
      {"Max", "passes NaN on", {nans, indices(1)}, {filled({3}, kNan)}},
      {"Max", "of nothing", {ramp({0, 2}), indices(0)}, {filled({2}, -kInf)}},
      {"Max", "of no integers", {ints({0}, {}), indices(0)}, {ints(INT32_MIN)}},
      {"Min",
       "one axis",
       {mixed, indices(0)},
       {floats({1, 3}, {1, 0, -2})},
       {.attrs = {{"keep_dims", true}}}},
      {"Min",
       "ties share",
       {floats({1, 1, 4}), indices(0)},
       {floats(1)},
       {.gradient = {floats({0.5, 0.5, 0})}}},
      {"Min", "passes NaN on", {nans, indices(0)}, {filled({3}, kNan)}},
      {"Min", "of nothing", {ramp({0}), indices(0)}, {floats(kInf)}},
      {"All", "rows", {flags, indices(1)}, {bools({true, false, false})}},
      {"All", "of nothing", {bools({0}, {}), indices(0)}, {bools(true)}},
      {"All", "of floats", {mixed, indices(0)}, {}, {.error = "must be bool"}},
      {"Any", "rows", {flags, indices(-1)}, {bools({true, true, false})}},
      {"Any", "of nothing", {bools({0}, {}), indices(0)}, {bools(false)}},
  };
}
const RowTable kExtremeTable(extreme_rows);

Rows statistic_rows() {
  const RowBuilder variance = [](const Outputs& in) { return reduce_variance(in[0], in[1]); };
  const RowBuilder logsumexp = [](const Outputs& in) { return reduce_logsumexp(in[0], in[1]); };
  const RowBuilder twice = [](const Outputs& in) {
    return reduce_logsumexp(reduce_logsumexp(in[0], 1, {.keep_dims = true}));
  };
  const double ln3 = std::log(3), ln4 = std::log(4);
  return {
      {"reduce_variance",
       "divides by n",
       {floats({2, 2}, {1, 3, 0, 6}), indices(1)},
       {floats({1, 9})},
       {.build = variance}},
      {"reduce_variance",
       "far from zero",
       {floats({30000, 30001, 30002}), indices(0)},
       {floats(2.0 / 3)},
       {.build = variance, .values_only = true}},
      {"reduce_variance",
       "of integers",
       {ints({1}), indices(0)},
       {},
       {.build = variance, .error = "reduce_variance"}},
      {"reduce_logsumexp",
       "columns",
       {floats({2, 2}, {0, 1, ln3, 1}), indices(0)},
       {floats({ln4, 1 + std::log(2)})},
       {.build = logsumexp}},
      {"reduce_logsumexp",
       "extremes",
       {floats({3, 2}, {1000, 0, kInf, 0, -kInf, -kInf}), indices(1)},
       {floats({1000, kInf, -kInf})},
       {.build = logsumexp}},
      {"reduce_logsumexp",
       "of nothing",
       {ramp({0}), indices(0)},
       {floats(-kInf)},
       {.build = logsumexp}},
      {"reduce_logsumexp",
       "each row of logarithms",
       {floats({2, 2}, {-kInf, -kInf, 0, ln3}), indices(1)},
       {floats({-kInf, ln4})},
       {.build = logsumexp}},
      {"reduce_logsumexp",
       "an impossible row",
       {floats({2, 2}, {-kInf, -kInf, 0, ln3})},
       {floats(ln4)},
       {.gradient = {floats({2, 2}, {0, 0, 0.25, 0.75})}, .build = twice}},
  };
}
const RowTable kStatisticTable(statistic_rows);

TEST(Reductions, DifferentiateAProductTwiceAtAZero) {
  const Graph g;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Output x = placeholder(g, dtype, {3}), dx = gradient(reduce_prod(x), x);
    const Feeds feeds{{x, floats({3, 0, 5}).cast(dtype)}};
    expect_value(dx, floats({0, 15, 0}).cast(dtype), feeds);
    expect_value(gradient(dx * Input{1, 2, 4}, x), floats({10, 17, 6}).cast(dtype), feeds);
  }
}

TEST(Reductions, FindNanAtEveryPositionOfALongRow) {
  constexpr int64_t kLength = 83;  // Whole vectors and a tail, on every instruction set.
  Tensor square = Tensor::zeros(DType::kFloat32, {kLength, kLength});
  for (int64_t i = 0; i < kLength; ++i) square.mutable_values<float>()[i * (kLength + 1)] = NAN;
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, square.shape());
  for (const int axis : {0, 1}) {
    const Output found = logical_and(is_nan(reduce_max(x, axis)), is_nan(reduce_min(x, axis)));
    expect_value(reduce_all(found), bools(true), {{x, square}});
  }
}

TEST(Reductions, GiveZeroGradientsForAnEmptyBatch) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {-1, 3});
  const Output w = ones(g, {3, 2}), b = ones(g, {2}), y = matmul(x, w) + b;
  const Feeds empty{{x, Tensor::zeros(x.dtype(), {0, 3})}};
  const std::pair<Output, float> losses[] = {
      {reduce_sum(y), 0}, {reduce_mean(y), NAN}, {reduce_max(y), -INFINITY}};
  for (const auto& [loss, value] : losses) {
    expect_value(loss, value, empty);
    expect_value(gradient(loss, w), Tensor::zeros(x.dtype(), {3, 2}), empty);
    expect_value(gradient(loss, b), Tensor::zeros(x.dtype(), {2}), empty);
  }
}

TEST(Reductions, InferWhatCanBeKnown) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {-1, 1, 4}), any = placeholder(g, x.dtype());
  const Output two = placeholder(g, DType::kInt32, {2}), some = placeholder(g, DType::kInt32, {-1});
  const Output known = placeholder(g, x.dtype(), {2, 3});
  const std::pair<Output, Shape> cases[] = {
      {reduce_sum(x, -2), {-1, 4}},
      {reduce_sum(x, two), {-1}},
      {reduce_sum(x, some), Shape::unknown()},
      {reduce_sum(x, some, {.keep_dims = true}), {-1, 1, -1}},
      {reduce_sum(any), {}},
      {reduce_logsumexp(x, {0, 1}), {4}},
      {reshape(any, {-1, reduce_prod(shape(known))}), {-1, 6}},
      {gradient(reduce_prod(x, some), x), x.shape()},
      {gradient(reduce_max(x, some), x), x.shape()},
  };
  for (const auto& [y, shape] : cases) EXPECT_EQ(y.shape(), shape) << y.name();
}

}  // namespace
}  // namespace ebb::test
