#include "ebb/ops/random.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/ops/nn.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

using RandomFunction = Output (*)(const Graph&, const Input&, DType);

Rows random_rows() {
  Rows rows = {
      {"RandomUniform",
       "a seed of its own",
       {indices({2})},
       {},
       {.attrs = {{"dtype", DType::kFloat64}, {"seed", int64_t{7}}},
        .error = "SessionOptions::seed"}},
      {"Assert", "holds", {bools(true), floats(1)}, {}},
      {"Assert", "fails", {bools(false), floats(1.5)}, {}, {.error = "1.5"}},
      {"dropout",
       "at rate 0",
       {ramp({2, 2}), fixed(floats(0))},
       {ramp({2, 2})},
       {.build = [](const Outputs& in) { return dropout(in[0], in[1]); }}},
      {"dropout",
       "with its draw held fixed",
       {ramp({6}), floats(0.4)},
       {},
       {.build = [](const Outputs& in) { return dropout(in[0], in[1]); }}},
  };
  const std::pair<const char*, RandomFunction> ops[] = {{"RandomUniform", random_uniform},
                                                        {"RandomStandardNormal", random_normal},
                                                        {"TruncatedNormal", truncated_normal}};
  for (const auto& [op, function] : ops) {
    const RowBuilder is_modest = [draw = function](const Outputs& in) {
      return abs(draw(in[0].graph(), in[0], in[1].dtype())) < in[1];
    };
    const RowOptions modest{.build = is_modest, .values_only = true};
    rows.push_back(
        {op, "a matrix", {indices({1, 2}), floats(9)}, {bools({1, 2}, {true, true})}, modest});
    rows.push_back({op, "a scalar", {indices({}), floats(9)}, {bools(true)}, modest});
    rows.push_back({op, "empty", {indices({2, 0}), floats(9)}, {bools({2, 0}, {})}, modest});
    rows.push_back({op,
                    "a negative size",
                    {indices({-2})},
                    {},
                    {.attrs = {{"dtype", DType::kFloat64}}, .error = "-2"}});
    rows.push_back({op,
                    "of integers",
                    {indices({2})},
                    {},
                    {.attrs = {{"dtype", DType::kInt32}}, .error = "not int32"}});
  }
  return rows;
}
const RowTable kRandomTable(random_rows);

std::vector<double> drawn(const Output& x, Backend backend) {
  return Session(x.graph(), {.backend = backend}).run(x).cast(DType::kFloat64).to_vector<double>();
}

double normal_cdf(double x) { return std::erfc(-x / std::sqrt(2)) / 2; }
double truncated_cdf(double x) {
  return (normal_cdf(x) - normal_cdf(-2)) / (1 - 2 * normal_cdf(-2));
}

TEST(RandomOps, FollowTheirDistributions) {
  struct Law {
    RandomFunction draw;
    double (*cdf)(double);
    double least, most;
  };
  const Law laws[] = {{random_uniform, [](double x) { return x; }, 0, std::nextafter(1.0, 0)},
                      {random_normal, normal_cdf, -9, 9},
                      {truncated_normal, truncated_cdf, -2, 2}};
  constexpr int kCount = 20000;
  for (const Backend backend : backends()) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      for (const Law& law : laws) {
        const Output x = law.draw(Graph(), {kCount}, dtype);
        std::vector<double> xs = drawn(x, backend);
        std::ranges::sort(xs);
        EXPECT_TRUE(xs.front() >= law.least && xs.back() <= law.most) << x;
        double gap = 0;
        for (int i = 0; i < kCount; ++i)
          gap = std::max(gap, std::abs(law.cdf(xs[i]) - (i + 0.5) / kCount));
        EXPECT_LT(gap, 1.95 / std::sqrt(kCount)) << x;  // Kolmogorov's bound, at 99.9%.
      }
    }
  }
}

// Operations of one name draw the same uniform numbers, whatever they make of them.
TEST(RandomOps, InvertTheTruncatedDistributionToRounding) {
  for (const Backend backend : backends()) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      const auto us = drawn(random_uniform(Graph(), {2000}, dtype).named("r"), backend);
      const auto xs = drawn(truncated_normal(Graph(), {2000}, dtype).named("r"), backend);
      for (size_t i = 0; i < us.size(); ++i) {
        ASSERT_NEAR(truncated_cdf(xs[i]), us[i], dtype == DType::kFloat32 ? 5e-7 : 2e-15);
      }
    }
  }
}

TEST(RandomOps, DrawOncePerOpAndRun) {
  const Graph graph;
  const Output r = random_uniform(graph, {8}), q = random_uniform(graph, {8});
  for (const Backend backend : backends()) {
    Session session(graph, {.backend = backend});
    const std::vector<Tensor> got = session.run({r, q, r - identity(r)});
    EXPECT_NE(got[0].to_vector<float>(), got[1].to_vector<float>());
    EXPECT_NE(got[0].to_vector<float>(), session.run(r).to_vector<float>());
    EXPECT_EQ(got[2].to_vector<float>(), std::vector<float>(8));
  }
}

TEST(InitialWeights, HaveTheirVariances) {
  const Graph graph;
  const Shape filter{3, 3, 40, 80};  // Its fans are 360 and 720.
  const auto expect_variance = [](const Output& w, double variance) {
    const Output unit = w / std::sqrt(variance);
    expect_value(stack({reduce_mean(unit), reduce_mean(square(unit))}), floats({0, 1}), {},
                 0.03 / 1e-9);
  };
  expect_variance(glorot_uniform(graph, filter, DType::kFloat64), 2.0 / (360 + 720));
  expect_variance(he_normal(graph, filter, DType::kFloat64), 2.0 / 360);
  expect_value(he_normal(graph, {0, 3}), Tensor::zeros(DType::kFloat32, {0, 3}));
  expect_invalid([&] { glorot_uniform(graph, {-1, 3}); }, {"glorot_uniform", "[?,3]"});
}

TEST(Dropout, UsesOneMaskForwardAndBack) {
  const Graph graph;
  const Output x = ones(graph, {4000}), y = dropout(x, 0.75), dx = gradient(y, x);
  for (const Backend backend : backends()) {
    const std::vector<Tensor> got = Session(graph, {.backend = backend}).run({y, dx});
    const auto values = got[0].to_vector<float>();
    EXPECT_EQ(values, got[1].to_vector<float>());
    EXPECT_EQ(std::ranges::count(values, 0.0F) + std::ranges::count(values, 4.0F), 4000);
    EXPECT_NEAR(std::ranges::count(values, 4.0F), 1000, 100);
  }
}

TEST(Dropout, ChecksItsRate) {
  const Graph graph;
  const Output x = ones(graph, {4}), rate = placeholder(graph, DType::kFloat32);
  const Output y = dropout(x, rate);
  expect_invalid([&] { dropout(x, {0.5, 0.5}); }, {"dropout", "scalar"});
  for (const float wrong : {-0.5F, 1.0F, NAN}) {
    const std::string value = fmt::format("not {:g}", wrong);
    expect_invalid([&] { dropout(x, wrong); }, {"dropout", "[0, 1)", value});
    for (const Backend backend : backends()) {
      Session session(graph, {.backend = backend});
      expect_invalid([&] { session.run(y, {{rate, wrong}}); }, {"dropout", "[0, 1)", value});
    }
  }
}

}  // namespace
}  // namespace ebb::test
