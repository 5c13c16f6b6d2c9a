// Variables and random streams: a run is a transaction.
#include <atomic>
#include <chrono>
#include <thread>

#include "session/fixture.h"

namespace ebb::test {
namespace {

using State = OnEachBackend;
EBB_ON_EACH_BACKEND(State);

std::atomic<int> dawdles = 0;

// `x`, by way of an op that takes long enough for the runs of several threads to overlap.
Output dawdle(const Output& x) {
  [[maybe_unused]] static const bool kRegistered = [] {
    register_op({
        .type = "Dawdle",
        .infer =
            [](const Outputs& in, const Attrs&) {
              return std::vector<TensorType>{{in[0].dtype(), in[0].shape()}};
            },
        .compute =
            [](const std::vector<Tensor>& in, const Attrs&) {
              ++dawdles;
              std::this_thread::sleep_for(std::chrono::milliseconds(2));
              return in;
            },
        .stateful = true,
    });
    return true;
  }();
  dawdles = 0;
  return x.graph().add("Dawdle", {x}).output(0);
}

TEST_P(State, InitializeFillsOnlyWhatIsMissing) {
  const Variable a = variable(g, "a", 1.0);
  EXPECT_TRUE(
      refuses([&] { get(a + 1); }, {"\"a\" float64[]", "initialize()"}, kFailedPrecondition));
  EXPECT_TRUE(refuses([&] { get(a.assign_add(1)); }, {"\"a\""}, kFailedPrecondition));
  session.initialize();
  get(a.assign(5));
  const Variable b = variable(g, "b", a * 2), c = variable(g, "c", b.read() + a);
  session.initialize();
  EXPECT_EQ(get(stack({a, b, c})), (Doubles{5, 10, 15}));
  session.run(global_variables_initializer(g));
  EXPECT_EQ(get(stack({a, b, c})), (Doubles{1, 2, 3}));
}

TEST_P(State, InitialValuesMayBeFedOrDrawn) {
  const Output given = placeholder(g, DType::kFloat64, {2});
  const Variable v = variable(g, "v", given + random_uniform(g, {2}, DType::kFloat64));
  const Variable copy = variable(g, "copy", v);
  session.initialize({{given, vector_of({10, 20})}});
  EXPECT_EQ(get(floor(v)), (Doubles{10, 20}));
  EXPECT_EQ(get(copy), get(v));
}

TEST_P(State, AssignmentsApplyInTheOrderTheyWereAdded) {
  const Variable v = variable(g, "v", 1.0);
  const Output first = v.assign_add(1), second = v.assign_add(10);
  const Output seen = [&] {
    const Scope after = g.control_dependencies({(first * 2).op()});
    return v.read();
  }();
  session.initialize();
  EXPECT_EQ(get(stack({second, first, v, seen, v.read()})), (Doubles{12, 2, 1, 2, 1}));
  EXPECT_EQ(get(v), Doubles{12});
}

TEST_P(State, AVariableIsItsValueAtTheStartOfTheRun) {
  const Variable v = variable(g, "v", 1.0F);
  const Output bump = v.assign_add(1);
  session.initialize();
  const std::vector<Tensor> first = session.run({v, bump});
  EXPECT_EQ(get(bump), Doubles{3});
  EXPECT_EQ(first[0].item<float>(), 1);
  EXPECT_EQ(first[1].item<float>(), 2);
}

TEST_P(State, TwoVariablesSwapEveryTime) {
  const Variable a = variable(g, "a", 1.0F), b = variable(g, "b", 2.0F);
  const Operation swap = group_ops({a.assign(b).op(), b.assign(a).op()});
  const Output both = stack({a, b});
  session.initialize();
  for (int i = 0; i < 200; ++i) {
    session.run(swap);
    ASSERT_EQ(get(both), (i % 2 == 0 ? Doubles{2, 1} : Doubles{1, 2}));
  }
}

TEST_P(State, AFedVariableIsStillAssignedFromItsOwnValue) {
  const Variable v = variable(g, "v", 1.0);
  session.initialize();
  EXPECT_EQ(get(v.assign_add(v * 2), {{v, 100.0}}), Doubles{201});
}

TEST_P(State, ALateFailureUndoesEverything) {
  const Variable w = variable(g, "w", vector_of({1, 2}));
  const Output id = placeholder(g, DType::kInt32, {}),
               draw = random_uniform(g, {}, DType::kFloat64);
  const Output picked = gather(w.assign_add({1.0, 1.0}), id) + 0 * draw;
  session.initialize();
  EXPECT_TRUE(refuses([&] { get(picked, {{id, 2}}); }, {"GatherV2", "2"}));
  EXPECT_EQ(get(w), (Doubles{1, 2}));
  EXPECT_EQ(get(draw), doubles_of(Session(g).run(draw)));
  EXPECT_EQ(get(picked, {{id, 1}}), Doubles{3});
}

TEST_P(State, DrawsDependOnTheSeedAndNameAlone) {
  const Output draw = random_uniform(g, {100}).named("noise");
  const Graph other;
  random_uniform(other, {3});
  const Output same = random_uniform(other, {100}).named("noise");
  const Doubles first = get(draw);
  EXPECT_EQ(doubles_of(Session(other).run(same)), first);
  EXPECT_NE(doubles_of(Session(other, {.seed = 1}).run(same)), first);
  EXPECT_NE(get(draw), first);
}

TEST_P(State, UpdatesFromSeveralThreadsAllCount) {
  const Variable count = variable(g, "count", 0);
  const Output x = vector_placeholder(), total = reduce_sum(x * x), bump = count.assign_add(1);
  session.initialize();
  std::vector<std::thread> callers;
  for (int t = 1; t <= 4; ++t) {
    callers.emplace_back([&, t] {
      for (int i = 0; i < 500; ++i) {
        ASSERT_EQ(session.run({total, bump}, {{x, vector_of(Doubles(t, 2))}})[0].item<double>(),
                  4 * t);
        if (i % 100 != 0) continue;
        ASSERT_EQ(get(constant(g, i) + t), Doubles{1.0 * i + t});  // The graph grows.
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(get(count), Doubles{2000});
}

TEST_P(State, ManyReadsFollowManyAssignments) {
  std::vector<Variable> all;
  std::vector<Operation> even;
  Outputs fetches;
  Doubles expected;
  for (int i = 0; i < 2000; ++i) {
    const Variable& v = all.emplace_back(variable(g, "v", i));
    if (i % 2 == 0) even.push_back(v.assign_add(v).op());
    fetches.push_back(v.assign_add(1));
    expected.push_back((i % 2 == 0 ? 2 * i : i) + 1);
  }
  const Scope after = g.control_dependencies(even);
  for (int k = 0; k < 2000; ++k) {
    const int i = k * 7 % 2000;
    fetches.push_back(all[i].read());
    expected.push_back(i % 2 == 0 ? 2 * i : i);
  }
  session.initialize();
  EXPECT_EQ(get(stack(fetches)), expected);
}

TEST_P(State, OverlappingReadersLetAnUpdateThrough) {
  const Variable done = variable(g, "done", false);
  const Output seen = dawdle(done), finish = done.assign(true);
  session.initialize();
  std::vector<std::thread> readers(8);
  for (std::thread& reader : readers) {
    reader = std::thread([&] {
      for (int i = 0; i < 5000; ++i) {
        if (session.run(seen).item<bool>()) return;
      }
      ADD_FAILURE() << "The update is still waiting.";
    });
  }
  while (dawdles < 16) std::this_thread::yield();
  session.run(finish);
  for (std::thread& reader : readers) reader.join();
}

TEST_P(State, SeveralThreadsInitializeAVariableOnce) {
  const Variable count = variable(g, "count", dawdle(constant(g, 0)));
  const Output bump = count.assign_add(1);
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      session.initialize();
      session.run(bump);
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(dawdles, 1);
  EXPECT_EQ(get(count), Doubles{4});
}

}  // namespace
}  // namespace ebb::test
