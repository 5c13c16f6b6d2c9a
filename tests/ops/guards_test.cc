// Derivatives at zeros, infinities and NaN, where a careless rule gives NaN or loses a term.
#include <gtest/gtest.h>

#include <cmath>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/ops/nn.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

using OfOneOutput = Output (*)(const Output&);

// Of sum(y), and zeros if there is none.
Output slope_of(const Output& y, const Output& x) {
  return *gradients(y, {x}, {.unconnected = Unconnected::kZero})[0];
}

TEST(Guards, KeepTheUntakenBranchOutOfTheGradient) {
  for (const OfOneOutput f : {OfOneOutput{sqrt}, OfOneOutput{log}}) {
    const Graph graph;
    const Output x = placeholder(graph, DType::kFloat32);
    expect_value(gradient(where(x > 1, f(x), x), x), Tensor({3}, {1.0F, 1.0F, 0.25F}),
                 {{x, Tensor({3}, {-4.0F, 0.0F, 4.0F})}});
  }
}

TEST(Guards, HoldToThirdOrder) {
  const OfOneOutput functions[] = {
      abs,
      square,
      sqrt,
      rsqrt,
      reciprocal,
      exp,
      expm1,
      log,
      log1p,
      sin,
      cos,
      tan,
      asin,
      acos,
      atan,
      sinh,
      cosh,
      asinh,
      acosh,
      atanh,
      erf,
      erfc,
      lgamma,
      digamma,
      softsign,
      [](const Output& x) { return exp(exp(x)); },
      [](const Output& x) { return log(sqrt(x)); },
      [](const Output& x) { return sin(x) / x; },
      [](const Output& x) { return pow(x, x); },
      [](const Output& x) { return pow(x, -0.5); },
      [](const Output& x) { return xlogy(x, x); },
      [](const Output& x) { return atan2(x, x); },
  };
  const Tensor hazards = floats({-4, -1, 0, 1, 1000, kInf, -kInf, kNan});
  for (const OfOneOutput f : functions) {
    const Graph graph;
    const Output x = placeholder(graph, DType::kFloat64, {8});
    const Output taken = placeholder(graph, DType::kBool, {}), branch = f(x);
    SCOPED_TRACE(branch.name());
    // Squaring makes the incoming gradient depend on x too.
    const Output first = gradient(square(where(taken, branch, 1)), x);
    const Output second = slope_of(square(first + 1), x), third = slope_of(square(second + 1), x);
    expect_value(stack({first, second, third}), filled({3, 8}, 0), {{x, hazards}, {taken, false}});
  }
}

TEST(Guards, HoldThroughSaturatingActivations) {
  for (const OfOneOutput f : {OfOneOutput{tanh}, OfOneOutput{sigmoid}, OfOneOutput{softplus},
                              OfOneOutput{relu}, OfOneOutput{selu}, OfOneOutput{silu}}) {
    const Graph graph;
    const Output x = placeholder(graph, DType::kFloat64);
    expect_value(gradient(where(x > 0, f(sqrt(x)), x), x), floats({1, 1}), {{x, floats({-4, 0})}});
  }
}

TEST(Guards, HoldThroughAnExtremeOfNan) {
  const Graph graph;
  const Output x = placeholder(graph, DType::kFloat64);
  const Output y = where(reduce_min(x) > 0, reduce_max(sqrt(x)), reduce_sum(x));
  expect_value(gradient(y, x), floats({1, 1}), {{x, floats({-4, 4})}});
}

TEST(Guards, StayLinearInTheIncomingGradient) {
  const Graph graph;
  const Output x = placeholder(graph, DType::kFloat32);
  expect_value(gradient(gradient(square(sqrt(x) - 2), x), x), 0.125F, {{x, 4.0F}});
}

TEST(Guards, GiveASquaredNormItsGradientAtZero) {
  const Graph graph;
  const Output x = placeholder(graph, DType::kFloat32);
  const Tensor origin({2}, {0.0F, 0.0F});
  const Output norm = sqrt(reduce_sum(square(x)));
  expect_value(gradient(square(norm), x), origin, {{x, origin}});
  expect_value(gradient(norm, x), Tensor({2}, {NAN, NAN}), {{x, origin}});
}

TEST(Guards, LetAPowerOfZeroBeDifferentiatedToNothing) {
  const Graph graph;
  const Output x = placeholder(graph, DType::kFloat32);
  Output y = pow(x, 3);
  for (const float expected : {0.0F, 0.0F, 6.0F, 0.0F, 0.0F}) {
    y = gradient(y, x);
    expect_value(y, expected, {{x, 0.0F}});
  }
}

TEST(Guards, ReflectLgammaInFloat32) {
  const Graph graph;
  const Output x = placeholder(graph, DType::kFloat32), first = gradient(lgamma(x), x);
  expect_value(stack({lgamma(x), first, gradient(first, x)}),
               Tensor({3, 2}, {1.575705F, -19.12989F, -2.894120F, 5.687380F, 18.97511F, 19.66082F}),
               {{x, Tensor({2}, {-0.75F, -12.25F})}});
}

}  // namespace
}  // namespace ebb::test
