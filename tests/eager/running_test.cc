// Operations run as they are added.
#include "eager/expect.h"

namespace ebb::test {
namespace {

using testing::ElementsAre;

TEST(EagerOps, GiveValuesOnEveryHostBackEnd) {
  for (const Backend backend : {Backend::kCpu, Backend::kReference}) {
    const Graph g = Graph::eager({.backend = backend});
    const Output x = constant(g, {{1.0, 2.0}, {3.0, 4.0}});
    EXPECT_THAT(numbers(matmul(x, x) + 1), near({8, 11, 16, 23}));
    EXPECT_THAT(numbers(split(x, 2, 1)[1]), near({2, 4}));
    EXPECT_EQ(reshape(x, {-1}).value().shape(), Shape{4});
  }
}

TEST(EagerOps, TellApartWhatTheirKernelsDependOn) {
  const Graph g = Graph::eager();
  const Output x = constant(g, {{1.0, -2.0}, {3.0, 4.0}});
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(numbers(reduce_sum(x, 0)), near({4, 2}));
    EXPECT_THAT(numbers(reduce_sum(x, 1)), near({-1, 7}));
    EXPECT_THAT(numbers(reduce_sum(x, constant(g, 2) - 1)), near({-1, 7}));
    EXPECT_THAT(numbers(reduce_sum(cast(x, kF32), 1)), near({-1, 7}));
    EXPECT_THAT(numbers(leaky_relu(x, 0.5)), near({1, -1, 3, 4}));
    EXPECT_THAT(numbers(leaky_relu(x, 0.25)), near({1, -0.5, 3, 4}));
    EXPECT_THAT(numbers(x[0]), near({1, -2}));
    EXPECT_THAT(numbers(x[-1]), near({3, 4}));
    EXPECT_THAT(numbers(slice(x, {0, 1}, {2, 1})), near({-2, 4}));
    EXPECT_THAT(numbers(slice(x, {1, 0}, {1, 2})), near({3, 4}));
    EXPECT_THAT(numbers(einsum("ij->ji", {x})), near({1, 3, -2, 4}));
    EXPECT_THAT(numbers(einsum("ii->i", {x})), near({1, 4}));
  }
}

TEST(EagerOps, KnowShapesThatDependOnData) {
  const Graph g = Graph::eager();
  const Output x = constant(g, {5.0, 6.0, 7.0});
  for (const int64_t count : {2, 0, 3, 2}) {
    const Output found = nonzero(x > 7 - count);
    EXPECT_EQ(found.shape(), (Shape{count, 1}));
    EXPECT_EQ(range(g, 0, size(found)).shape(), Shape{count});
  }
  const Output picked = gather_nd(x, nonzero(x > 5));
  EXPECT_THAT(numbers(gradient(picked * picked, x)), near({0, 12, 14}));
}

TEST(EagerOps, MoveAndCompareStrings) {
  const Graph g = Graph::eager();
  const Output words = constant(g, Tensor({3}, std::vector<std::string>{"ebb", "", "flow"}));
  EXPECT_THAT(gather(words, {2, 0}).value().to_vector<std::string>(), ElementsAre("flow", "ebb"));
  EXPECT_THAT(numbers(equal(words, reverse(words, {0}))), near({0, 1, 0}));
  EXPECT_THAT(zeros_like(words).value().to_vector<std::string>(), ElementsAre("", "", ""));
  EXPECT_EQ(reshape(words, {3, 1}).value().to_vector<std::string>()[2], "flow");
}

TEST(EagerOps, DoNotShareWritesWithTheCaller) {
  const Graph g = Graph::eager();
  std::vector<double> memory{1, 2};
  const Output x = identity(constant(g, Tensor::borrow({2}, memory.data())));
  memory[0] = 9;
  Tensor copy = x.value();
  copy.mutable_values<double>()[1] = 9;
  EXPECT_THAT(numbers(x), near({1, 2}));
}

TEST(EagerOps, DrawAfreshAndRepeatUnderASeed) {
  const auto draws = [](uint64_t seed, bool with_a_mistake) {
    const Graph g = Graph::eager({.seed = seed});
    if (with_a_mistake) {
      EXPECT_ANY_THROW(custom_gradient(constant(g, 1.0), {}, [&](const Output&) -> Gradients {
        return {random_uniform(g, {}, kF64)};
      }));
    }
    std::vector<double> all(1000);
    for (double& draw : all) draw = numbers(random_uniform(g, {}, kF64))[0];
    return all;
  };
  std::vector<double> first = draws(1, false);
  EXPECT_EQ(first, draws(1, true));
  EXPECT_NE(first, draws(2, false));
  std::sort(first.begin(), first.end());
  EXPECT_EQ(std::adjacent_find(first.begin(), first.end()), first.end());
  EXPECT_NEAR(first[500], 0.5, 0.07);  // Over four standard errors of a median.

  const Graph g = Graph::eager();
  const Output x = ones(g, {100}, kF64), y = dropout(x, 0.5);
  EXPECT_EQ(numbers(gradient(y, x)), numbers(y));
}

TEST(EagerOps, CallACustomOpOnce) {
  static int calls = 0;
  register_op({.type = "EagerPositives",
               .infer =
                   [](const Outputs&, const Attrs&) {
                     return std::vector{TensorType{kF64, {-1}}};
                   },
               .compute =
                   [](const std::vector<Tensor>& inputs, const Attrs&) {
                     ++calls;
                     std::vector<double> kept = inputs[0].to_vector<double>();
                     std::erase_if(kept, [](double x) { return x <= 0; });
                     if (kept.empty()) throw std::runtime_error("none left");
                     return std::vector{Tensor({std::ssize(kept)}, kept)};
                   }});
  const Graph g = Graph::eager({.check_numerics = true});
  const auto positives = [&](const Input& x) {
    return g.add("EagerPositives", {constant(g, x)}).output(0);
  };
  const Output y = positives({1.0, -1.0, 2.0});
  EXPECT_EQ(y.shape(), Shape{2});
  EXPECT_THAT(numbers(y + y), near({2, 4}));
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(refuses([&] { positives({-1.0}); }, {"EagerPositives", "none left"}));
  EXPECT_TRUE(refuses([&] { positives({HUGE_VAL}); }, {"EagerPositives", "check_numerics"}));
}

TEST(EagerMistakes, ThrowAtOnceAndLeaveNoTrace) {
  const Graph g = Graph::eager({.check_numerics = true, .memory_limit = 1 << 20});
  const Output x = constant(g, {1.0, 2.0}).named("x");
  EXPECT_TRUE(
      refuses([&] { gather(x, 2); }, {"GatherV2 \"GatherV2\"", "index 2", "\"x\" float64[2]"}));
  EXPECT_TRUE(refuses([&] { x[5]; }, {"StridedSlice", "5"}));
  EXPECT_TRUE(refuses([&] { x + zeros(g, {3}, kF64); }, {"AddV2", "do not broadcast"}));
  EXPECT_TRUE(refuses([&] { floor_div(constant(g, 1), 0); }, {"FloorDiv", "zero"}));
  EXPECT_TRUE(refuses([&] { log(x - 1); }, {"Log", "-inf at [0]", "check_numerics"}));
  EXPECT_TRUE(refuses([&] { dropout(x, x[1]); }, {"rate", "2"}));
  EXPECT_TRUE(refuses([&] { x + constant(Graph::eager(), 1.0); }, {"another graph"}));
  EXPECT_TRUE(refuses([&] { to_dense({x, constant(g, {0, 7}), constant(g, {3})}); }, {"index 7"}));
  EXPECT_TRUE(refuses([&] { g.add("Neg", {x}, {{"T", kF32}}); }, {"Neg", "\"T\""}));
  EXPECT_TRUE(refuses([&] { ones(g, {1 << 20}); }, {"Fill", "4", "memory_limit"},
                      Error::Code::kResourceExhausted));
  EXPECT_TRUE(refuses(
      [&] {
        const Scope far = g.device("/job:ps");
        -x;
      },
      {"Neg", "/job:ps"}, Error::Code::kUnavailable));
  EXPECT_THAT(g.operations(), ElementsAre(x.op()));
  EXPECT_TRUE(refuses([] { Graph::eager({.threads = -1}); }, {"threads"}));
}

TEST(EagerMistakes, AskingForAValueThatThereIsNot) {
  constexpr Error::Code kCode = Error::Code::kFailedPrecondition;
  const Graph g = Graph::eager();
  const Output x = placeholder(g, kF64, {-1}, "x"), y = exp(x) + 1;
  EXPECT_EQ(y.shape(), Shape{-1});
  EXPECT_TRUE(refuses([&] { x.value(); }, {"\"x\" float64[?]", "it is a placeholder"}, kCode));
  EXPECT_TRUE(refuses([&] { y.value(); }, {"depends on Placeholder \"x\""}, kCode));
  const Scope after = g.control_dependencies({y.op()});
  EXPECT_TRUE(refuses([&] { constant(g, 1).value(); }, {"depends on Placeholder \"x\""}, kCode));
  EXPECT_TRUE(refuses([] { constant(Graph(), 1).value(); }, {"not eager"}, kCode));
}

TEST(EagerNames, AreThoseOfAStaticGraphWhileNothingIsForgotten) {
  const Graph g = Graph::eager();
  const Output x = constant(g, 1.0);
  const Scope scope = g.name_scope("layer");
  const Output a = -x, b = -x, c = (-x).named("c"), d = -x;
  EXPECT_EQ(d.name(), "layer/Neg_2:0");
  EXPECT_EQ(a.name(), "layer/Neg:0");
  EXPECT_TRUE(g.output("layer/Neg_1").same_as(b));
  EXPECT_EQ((-x).named("c").name(), "layer/c_1:0");
  EXPECT_TRUE(refuses([&] { g.output("layer/c_1"); }, {"forgets"}, Error::Code::kNotFound));
}

TEST(EagerLoops, GoByTheShapesOfValuesThatASessionMayReplace) {
  const Graph g = Graph::eager();
  const Output x = placeholder_with_default(constant(g, {1.0, 2.0}), {-1});
  const auto add = [](const Output& a, const Output& b) { return a + b; };
  EXPECT_THAT(numbers(scan(add, x, constant(g, 0.0))), near({1, 3}));
  const auto is_short = [](const Outputs& state) { return size(state[0]) < 8; };
  const auto doubled = [](const Outputs& state) {
    return Outputs{concat({state[0], state[0]}, 0)};
  };
  EXPECT_TRUE(refuses([&] { while_loop(is_short, doubled, {x}); }, {"float64[2]", "float64[4]"}));
}

TEST(EagerLoops, RecomputeGivesAVariablesValueOfThatMoment) {
  const Variable w = variable(Graph::eager(), "w", 1.0);
  const Output then = recompute([](const Outputs& in) { return in; }, {w})[0];
  w.assign(5);
  EXPECT_THAT(numbers(then), near({1}));
}

}  // namespace
}  // namespace ebb::test
