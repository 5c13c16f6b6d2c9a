// Derivatives in an eager graph.
#include "eager/expect.h"

namespace ebb::test {
namespace {

TEST(EagerGradients, GoToAnyOrder) {
  const Graph g = Graph::eager();
  const Output x = constant(g, 0.5);
  Output y = exp(2 * x);
  for (int order = 1; order <= 4; ++order) {
    y = gradient(y, x);
    EXPECT_THAT(numbers(y), near({std::exp(1) * (1 << order)}));
  }
}

TEST(EagerGradients, GiveJvpsJacobiansAndHessians) {
  const Graph g = Graph::eager();
  const Output x = constant(g, {2.0, 3.0}), y = x * x[0];
  EXPECT_THAT(numbers(jacobian(y, x)), near({4, 0, 3, 2}));
  EXPECT_THAT(numbers(hessian(y, x)), near({2, 1, 1, 0}));
  EXPECT_THAT(numbers(jvp({y}, {x}, {constant(g, {1.0, -1.0})})[0]), near({4, 1}));
}

TEST(EagerGradients, ComputeOnlyWhatWasAskedFor) {
  const Graph g = Graph::eager({.check_numerics = true});
  const Output a = constant(g, 1e200), b = constant(g, 1e-100), y = a / b;
  EXPECT_THAT(numbers(gradient(y, a) * b), near({1}));
  EXPECT_TRUE(refuses([&] { gradient(y, b); }, {"_grad/", "inf", "check_numerics"}));
}

TEST(EagerGradients, LetAGradientFunctionLookAtValues) {
  static double seen = 0;
  register_gradient("EagerPeek", [](const Operation&, const Gradients& dys) -> Gradients {
    seen = numbers(*dys[0])[0];
    return dys;
  });
  const Graph g = Graph::eager();
  const Output x = constant(g, 0.5);
  const Output y = [&] {
    const Scope scope = g.override_gradient("Identity", "EagerPeek");
    return identity(x);
  }();
  EXPECT_THAT(numbers(gradient(sin(y * 3), x)), near({3 * std::cos(1.5)}));
  EXPECT_NEAR(seen, 3 * std::cos(1.5), 1e-12);
}

TEST(EagerGradients, KeepACustomBackwardPassForAsLongAsItsResult) {
  const Graph g = Graph::eager();
  const Variable scale = variable(g, "scale", 1.0);
  const Output x = constant(g, 0.3);
  const size_t before = g.operations().size();
  {
    const Output y =
        custom_gradient(stop_gradient(sin(x)), {x},
                        [&](const Output& dy) -> Gradients { return {dy * scale * cos(x)}; });
    scale.assign(100);
    const Output slope = gradient(y * y, x);
    EXPECT_THAT(numbers(slope), near({std::sin(0.6)}));
    EXPECT_THAT(numbers(gradient(slope, x)), near({2 * std::cos(0.6)}));
  }
  EXPECT_EQ(g.operations().size(), before);
}

TEST(EagerGradients, NestCustomOnesInsideABackwardFunction) {
  const Graph g = Graph::eager();
  const Output x = constant(g, 3.0);
  const Output cube = custom_gradient(stop_gradient(x * x * x), {x}, [&](const Output& dy) {
    return Gradients{custom_gradient(stop_gradient(dy * 3 * x * x), {x}, [&](const Output& ddx) {
      return Gradients{ddx * dy * 6 * x};
    })};
  });
  const Output slope = gradient(cube * 2, x);
  EXPECT_THAT(numbers(slope), near({54}));
  EXPECT_THAT(numbers(gradient(slope, x)), near({36}));
}

TEST(EagerGradients, PassTheCheckerAndFailItWhenWrong) {
  const Graph g = Graph::eager();
  const Variable w = variable(g, "w", {{0.3, -0.7}, {0.2, 0.9}});
  const Output x = constant(g, {{0.5, -1.0}, {2.0, 0.1}});
  const Output y = reduce_sum(dropout(gelu(matmul(x, w)), 0.25) * gather(w, {1, 1}), 0);
  Session session(g);
  const GradientCheck right = check_gradients(session, y, {x, w}, {}, {.order = 2});
  EXPECT_LT(right.max_error, 1e-7) << right.worst;
  EXPECT_THAT(numbers(w), near({0.3, -0.7, 0.2, 0.9}, 0));

  const Output wrong = custom_gradient(x * 3, {x}, [](const Output& dy) { return Gradients{dy}; });
  EXPECT_NEAR(check_gradients(session, wrong, {x}).max_error, 2.0 / 3, 1e-7);
}

}  // namespace
}  // namespace ebb::test
