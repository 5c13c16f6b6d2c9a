// Steps on shards of a batch, against the same steps on all of it.
#include "mpi/helpers.h"

namespace ebb::test {
namespace {

using DataParallel = OnEveryRank;

// With a sparse gradient, and dense ones of two dtypes.
struct Regression {
  Graph g;
  Output ids = placeholder(g, kI32, {-1}), targets = placeholder(g, kF64, {-1, 2});
  Variable table = variable(g, "table", wavy({7, 3})), w = variable(g, "w", wavy({3, 5}, 1));
  Variable v = variable(g, "v", wavy({5, 2}, 2)), scale = variable(g, "scale", 1.0F);
  Output guess = matmul(tanh(matmul(gather(table, ids), w)), v) * cast(scale, kF64);
  Output loss = reduce_mean(square(guess - targets));

  // Gives all the weights after ten steps.
  Tensor train(const Operation& step, BatchOptions shard) const {
    std::vector<int32_t> all_ids(36);
    for (int i = 0; i < 36; ++i) all_ids[i] = i * i % 7;
    Batches batches({Tensor({36}, all_ids), wavy({36, 2}, 3)}, 12, shard);
    Session session(g);
    session.initialize();
    Callable call = session.prepare({ids, targets}, {step});
    for (int i = 0; i < 10; ++i) call.run(batches[i]);
    return session.run(
        concat({flatten(table), flatten(w), flatten(v), flatten(cast(scale, kF64))}, 0));
  }
};

TEST_F(DataParallel, TenStepsOnShardsEqualTenOnTheWholeBatch) {
  const Regression whole;
  const Tensor expected = whole.train(Adam({.learning_rate = 0.05}).minimize(whole.loss), {});
  for (const int64_t bucket_bytes : {1, 100, 1 << 20}) {
    const Regression model;
    Adam adam({.learning_rate = 0.05});
    const auto averaged = cluster.average(adam.compute_gradients(model.loss), {bucket_bytes});
    EXPECT_TRUE(as_indexed_slices(averaged[0].gradient));
    const Tensor got =
        model.train(adam.apply_gradients(averaged), {.shard = rank, .shards = ranks});
    EXPECT_THAT(doubles_of(got), close_to(doubles_of(expected), 1e-6));
    EXPECT_TRUE(is_shared(got));
  }
}

TEST_F(DataParallel, ABucketStartsBeforeTheRestOfTheBackwardPass) {
  if (ranks == 1) GTEST_SKIP() << "needs several ranks";
  const Variable first = variable(g, "first", wavy({8, 8})),
                 last = variable(g, "last", wavy({8, 8}));
  const Output hidden = matmul(constant(g, wavy({8, 8})), first).named("hidden");
  Sgd sgd;
  const auto averaged = cluster.average(sgd.compute_gradients(sin(matmul(sin(hidden), last))), {1});
  const Operation train = sgd.apply_gradients(averaged);
  Session session(g);
  session.initialize();
  Callable step = session.prepare({}, {train});
  step();
  const std::string plan = step.explain();
  ASSERT_THAT(plan, testing::HasSubstr("hidden_grad"));
  EXPECT_LT(plan.find("StartAllReduce"), plan.find("hidden_grad")) << plan;
}

TEST_F(DataParallel, NoGradientFlowsBackThroughAnAverage) {
  const Variable w = variable(g, "w", 1.0);
  EXPECT_FALSE(gradients(cluster.average({{square(w), w}})[0].gradient, Outputs{w})[0]);
}

TEST_F(DataParallel, BroadcastingVariablesGivesAllTheRootsValues) {
  const Variable w = variable(g, "w", random_normal(g, {5})), count = variable(g, "count", rank);
  Session session(g);
  session.initialize();
  session.run(cluster.broadcast_variables(g, ranks - 1));
  EXPECT_TRUE(is_shared(session.run(w)));
  EXPECT_EQ(session.run(count).item<int32_t>(), ranks - 1);
}

}  // namespace
}  // namespace ebb::test
