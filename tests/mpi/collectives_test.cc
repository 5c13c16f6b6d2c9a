// Sums, gathers and broadcasts, their derivatives, and ranks that fall out of step.
#include <set>

#include "mpi/helpers.h"

namespace ebb::test {
namespace {

using Collectives = OnEveryRank;

TEST_F(Collectives, SumEveryDtypeThatTheyTake) {
  const double total = ranks * (ranks + 1) / 2.0;
  for (const DType dtype : {DType::kFloat32, kF64, kI32, DType::kInt64}) {
    const Output x = cast(constant(g, {1, 10}) * (rank + 1), dtype);
    EXPECT_EQ(get(cluster.all_reduce_sum(x)), (Doubles{total, 10 * total}));
  }
  EXPECT_EQ(get(cluster.all_reduce_sum(zeros(g, {0, 3}))), Doubles{});
}

TEST_F(Collectives, GiveEveryRankTheSameRounding) {
  const Output x = constant(g, wavy({100'003}, rank).cast(DType::kFloat32));
  EXPECT_TRUE(is_shared(Session(g).run(cluster.all_reduce_sum(x))));
}

TEST_F(Collectives, GatherAnyNumberOfRowsInTheOrderOfRanks) {
  Doubles expected;
  for (int other = 0; other < ranks; ++other) expected.insert(expected.end(), 2UL * other, other);
  const Output own = cast(ones(g, {rank, 2}) * rank, DType::kUInt8);
  const Tensor all = Session(g).run(cluster.all_gather(own));
  EXPECT_EQ(all.shape(), (Shape{ranks * (ranks - 1) / 2, 2}));
  EXPECT_EQ(doubles_of(all), expected);
}

TEST_F(Collectives, BroadcastFromAnyRoot) {
  EXPECT_EQ(get(cluster.broadcast(constant(g, rank), ranks - 1)), Doubles{ranks - 1.0});
}

// With s the sum of all the x, the ranks' ys add up to n s^3.
TEST_F(Collectives, ASumDifferentiatesToAnyOrder) {
  const Output x = constant(g, rank + 1.0), sum = cluster.all_reduce_sum(x);
  const double n = ranks, s = n * (n + 1) / 2;
  const Output slope = gradient(sum * sum * sum, x);
  EXPECT_EQ(get(slope), Doubles{3 * n * s * s});
  EXPECT_EQ(get(gradient(slope, x)), Doubles{6 * n * n * s});
}

// Rank r weighs the squares of all the rows by r + 1.
TEST_F(Collectives, AGatherReturnsEachRowsGradientToItsRank) {
  const Tensor own = wavy({rank + 1, 2}, rank);
  const Output x = placeholder(g, kF64, {-1, 2});
  const Output slope = gradient(square(cluster.all_gather(x)) * (rank + 1), x);
  const double twice_the_weights = ranks * (ranks + 1);
  EXPECT_THAT(get(slope, {{x, own}}), close_to(get(constant(g, own) * twice_the_weights)));
  EXPECT_EQ(get(gradient(slope, x), {{x, own}}), Doubles(own.size(), twice_the_weights));
}

TEST_F(Collectives, ABroadcastsGradientGoesToTheRoot) {
  const Output x = constant(g, rank + 2.0), y = cluster.broadcast(x, ranks - 1);
  const double n = ranks, root = rank == ranks - 1 ? 1 : 0;
  const Output slope = gradient(y * y * y, x);
  EXPECT_EQ(get(slope), Doubles{root * 3 * n * (n + 1) * (n + 1)});
  EXPECT_EQ(get(gradient(slope, x)), Doubles{root * 6 * n * (n + 1)});
}

TEST_F(Collectives, WorkInLoopsAndEagerGraphs) {
  for (const Graph& graph : {g, Graph::eager()}) {
    const Output x = constant(graph, 1.0);
    const Output y = repeat(3, {x}, [&](const Output&, const Outputs& state) {
      return Outputs{cluster.all_reduce_sum(state[0])};
    })[0];
    const std::vector<Tensor> got = Session(graph).run({y, gradient(y, x)});
    EXPECT_EQ(got[0].item<double>(), std::pow(ranks, 3));
    EXPECT_EQ(got[1].item<double>(), std::pow(ranks, 3));
  }
}

TEST_F(Collectives, EachRankDrawsItsOwnNumbers) {
  const Doubles draws = get(cluster.all_gather(random_uniform(g, {4}, kF64)));
  EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), 4U * ranks);
  const Doubles eager =
      doubles_of(cluster.all_gather(random_uniform(Graph::eager(), {4}, kF64)).value());
  EXPECT_EQ(std::set(eager.begin(), eager.end()).size(), 4U * ranks);
}

TEST_F(Collectives, RefuseWhatCannotBeSent) {
  const Output word = constant(g, Tensor(std::string("word"))), one = constant(g, 1.0);
  EXPECT_TRUE(refuses([&] { cluster.all_reduce_sum(one > 0); }, {"all_reduce_sum", "bool"}));
  EXPECT_TRUE(refuses([&] { cluster.all_gather(one); }, {"all_gather", "rank"}));
  EXPECT_TRUE(refuses([&] { cluster.broadcast(word); }, {"broadcast", "strings"}));
  EXPECT_TRUE(refuses([&] { cluster.broadcast(one, ranks); }, {"broadcast", "root"}));
}

class OutOfStep : public OnEveryRank {
  void SetUp() override {
    if (ranks == 1) GTEST_SKIP() << "needs several ranks";
  }
  void TearDown() override {
    EXPECT_EQ(get(cluster.all_reduce_sum(constant(g, 1))), Doubles{1.0 * ranks});
  }
};

TEST_F(OutOfStep, AShapeThatDiffersIsNamedOnEveryRank) {
  const Output sum = cluster.all_reduce_sum(ones(g, {rank == 1 ? 4 : 3})).named("total");
  EXPECT_TRUE(refuses([&] { get(sum); }, {"\"total\"", "rank 0 has a sum of float32[3]",
                                          "rank 1 has a sum of float32[4]"}));
}

TEST_F(OutOfStep, SoIsAnOperationThatDiffers) {
  const Output x = ones(g, {3}), y = rank == 0 ? cluster.all_gather(x) : cluster.broadcast(x);
  EXPECT_TRUE(refuses([&] { get(y); }, {"a gather", "a broadcast"}));
}

TEST_F(OutOfStep, SoIsAnotherSumOfTheSameShape) {
  const Outputs sums{cluster.all_reduce_sum(ones(g, {})), cluster.all_reduce_sum(zeros(g, {}))};
  EXPECT_TRUE(refuses([&] { get(sums[rank % 2]); }, {"\"AllReduceSum\"", "\"AllReduceSum_1\""}));
}

TEST_F(OutOfStep, AMissingFeedOnOneRankFailsTheRunOnAll) {
  const Output x = placeholder(g, kF64, {}, "x"), sum = cluster.all_reduce_sum(x);
  EXPECT_TRUE(rank == 1 ? refuses([&] { get(sum); }, {"\"x\""})
                        : refuses(
                              [&] {
                                get(sum, {{x, 1.0}});
                              },
                              {"on rank 1", "\"x\""}, kUnavailable));
}

TEST_F(OutOfStep, AFailedUpdateOnOneTaskStopsTheNextSave) {
  const Output index = placeholder(g, kI32, {});
  const Operation update = [&] {
    const Scope second = g.device("/task:1");
    return variable(g, "w", ones(g, {2})).scatter_add(index, 1).op();
  }();
  Session session(g);
  session.initialize();
  const std::filesystem::path file = shared_path();
  if (rank == 1) {
    EXPECT_TRUE(refuses([&] { session.run(update, {{index, 7}}); }, {"7"}));
  } else {
    session.run(update, {{index, 7}});
    EXPECT_TRUE(refuses([&] { session.save(file); }, {"on rank 1", "7"}, kUnavailable));
  }
  EXPECT_FALSE(exists(file));
}

TEST_F(OutOfStep, AVariableThatDiffersIsNamedInAnyBucket) {
  const Variable a = variable(g, "a", ones(g, {2})), c = variable(g, "c", ones(g, {2}));
  const Variable b = variable(g, "b", rank == 1 ? ones(g, {3, 2}) : ones(g, {2, 3}));
  for (const int64_t bucket_bytes : {1, 1000}) {
    const Operation train = Sgd().apply_gradients(
        cluster.average({{a * 2, a}, {b * 2, b}, {c * 2, c}}, {bucket_bytes}));
    Session session(g);
    session.initialize();
    EXPECT_TRUE(refuses([&] { session.run(train); }, {"\"b\" float32[2,3]", "\"b\" float32[3,2]"}));
    EXPECT_EQ(doubles_of(session.run(a)), (Doubles{1, 1}));
  }
}

TEST_F(OutOfStep, OneRanksErrorReachesTheOthersAndChangesNoVariable) {
  const Output index = placeholder(g, kI32, {});
  const Variable a = variable(g, "a", 1.0), b = variable(g, "b", 1.0);
  const Output early = a * 2, late = gather(stack({b}), index);
  const Operation train = Sgd().apply_gradients(cluster.average({{early, a}, {late, b}}, {1}));
  Session session(g);
  session.initialize();
  const auto step = [&] { session.run(train, {{index, rank == 1 ? 7 : 0}}); };
  EXPECT_TRUE(rank == 1 ? refuses(step, {"7"}) : refuses(step, {"on rank 1", "7"}, kUnavailable));
  EXPECT_EQ(session.run(a).item<double>(), 1);
  EXPECT_TRUE(refuses([&] { session.run(train, {{index, 7}}); }, {"7"}));
}

}  // namespace
}  // namespace ebb::test
