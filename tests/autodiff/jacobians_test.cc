// jvp(), jacobian() and hessian().
#include "autodiff/expect.h"

namespace ebb::test {
namespace {

TEST(Jvp, EqualsTheJacobianTimesTheTangent) {
  struct Case {
    const char* why;
    Output (*f)(const Output& x);
  };
  const Case cases[] = {
      {"guarded rules", [](const Output& x) { return sqrt(x) + log(x) * exp(x) + pow(x, x) / x; }},
      {"guards that meet zeros", [](const Output& x) { return rsqrt(x) * relu(x - 1); }},
      {"a zero factor", [](const Output& x) { return xlogy(x - 2, x) + xdivy(x - 2, x); }},
      {"products", [](const Output& x) { return cumprod(x - 2, 0) + reduce_prod(x - 2); }},
      {"sparse",
       [](const Output& x) {
         return square(gather(x, {2, 2, 0}));
       }},
      {"several outputs", [](const Output& x) { return top_k(softmax(x), 3).values; }},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.why);
    const Graph g;
    const Output x = constant(g, {0.5, 2.0, 3.0}), t = constant(g, {1.0, -2.0, 0.0}), y = c.f(x);
    const Tensor expected = evaluate(reduce_sum(jacobian(y, x) * t, 1));
    expect_result(jvp({y}, {x}, {t})[0], expected.to_vector<double>());
  }
}

TEST(Jvp, IgnoresAnUntakenBranchAndNeedsOnlyTheRealFeeds) {
  const Graph g;
  const Output x = placeholder(g, kF64), y = where(x > 1, sqrt(x), x);
  expect_result(jvp({y}, {x}, {ones_like(x)})[0], {1, 1, 0.25}, {{x, vector_of({-4, 0, 4})}});
}

TEST(Jvp, HandlesSeveralYsAndXs) {
  const Graph g;
  const Output a = constant(g, 2.0), b = constant(g, 3.0), idle = constant(g, 4.0);
  const Output one = constant(g, 1.0), ten = constant(g, 10.0);
  const Outputs changes = jvp({a * b, a, one, a > b}, {a, b, idle}, {one, ten, ten});
  expect_result(stack({changes[0], changes[1], changes[2]}), {23, 1, 0});
  expect_result(changes[3], {0});
  expect_result(jvp({a}, {}, {})[0], {0});
}

TEST(Jvp, NestsAndDifferentiates) {
  const Graph g;
  const Output x = constant(g, 4.0), t = constant(g, 3.0);
  const Output first = jvp({square(sqrt(x) - 2)}, {x}, {t})[0];
  expect_result(jvp({first}, {x}, {t})[0], {0.125 * 9});
  expect_result(gradient(first, x), {0.125 * 3});
}

TEST(Jacobian, HasTheShapeOfYThenX) {
  const Graph g;
  const Output x = placeholder(g, kF64, {-1}), sum = reduce_sum(square(x));
  const Feeds feeds{{x, vector_of({1, 2, 3})}};
  const Output two_rows = jacobian(reshape(stack({sum, x[1]}), {2, 1}), x);
  EXPECT_EQ(two_rows.shape(), (Shape{2, 1, -1}));
  expect_result(two_rows, {2, 4, 6, 0, 1, 0}, feeds);
  expect_result(jacobian(sum, x), {2, 4, 6}, feeds);
  expect_result(jacobian(constant(g, 1.0), x), {0, 0, 0}, feeds);
  EXPECT_EQ(evaluate(jacobian(zeros(g, {0}, kF64), x), feeds).shape(), (Shape{0, 3}));
}

TEST(Hessian, IsZeroForALinearFunction) {
  const Graph g;
  const Output x = constant(g, {{1.0}, {2.0}});
  EXPECT_EQ(hessian(x * 3, x).shape(), (Shape{2, 1, 2, 1}));
  expect_result(hessian(x * 3, x), {0, 0, 0, 0});
  expect_result(hessian(x * x * x, x), {6, 0, 0, 12});
}

TEST(Jacobians, RefuseBadArguments) {
  const Graph g;
  const Output open = placeholder(g, kF64, {-1}), huge = placeholder(g, kF64, {1 << 30});
  const Output x = constant(g, 1.0), foreign = constant(Graph(), 1.0);
  expect_refused(
      g, {
             {"jacobian: the shape of", [&] { jacobian(open, x); }},
             {"hessian: the shape of", [&] { hessian(x, open); }},
             {"1073741824 elements", [&] { jacobian(huge, x); }, Error::Code::kResourceExhausted},
             {"another graph", [&] { jacobian(x, foreign); }},
             {"there must be 1 tangents", [&] { jvp({x}, {x}, {}); }},
             {"tangents[0] is", [&] { jvp({x}, {x}, {open}); }},
         });
}

}  // namespace
}  // namespace ebb::test
