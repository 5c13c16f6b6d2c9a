// Models that device() scopes split over ranks, against the same models in one process.
#include <random>

#include "mpi/helpers.h"

namespace ebb::test {
namespace {

class Tasks : public OnEveryRank {
 public:
  Scope on(int task) const { return g.device(fmt::format("/job:worker/task:{}", task % ranks)); }
};

struct TwoLayers {
  // Each device is "" for a model in one piece.
  TwoLayers(const std::string& first, const std::string& second) {
    Output hidden;
    {
      const Scope on = g.device(first);
      w = variable(g, "w", wavy({3, 4}));
      hidden = tanh(matmul(x, w).named("first_product"));
    }
    const Scope on = g.device(second);
    v = variable(g, "v", wavy({4, 2}, 1));
    loss = reduce_mean(square(matmul(hidden, v).named("second_product") - 1));
  }

  Operation train() const {
    Adam adam({.learning_rate = 0.1});
    return adam.apply_gradients(clip_by_global_norm(adam.compute_gradients(loss), 0.5));
  }
  Output everything() const {
    const Output dw = gradient(loss, w), dv = gradient(loss, v), ddv = gradient(square(dw), v);
    return concat({flatten(loss), flatten(dw), flatten(dv), flatten(ddv), flatten(w)}, 0);
  }

