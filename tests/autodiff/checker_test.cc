// check_gradients(): it must pass what is right, and find and locate what is wrong.
#include "autodiff/expect.h"

namespace ebb::test {
namespace {

GradientCheck checked(const Output& y, const Outputs& xs, int order, const Feeds& feeds = {}) {
  Session session(y.graph());
  session.initialize();
  return check_gradients(session, y, xs, feeds, {.order = order});
}

void expect_passes(const GradientCheck& check, double tolerance = 1e-7) {
  EXPECT_LT(check.max_error, tolerance) << check.worst;
}

// `x`, with its gradient multiplied by `factor`.
Output miscounted(const Output& x, const Input& factor) {
  return custom_gradient(x, {x}, [&](const Output& dy) -> Gradients { return {dy * factor}; });
}

TEST(CheckGradients, TakesEveryKindOfX) {
  const Graph g;
  const Output fed = placeholder(g, kF64), fixed = constant(g, {0.3, -0.7});
  const Variable v = variable(g, "v", 0.4);
  const Output middle = sin(fed * fixed), idle = constant(g, 1.0), empty = zeros(g, {0, 2}, kF64);
  const Output y = exp(middle * v) * v.read() + fed + reduce_sum(empty);
  const Outputs xs{fed, fixed, v, middle, idle, empty, fixed};
  expect_passes(checked(y, xs, 3, {{fed, 2}}));
  expect_passes(checked(y, xs, 2, {{fed, vector_of({1, 2})}, {middle, vector_of({0.1, 0.2})}}));
  EXPECT_EQ(checked(sin(empty), {empty}, 2).max_error, 0);
}

TEST(CheckGradients, FitsItsStepToTheDtypeAndTheValue) {
  const Graph g;
  const Output narrow = constant(g, {0.3F, -1.2F}), large = constant(g, 1e12);
  expect_passes(checked(sin(narrow), {narrow}, 2), 1e-3);
  expect_passes(checked(square(large), {large}, 1));
}

TEST(CheckGradients, HoldsDrawsAndLeavesNoTrace) {
  const Graph g;
  const Variable runs = variable(g, "runs", 0.0);
  const Output x = constant(g, {0.5, 1.5}), draws = random_uniform(g, {2}, kF64);
  const Output y = sin(x * draws) * runs.assign_add(1);
  Session session(g), untouched(g);
  session.initialize();
  expect_passes(check_gradients(session, y, {x}, {}, {.order = 2}));
  expect_numbers(session.run(runs), {0});
  expect_numbers(session.run(draws), untouched.run(draws).to_vector<double>());
}

TEST(CheckGradients, LocatesAWrongEntry) {
  const Graph g;
  const Output x = constant(g, {{1.0, 2.0}, {3.0, 4.0}}).named("x");
  const GradientCheck check =
      checked(flatten(miscounted(x, {{1, 1}, {1.5, 1}})).named("y"), {x}, 1);
  EXPECT_NEAR(check.max_error, 0.5, 1e-9);
  EXPECT_TRUE(check.worst.starts_with("order 1: \"y\"[2] by \"x\"[1,0]: symbolic 1.5"))
      << check.worst;
}

TEST(CheckGradients, LooksThroughOneXToAnother) {
  const Graph g;
  const Output x = constant(g, 1.0), middle = miscounted(x, 2);
  EXPECT_GT(checked(sin(middle), {x, middle}, 1).max_error, 0.1);
}

TEST(CheckGradients, FindsWhatIsWrongOnlyAtSecondOrder) {
  const Graph g;
  const Output x = constant(g, {0.5, 1.0});
  const Output saved = custom_gradient(
      sin(x), {x}, [&](const Output& dy) -> Gradients { return {dy * stop_gradient(cos(x))}; });
  const Output linear =
      custom_gradient(x, {x}, [](const Output& dy) -> Gradients { return {miscounted(dy, 2)}; });
  for (const Output& y : {saved, linear}) {
    expect_passes(checked(y, {x}, 1));
    const GradientCheck second = checked(y, {x}, 2);
    EXPECT_GT(second.max_error, 0.01);
    EXPECT_TRUE(second.worst.starts_with("order 2")) << second.worst;
  }
}

TEST(CheckGradients, CountsNanAsInfinitelyWrong) {
  const Graph g;
  const Output x = constant(g, {-1.0, 1.0});
  EXPECT_TRUE(std::isinf(checked(sqrt(x), {x}, 1).max_error));
  EXPECT_TRUE(std::isinf(checked(miscounted(x, std::nan("")), {x}, 1).max_error));
}

TEST(CheckGradients, RefusesBadArguments) {
  const Graph g;
  const Output x = placeholder(g, kF64, {}, "x"), y = sin(x), n = constant(g, 1);
  Session session(g);
  expect_refused(
      g, {
             {"at least 1, not 0", [&] { check_gradients(session, y, {x}, {}, {.order = 0}); }},
             {"xs is empty", [&] { check_gradients(session, y, {}); }},
             {"not a float", [&] { check_gradients(session, y, {n}); }},
             {"placeholder \"x\"", [&] { check_gradients(session, y, {x}); }},
         });
}

}  // namespace
}  // namespace ebb::test
