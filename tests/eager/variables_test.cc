// Variables and optimizers in an eager graph.
#include <random>

#include "eager/expect.h"

namespace ebb::test {
namespace {

TEST(EagerVariables, StandForTheirValueWhenUsed) {
  const Graph g = Graph::eager();
  const Variable w = variable(g, "w", 2.0), twice = variable(g, "twice", w * 2);
  const Output before = w * w * w, read = w.read(), assigned = w.assign_add(1);
  w.assign(10);
  EXPECT_THAT(numbers(stack({before, read, assigned, twice, w})), near({8, 2, 3, 4, 10}));
  EXPECT_THAT(numbers(gradient(before, w)), near({12}));
  EXPECT_THAT(numbers(gradient(gradient(before, w), w)), near({12}));
  EXPECT_THAT(numbers(gradient(before + w * w, w)), near({32}));
  global_variables_initializer(g);
  EXPECT_THAT(numbers(stack({w, twice})), near({2, 4}));
}

TEST(EagerVariables, AreUpdatedTogetherByAnOptimizer) {
  const Graph g = Graph::eager();
  const Variable a = variable(g, "a", 2.0), b = variable(g, "b", 3.0);
  Sgd sgd({.learning_rate = 1.0});
  sgd.minimize(a * b);
  EXPECT_THAT(numbers(stack({a, b})), near({-1, 1}));
  sgd.apply_gradients({{b, a}, {a, b}});
  EXPECT_THAT(numbers(stack({a, b})), near({-2, 2}));
}

TEST(EagerVariables, FollowAdamsFormula) {
  const Graph g = Graph::eager();
  const Variable w = variable(g, "w", 1.0);
  Adam adam({.learning_rate = 0.1});
  double expected = 1, m = 0, v = 0;
  for (int t = 1; t <= 20; ++t) {
    adam.minimize(sin(w));
    const double slope = std::cos(expected);
    m = 0.9 * m + 0.1 * slope;
    v = 0.999 * v + 0.001 * slope * slope;
    expected -= 0.1 * m / (1 - std::pow(0.9, t)) / (std::sqrt(v / (1 - std::pow(0.999, t))) + 1e-8);
  }
  EXPECT_THAT(numbers(w), near({expected}, 1e-10));
  EXPECT_EQ(global_variables(g).size(), 4U);
  EXPECT_THAT(numbers(g.output("Adam/steps")), near({20}));
}

TEST(EagerVariables, KeepTheirValuesIfAStepFailsHalfway) {
  const Graph g = Graph::eager();
  const Variable table = variable(g, "table", zeros(g, {400}, kF64)), b = variable(g, "b", 1.0);
  class Failing : public Sgd {
    Operation update(const Variable& w, const Output& gradient) override {
      const Operation done = Sgd::update(w, gradient);
      return w.shape() == Shape{} ? gather(flatten(w), 1).op() : done;
    }
  } failing;
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(refuses([&] { failing.minimize(gather(table, 7) + b); }, {"index 1"}));
    EXPECT_THAT(numbers(stack({reduce_sum(abs(table)), b})), near({0, 1}));
  }
  EXPECT_TRUE(refuses([&] { table.scatter_add({3, 400}, 1); }, {"ScatterAdd", "400 at [1]"}));
  EXPECT_TRUE(refuses([&] { table.scatter_add({3, 4}, {1, 2, 3}); }, {"ScatterAdd", "[2]"}));
  table.scatter_add({3, 3}, 1);
  EXPECT_THAT(numbers(stack({reduce_sum(table), table[3]})), near({2, 2}));
}

TEST(EagerVariables, RememberEachValueThatWasReadBetweenSparseUpdates) {
  constexpr int64_t kRows = 2000;
  const Graph g = Graph::eager();
  const Variable table = variable(g, "table", zeros(g, {kRows, 2}, kF64));
  std::vector<double> expected(kRows * 2);
  std::vector<std::pair<Output, std::vector<double>>> kept;
  std::mt19937 random(1);
  for (int step = 0; step < 600; ++step) {
    const std::vector<int64_t> rows{step % 5, step % 3, static_cast<int64_t>(random() % kRows)};
    const Output after = table.scatter_add(rows, {{1, 2}, {3, 4}, {5, 6}});
    for (int i = 0; i < 6; ++i) expected[rows[i / 2] * 2 + i % 2] += i + 1;
    if (random() % 8 == 0) kept.emplace_back(step % 2 == 0 ? after : table.read(), expected);
    if (random() % 32 == 0 && !kept.empty()) {
      const auto& [read, value] = kept[random() % kept.size()];
      ASSERT_EQ(numbers(read), value);
    }
  }
  for (const auto& [read, value] : kept) ASSERT_EQ(numbers(read), value);
  EXPECT_EQ(numbers(table), expected);
}

TEST(EagerVariables, TakeSparseStepsInPlace) {
  // Neither a dense gradient nor a second table would be allowed.
  const Graph g = Graph::eager({.memory_limit = 1 << 20});
  const Variable table = variable(g, "table", Tensor::zeros(kF64, {100'000, 4}));
  Sgd sgd({.learning_rate = 0.125});
  const auto step = [&] {
    const Output loss = square(gather(table, {5, 99'999, 5}) - 1) + 0 * gather(table, 8);
    sgd.minimize(loss);
    const Tensor value = table.value();
    return value.bytes().data();
  };
  const std::byte* memory = step();
  EXPECT_EQ(step(), memory);
  EXPECT_EQ(step(), memory);
  EXPECT_THAT(numbers(gather(table, {5, 6, 99'999})[0]), near({0.875, 0.875, 0.875, 0.875}));
  EXPECT_THAT(numbers(table[-1][0]), near({1 - 0.75 * 0.75 * 0.75}));
}

}  // namespace
}  // namespace ebb::test