  Graph g;
  Output x = placeholder(g, kF64, {-1, 3}), loss;
  Variable w, v;
};

TEST_F(Tasks, ASplitModelHasTheLossGradientsAndStepsOfAWholeOne) {
  const auto outcome = [](const TwoLayers& model) {
    const Operation train = model.train();
    const Output everything = model.everything();
    Session session(model.g);
    session.initialize();
    for (int i = 0; i < 5; ++i) {
      session.run(train, {{model.x, wavy({2 + i, 3})}});
      session.initialize();  // Which has nothing left to do, on any rank.
    }
    return doubles_of(session.run(everything, {{model.x, wavy({5, 3})}}));
  };
  const Doubles split = outcome({"/task:0", fmt::format("/task:{}", ranks - 1)});
  EXPECT_THAT(split, close_to(outcome({"", ""})));
}

TEST_F(Tasks, ARankRunsOnlyItsOwnOperations) {
  const TwoLayers model("/task:0", fmt::format("/task:{}", ranks - 1));
  const Operation train = model.train();
  Session session(model.g);
  session.initialize();
  Callable step = session.prepare({model.x}, {train});
  step(wavy({5, 3}));
  const std::string plan = step.explain();
  const auto computes = [&](const std::string& product) {
    return plan.find("ops: " + product) != std::string::npos;
  };
  EXPECT_EQ(computes("first_product"), rank == 0) << plan;
  EXPECT_EQ(computes("second_product"), rank == ranks - 1) << plan;
}

TEST_F(Tasks, RandomPlacementsChangeNoValue) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same on every rank.
  for (int round = 0; round < 30; ++round) {
    const auto outcome = [&, seed = random()](bool split) {
      std::mt19937 choose(seed);
      const Graph graph;
      const Output x = placeholder(graph, kF64, {-1});
      Outputs values{x};
      for (int i = 0; i < 12; ++i) {
        const auto task = choose() % (ranks + 1);
        const Scope on = graph.device(split && task > 0 ? fmt::format("/task:{}", task - 1) : "");
        const Output a = values[choose() % values.size()], b = values[choose() % values.size()];
        const auto step = [&](const Output&, const Outputs& s) { return Outputs{sin(s[0] * b)}; };
        const Outputs options{a * b + variable(graph, "w", wavy({3}, i)), sin(a) - reduce_mean(b),
                              repeat(2, {a}, step)[0], a + gather(b, {2, 0, 0})};
        values.push_back(options[choose() % options.size()]);
      }
      const Output loss = reduce_sum(sin(add_n(values) + variable(graph, "last", 0.5)));
      const Operation train = Sgd({.learning_rate = 0.1, .momentum = 0.5}).minimize(loss);
      Session session(graph);
      session.initialize();
      for (int i = 0; i < 2; ++i) session.run(train, {{x, wavy({3})}});
      return doubles_of(session.run(gradient(loss, x), {{x, wavy({3})}}));
    };
    EXPECT_THAT(outcome(true), close_to(outcome(false), 1e-8)) << "round " << round;
  }
}

// y = w^3, by a loop on another task than its variable's, differentiated in the variable's scope.
TEST_F(Tasks, ALoopUsesAnotherTasksVariableAndKeepsItsGradient) {
  const Scope first = on(0);
  const Variable w = variable(g, "w", 2.0);
  const Output y = [&] {
    const Scope second = on(1);
    return repeat(3, {constant(g, 1.0)},
                  [&](const Output&, const Outputs& s) { return Outputs{s[0] * w}; })[0];
  }();
  const Output slope = gradient(y, w);
  Session session(g);
  session.initialize();
  EXPECT_EQ(session.run(slope).item<double>(), 12);
}

TEST_F(Tasks, AReadWaitsForAnAssignmentByWayOfAnotherTask) {
  const Variable count = [&] {
    const Scope first = on(0);
    return variable(g, "count", 1);
  }();
  const Output counted = count.assign_add(1);
  const Scope second = on(1);
  const Scope after = g.control_dependencies({(counted * 2).op()});
  const Output seen = count.read();
  Session session(g);
  session.initialize();
  EXPECT_EQ(session.run(seen).item<int32_t>(), 2);
  EXPECT_EQ(session.run(count).item<int32_t>(), 2);
}

TEST_F(Tasks, WhatHasNoTaskIsTheSameOnEveryRank) {
  const Variable shared = variable(g, "shared", random_normal(g, {4}, kF64));
  const Output mask = dropout(ones_like(shared), 0.5);
  const Output loss = [&] {
    const Scope last = on(ranks - 1);
    return reduce_sum(square(shared * mask));
  }();
  const Operation train = Sgd().minimize(loss);
  const Output all = cluster.all_gather(shared);
  Session session(g);
  session.initialize();
  session.run(train);
  EXPECT_TRUE(is_shared(session.run(shared)));
  const Tensor gathered = session.run(all);
  EXPECT_EQ(doubles_of(gathered.rows(0, 4)), doubles_of(gathered.rows(4L * ranks - 4, 4L * ranks)));
}

TEST_F(Tasks, ACheckpointOfASplitModelRestoresWholeOrSplitOtherwise) {
  const std::string last = fmt::format("/task:{}", ranks - 1);
  const std::filesystem::path file = shared_path();
  // Three steps, with a checkpoint after two; or else only the third.
  const auto outcome = [&](const TwoLayers& model, bool saves) {
    const Operation train = model.train();
    const Output everything = model.everything();
    const Feeds feeds{{model.x, wavy({5, 3})}};
    Session session(model.g);
    if (saves) {
      session.initialize();
      for (int i = 0; i < 2; ++i) session.run(train, feeds);
      session.save(file);
    } else {
      session.restore(file);
      session.initialize();
    }
    session.run(train, feeds);
    return doubles_of(session.run(everything, feeds));
  };
  const Doubles expected = outcome({"/task:0", last}, true);
  EXPECT_THAT(outcome({"", ""}, false), close_to(expected));
  EXPECT_THAT(outcome({last, "/task:0"}, false), close_to(expected));
  if (shared_path() == file && rank == 0) remove(file);
}

TEST_F(Tasks, AMissingTaskIsRefusedUnlessPlacementIsSoft) {
  const Scope beyond = g.device(fmt::format("/task:{}", ranks));
  const Output y = sqrt(constant(g, 4.0));
  EXPECT_TRUE(refuses([&] { get(y); }, {fmt::format("is placed on task {}", ranks)}, kUnavailable));
  EXPECT_EQ(Session(g, {.soft_placement = true}).run(y).item<double>(), 2);
}

TEST_F(Tasks, WhatCannotBeSplitIsRefused) {
  if (ranks == 1) GTEST_SKIP() << "needs several ranks";
  const Output looped = repeat(2, {constant(g, 1.0)}, [&](const Output&, const Outputs& state) {
    const Scope second = on(1);
    return Outputs{sin(state[0])};
  })[0];
  EXPECT_TRUE(refuses([&] { get(looped); }, {"Sin", "While", "one task"}, kUnimplemented));

  const Scope first = on(0);
  const Output sum = cluster.all_reduce_sum(constant(g, 1.0));
  EXPECT_TRUE(refuses([&] { get(sum); }, {"AllReduceSum", "every rank"}));
  const TensorArray array = TensorArray(g, kF64, 1).write(0, constant(g, 1.0));
  const Scope second = on(1);
  EXPECT_TRUE(refuses([&] { get(array.read(0)); }, {"TensorArray", "task 1"}, kUnimplemented));
}

}  // namespace
}  // namespace ebb::test
