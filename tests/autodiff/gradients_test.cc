// The backward walk and its options.
#include "autodiff/expect.h"

namespace ebb::test {
namespace {

// The identity, as a user's op that has no gradient.
Output opaque(const Output& x) {
  [[maybe_unused]] static const bool kRegistered = [] {
    register_op({
        .type = "Opaque",
        .infer =
            [](const Outputs& in, const Attrs& /*attrs*/) {
              return std::vector<TensorType>{{in[0].dtype(), in[0].shape()}};
            },
        .compute = [](const std::vector<Tensor>& in, const Attrs& /*attrs*/) { return in; },
    });
    return true;
  }();
  return x.graph().add("Opaque", {x}).output(0);
}

// The identity, differentiated by `function`.
Output identity_with(const Output& x, GradientFunction function) {
  static int count = 0;
  const std::string name = fmt::format("TestRule{}", count++);
  register_gradient(name, std::move(function));
  const Scope scope = x.graph().override_gradient("Identity", name);
  return identity(x);
}

Output identity_giving(const Output& x, const Gradients& dxs) {
  return identity_with(x, [dxs](const Operation& /*op*/, const Gradients& /*dys*/) { return dxs; });
}

int64_t count_of_type(const Graph& graph, const std::string& type) {
  const std::vector<Operation> ops = graph.operations();
  return std::count_if(ops.begin(), ops.end(),
                       [&](const Operation& op) { return op.type() == type; });
}

TEST(Walk, DifferentiatesOnlyWhatLiesBetween) {
  const Graph g;
  const Output before = opaque(constant(g, 2.0)), x = before * 1.5, beside = opaque(before);
  const Output product = x * beside, after = opaque(product);
  const size_t forward = g.operations().size();
  expect_result(gradient(product, x), {2});
  const std::vector<Operation> all = g.operations();
  for (size_t i = forward; i < all.size(); ++i) EXPECT_EQ(all[i].original_op(), product.op());
}

TEST(Walk, NeedsAGradientFunctionOnlyWhereAGradientPasses) {
  const Graph g;
  const Output x = constant(g, 2.5);
  expect_result(gradient(x + floor(opaque(x)), x), {1});
  expect_result(gradient(x + opaque(stop_gradient(x)), x), {1});
  expect_result(gradient(x + identity_giving(opaque(x), {std::nullopt}), x), {1});
  const Output y = sin(opaque(x).named("mine"));
  expect_refused(g, {{"Cannot differentiate Opaque \"mine\"", [&] { gradients(y, {x}); },
                      Error::Code::kNotFound}});
}

TEST(Walk, CountsRepeatedYsAndAnswersRepeatedXs) {
  const Graph g;
  const Output x = constant(g, 3.0), y = x * x;
  const Gradients d = gradients({y, y, x}, {x, x});
  expect_result(stack({*d[0], *d[1]}), {13, 13});
  EXPECT_TRUE(gradients(y, Outputs()).empty());
}

TEST(Walk, StopsAtOneOutputOfSeveral) {
  const Graph g;
  const Output x = constant(g, {2.0, 5.0});
  const Outputs parts = unstack(x);
  const Gradients d = gradients(parts[0] * parts[1], {x, parts[0]}, {.stop_at = {parts[0]}});
  expect_result(*d[0], {0, 2});
  expect_result(*d[1], {5});
}

TEST(Walk, OnlyFloatsCarryGradients) {
  const Graph g;
  const Output n = constant(g, {1, 2}), x = cast(n, kF32);
  EXPECT_FALSE(gradients(x, {n})[0]);
  EXPECT_FALSE(gradients(n, {n})[0]);
  EXPECT_EQ(gradients(x, {n}, {.unconnected = Unconnected::kZero})[0]->dtype(), DType::kInt32);
  EXPECT_EQ(gradient(cast(x, kF64), x).dtype(), kF32);
}

TEST(Walk, GivesTheStaticShapeOfX) {
  const Graph g;
  const Output x = placeholder(g, kF64, {-1, 2});
  const Output dx = gradient(square(placeholder_with_default(x, Shape::unknown())), x);
  EXPECT_EQ(dx.shape(), (Shape{-1, 2}));
  expect_result(dx, {2, 4}, {{x, Tensor({1, 2}, {1.0, 2.0})}});
}

TEST(Walk, ASecondWhereKeepsNanFromAWeight) {
  const Graph g;
  const Output x = constant(g, -4.0), w = constant(g, 2.0);
  expect_result(is_nan(gradient(where(x > 1, w * sqrt(x), x), w)), {1});
  expect_result(gradient(where(x > 1, w * sqrt(where(x > 1, x, 1)), x), w), {0});
}

TEST(Walk, FollowsALongChainWithoutRecursion) {
  constexpr int kLength = 100'000;
  const Graph g;
  const Output x = placeholder(g, kF64, {}), factor = constant(g, 1.00001);
  Output y = x;
  for (int i = 0; i < kLength; ++i) y = y * factor;
  expect_numbers(evaluate(gradient(y, x), {{x, 1.0}}), {std::pow(1.00001, kLength)}, 1e-10);
}

TEST(Walk, AggregatesAsAsked) {
  struct Case {
    Aggregation method;
    int64_t sums;
  };
  for (const Case c : {Case{Aggregation::kAddN, 1}, Case{Aggregation::kTree, 4},
                       Case{Aggregation::kAccumulate, 4}}) {
    const Graph g;
    const Output x = constant(g, 1.0), y = stack({x * 1, x * 2, x * 4, x * 8, x * 16});
    expect_result(*gradients(y, {x}, {.aggregation = c.method})[0], {31});
    EXPECT_EQ(count_of_type(g, "AddN"), c.sums);
  }
}

TEST(Walk, TakesControlDependenciesFromTheCallerAlone) {
  const Graph g;
  const Variable runs = variable(g, "runs", 0);
  const Operation count = runs.assign_add(1).op();
  const Output x = constant(g, 3.0);
  const Output y = [&] {
    const Scope after = g.control_dependencies({count});
    return x * x;
  }();
  Session session(g);
  session.initialize();
  session.run(gradient(y, x));
  expect_numbers(session.run(runs), {0});
  const Scope after = g.control_dependencies({count});
  session.run(gradient(y, x));
  expect_numbers(session.run(runs), {1});
}

TEST(Walk, GatesTheGradientsThatAreWanted) {
  const Graph g;
  const Output a = constant(g, 2.0), b = constant(g, 3.0), y = a * b;
  const Gradients both = gradients(y, {a, b}, {.gate = true, .name = "gated"});
  expect_result(stack({*both[0], *both[1]}), {3, 2});
  EXPECT_TRUE(both[0]->name().starts_with("gated/"));
  const std::vector<Operation> waits = both[0]->op().control_inputs().at(0).control_inputs();
  EXPECT_EQ(waits, (std::vector{both[0]->op().input(0).op(), both[1]->op().input(0).op()}));
  EXPECT_TRUE(gradients(y, {a}, {.gate = true})[0]->op().control_inputs().empty());
}

TEST(Walk, ChecksUnknownShapesWhenItRuns) {
  const Graph g;
  const Output x = placeholder(g, kF64), dy = placeholder(g, kF64);
  const Output seeded = *gradients(square(x), {x}, {.grad_ys = {dy}})[0];
  const Output ruled = gradient(identity_giving(square(x), {dy}), x);
  for (const Output& dx : {seeded, ruled}) {
    expect_result(dx, {6, 16}, {{x, vector_of({1, 2})}, {dy, vector_of({3, 4})}});
    const Feeds would_broadcast{{x, vector_of({1, 2})}, {dy, vector_of({3})}};
    expect_refused(g, {{"expect_same_shape", [&] { evaluate(dx, would_broadcast); }}});
  }
}

TEST(Walk, RefusesBadArguments) {
  const Graph g;
  const Output x = constant(g, {1.0, 2.0}), y = sin(x), narrow = cast(y, kF32), scalar = y[0];
  const Output foreign = constant(Graph(), {1.0, 2.0});
  expect_refused(
      g,
      {
          {"ys is empty", [&] { gradients(Outputs(), {x}); }},
          {"xs[1] names nothing",
           [&] {
             gradients(y, {x, Output()});
           }},
          {"ys[1], \"Const\" float64[2], is from another",
           [&] {
             gradients({y, foreign}, {x});
           }},
          {"stop_at[0]", [&] { gradients(y, {x}, {.stop_at = {foreign}}); }},
          {"there must be 1 grad_ys",
           [&] {
             gradients(y, {x}, {.grad_ys = {y, y}});
           }},
          {"grad_ys[0] is \"Cast\" float32[2]", [&] { gradients(y, {x}, {.grad_ys = {narrow}}); }},
          {"dtype and shape of \"Sin\"", [&] { gradients(y, {x}, {.grad_ys = {scalar}}); }},
          {"aggregation", [&] { gradients(y, {x}, {.aggregation = static_cast<Aggregation>(3)}); }},
          {"cannot be a name", [&] { gradients(y, {x}, {.name = "a:b"}); }},
      });
}

TEST(Walk, RefusesWhatABadGradientFunctionGives) {
  const Graph g;
  const Output x = constant(g, {1.0, 2.0});
  const auto giving = [&](const Gradients& dxs) {
    return [&, y = sin(identity_giving(x, dxs))] { gradients(y, {x}); };
  };
  const Output throwing = identity_with(x, [](const Operation& /*op*/, const Gradients& dys) {
    return Gradients{reshape(*dys[0] * 2, {3})};
  });
  expect_refused(g, {
                        {"each of its 1 inputs, but gave 2", giving({x, x})},
                        {"names nothing", giving({Output()})},
                        {"from another graph", giving({constant(Graph(), {1.0, 2.0})})},
                        {"float32[2], but must have the dtype", giving({cast(x, kF32)})},
                        {"float64[], but must have the dtype and shape", giving({x[0]})},
                        {"Cannot differentiate Identity \"Identity\". Reshape",
                         [&] { gradients(throwing, {x}); }},
                    });
}

TEST(Walk, SaysWhereAPathBreaks) {
  const Graph g;
  const Output x = constant(g, 1.5), other = constant(g, 2.0), n = cast(x, DType::kInt32);
  const Output stopped = sin(stop_gradient(sin(x))), rounded = sin(cast(n, kF64).named("back"));
  expect_refused(g, {
                        {"does not depend", [&] { gradient(other, x); }},
                        {"int32[] is not a float", [&] { gradient(rounded, n); }},
                        {"breaks at StopGradient", [&] { gradient(stopped, x); }},
                        {"breaks at Cast \"back\"", [&] { gradient(rounded, x); }},
                    });
}

}  // namespace
}  // namespace ebb::test
