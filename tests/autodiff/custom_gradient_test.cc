// custom_gradient().
#include "autodiff/expect.h"

namespace ebb::test {
namespace {

TEST(CustomGradient, CallsBackwardOnceAndKeepsNothingOfIt) {
  const Graph g;
  const Output x = constant(g, 2.6);
  const auto calls = std::make_shared<int>(0);
  const Output y = custom_gradient(round(x), {x}, [calls](const Output& dy) -> Gradients {
    ++*calls;
    return {dy};
  });
  expect_result(y, {3});
  expect_result(gradient(y * y, x), {6});
  expect_result(gradient(y * 5, x), {5});
  EXPECT_EQ(*calls, 1);
  EXPECT_EQ(calls.use_count(), 1);
}

TEST(CustomGradient, ReachesOnlyTheXsThatItNames) {
  const Graph g;
  const Output a = constant(g, 2.0), b = constant(g, 3.0), c = constant(g, 4.0);
  const Output scale = placeholder(g, kF64, {});
  const Output y = custom_gradient(a * b * c, {a, b}, [&](const Output& dy) -> Gradients {
    return {dy * scale, std::nullopt};
  });
  expect_result(y, {24});  // The forward pass needs nothing that only the backward one does.
  const Gradients d = gradients(y, {a, b, c});
  expect_result(*d[0], {-7}, {{scale, -7.0}});
  EXPECT_FALSE(d[1]);
  EXPECT_FALSE(d[2]);
}

TEST(CustomGradient, DifferentiatesToAnyOrder) {
  const Graph g;
  const Output x = placeholder(g, kF64);
  const Output y = custom_gradient(stop_gradient(sin(x)), {x},
                                   [&](const Output& dy) -> Gradients { return {dy * cos(x)}; });
  Session session(g);
  const GradientCheck check =
      check_gradients(session, y * exp(y), {x}, {{x, vector_of({0.3, -1})}}, {.order = 4});
  EXPECT_LT(check.max_error, 1e-7) << check.worst;
  expect_result(jvp({y}, {x}, {x})[0], {2 * std::cos(2)}, {{x, 2.0}});
}

TEST(CustomGradient, NestsInsideABackwardFunction) {
  const Graph g;
  const Output x = constant(g, 3.0);
  const Output y = custom_gradient(x * x, {x}, [&](const Output& dy) -> Gradients {
    const Output twice = 2 * dy;  // Captured below, though not among the inner xs.
    const auto second = [&](const Output& ddx) -> Gradients { return {ddx * twice * 100}; };
    return {custom_gradient(twice * x, {x}, second)};
  });
  const Output first = gradient(y * 5, x);
  expect_result(first, {30});
  expect_result(gradient(first, x), {1000});
}

TEST(CustomGradient, MayCallGradientsAndMayBeNonlinear) {
  const Graph g;
  const Output x = constant(g, {0.25, 3.0}), inner = square(x);
  const Output y = custom_gradient(inner, {x}, [&](const Output& dy) -> Gradients {
    return {clip(*gradients(inner, {x}, {.grad_ys = {dy}})[0], -2, 2)};
  });
  expect_result(gradient(y * 3, x), {1.5, 2});
}

TEST(CustomGradient, RefusesBadArguments) {
  const Graph g;
  const Output x = constant(g, {1.0, 2.0}), n = constant(g, 1), foreign = constant(Graph(), 1.0);
  const auto pass = [](const Output& dy) { return Gradients{dy * 2}; };
  const auto summed = [](const Output& dy) { return Gradients{reduce_sum(dy)}; };
  expect_refused(g, {
                        {"not a float", [&] { custom_gradient(n, {x}, pass); }},
                        {"another graph", [&] { custom_gradient(x, {foreign}, pass); }},
                        {"is empty", [&] { custom_gradient(x, {x}, nullptr); }},
                        {"each of the 2 xs, but gave 1",
                         [&] {
                           custom_gradient(x, {x, x}, pass);
                         }},
                        {"entry 0 that backward gave", [&] { custom_gradient(x, {x}, summed); }},
                    });
}

}  // namespace
}  // namespace ebb::test
