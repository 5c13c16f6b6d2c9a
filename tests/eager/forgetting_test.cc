// An eager graph keeps only what a handle can reach.
#include "eager/expect.h"
#include "eager/kernel_cache.h"
#include "graph/executor.h"

namespace ebb::test {
namespace {

// How much the heap grows over `steps` calls, once it has settled.
int64_t growth(int steps, const std::function<void(int)>& step) {
  for (int i = 0; i < 100; ++i) step(i);
  const int64_t before = heap_bytes();
  for (int i = 100; i < 100 + steps; ++i) step(i);
  return heap_bytes() - before;
}

TEST(EagerMemory, HoldsWhatAHandleReachesAndNoMore) {
  Output y;
  {
    const Graph g = Graph::eager();
    y = exp(variable(g, "w", 0.0) + 1);
    sin(y);
    variable(g, "unused", 0.0);
  }
  const Graph g = y.graph();
  ASSERT_EQ(global_variables(g).size(), 1U);
  EXPECT_THAT(numbers(gradient(y, g.output("w"))), near({std::exp(1)}));
  y = constant(g, y.value());
  EXPECT_THAT(g.operations(), testing::ElementsAre(y.op()));
}

TEST(EagerMemory, StaysFlatInATrainingLoop) {
  const Graph g = Graph::eager();
  const Variable w = variable(g, "w", glorot_uniform(g, {3, 3}));
  Adam adam;
  Output state = ones(g, {2, 3});
  const auto step = [&](int i) {
    const Scope scope = g.name_scope(fmt::format("step_{}", i));
    const Output next = tanh(gelu(matmul(dropout(state, 0.1), w)) + 1);
    const Output loss =
        custom_gradient(next, {next}, [](const Output& dy) { return Gradients{dy}; });
    adam.minimize(reduce_sum(loss[i % 2], 0).named(fmt::format("loss_{}", i)));
    EXPECT_THROW(next[2], Error);
    state = constant(g, next.value());
  };
  EXPECT_LT(growth(5000, step), 20'000);
}

TEST(EagerMemory, StaysFlatWhileAnOldReadOutlivesSparseUpdates) {
  const Graph g = Graph::eager();
  const Variable table = variable(g, "table", zeros(g, {10'000}));
  const Output old = table.read();
  EXPECT_LT(growth(5000, [&](int i) { table.scatter_add({i}, 1); }), 200'000);
  EXPECT_THAT(numbers(stack({reduce_sum(old), reduce_sum(table)})), near({0, 5100}));
}

TEST(EagerMemory, BoundsItsKernels) {
  constexpr int kSizes = eager::KernelCache::kMostEntries;
  const Graph g = Graph::eager();
  const Output x = constant(g, 1.0);
  const auto step = [&](int i) { ASSERT_EQ(zeros_like(broadcast_to(x, {0, i})).shape()[1], i); };
  const int64_t filled = growth(kSizes, step);
  EXPECT_LE(growth(2 * kSizes, [&](int i) { step(i + 2 * kSizes); }), filled / 2);
}

TEST(EagerMemory, LetsGoOfLongChainsWithoutRecursion) {
  const Graph g = Graph::eager();
  Output y = constant(g, 1.0);
  for (int i = 0; i < 1'000'000; ++i) y = -y;
  for (int i = 0; i < 100'000; ++i) {
    const Scope after = g.control_dependencies({y.op()});
    y = constant(g, 1.0);
  }
  y = Output();
  EXPECT_TRUE(g.operations().empty());
}

TEST(EagerMemory, DifferentiatesALongChainPastInt32Ids) {
  const Graph g = Graph::eager();
  const Output x = constant(g, 1.0);
  Access::state(g).executor->roster.next_id = INT32_MAX - 1000;
  Output y = x;
  for (int i = 0; i < 50'000; ++i) y = y * 1.00001;
  const Output dx = gradient(y, x);
  EXPECT_THAT(numbers(dx), near({std::pow(1.00001, 50'000)}, 1e-9));
  EXPECT_THAT(numbers(Session(g, {.backend = Backend::kReference}).run(y, {{x, 2.0}})),
              near({2 * std::pow(1.00001, 50'000)}, 1e-9));
}

}  // namespace
}  // namespace ebb::test
