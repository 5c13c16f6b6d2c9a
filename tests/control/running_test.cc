// What loops and branches compute, and what they do to variables and random draws.
#include <atomic>
#include <numeric>
#include <set>
#include <thread>

#include "control/helpers.h"

namespace ebb::test {
namespace {

using testing::HasSubstr;
using testing::Not;

using Control = OnEachBackend;
EBB_ON_EACH_BACKEND(Control);

TEST_P(Control, RunsOnlyTheTakenBranch) {
  const Output index = placeholder(g, kI32, {}), values = constant(g, {10.0, 20.0});
  const Output y = cond(
      index < 2, [&] { return Outputs{gather(values, index)}; },
      [&] { return Outputs{constant(g, -1.0)}; })[0];
  EXPECT_EQ(get(y, {{index, 1}}), Doubles{20});
  EXPECT_EQ(get(y, {{index, 5}}), Doubles{-1});
}

TEST_P(Control, LeavesOutInvariantWorkThatNoIterationReaches) {
  const Output index = placeholder(g, kI32, {}), count = placeholder(g, kI32, {});
  const Output values = constant(g, {10.0, 20.0});
  const Output y = repeat(count, {constant(g, 0.0)},
                          [&](auto&, auto& s) { return Outputs{s[0] + gather(values, index)}; })[0];
  EXPECT_EQ(get(y, {{index, 5}, {count, 0}}), Doubles{0});
  EXPECT_EQ(get(y, {{index, 1}, {count, 3}}), Doubles{60});
  EXPECT_TRUE(refuses(
      [&] {
        get(y, {{index, 5}, {count, 1}});
      },
      {"\"while\", iteration 0", "index 5"}));
}

TEST_P(Control, NeedsNoFeedForStateThatIsNotFetched) {
  const Output unfed = placeholder(g, kF64, {});
  const Outputs end = repeat(3, {constant(g, 1.0), unfed}, [&](auto&, auto& s) {
    return Outputs{s[0] * 2, s[1] + unfed};
  });
  EXPECT_EQ(get(end[0]), Doubles{8});
  EXPECT_TRUE(refuses([&] { get(end[1]); }, {"needs a value for the placeholder"}));
}

TEST_P(Control, SeesFedConstantsVariablesAndResults) {
  const Output rate = constant(g, 2.0);
  const Variable shift = variable(g, "shift", 1.0);
  const Outputs end = repeat(2, {constant(g, 1.0), constant(g, 1.0)}, [&](auto&, auto& s) {
    return Outputs{s[0] * rate + shift, s[1] * 3};
  });
  EXPECT_TRUE(refuses([&] { get(end[0]); }, {"\"shift\"", "not initialized"}, kFailedPrecondition));
  session.initialize();
  EXPECT_EQ(get(end[0]), Doubles{7});
  EXPECT_EQ(get(end[0], {{rate, 3.0}, {shift, 0.0}}), Doubles{9});
  EXPECT_EQ(get(end[0] + end[1], {{end[0], 100.0}}), Doubles{109});
}

TEST_P(Control, FollowsShapesFromCallToCall) {
  const Output x = vector_placeholder();
  const Output sums = scan([](const Output& total, const Output& next) { return total + next; }, x,
                           constant(g, 0.0));
  Callable call = session.prepare({x}, {sums, gradient(sums, x)});
  for (const Doubles& given : {Doubles{1, 2, 3}, Doubles{}, Doubles{5}, Doubles{3, 2, 1}}) {
    Doubles totals(given.size()), slopes;
    std::partial_sum(given.begin(), given.end(), totals.begin());
    for (size_t left = given.size(); left > 0; --left) slopes.push_back(static_cast<double>(left));
    const std::span<const Tensor> results = call(vector_of(given));
    EXPECT_EQ(doubles_of(results[0]), totals);
    EXPECT_EQ(doubles_of(results[1]), slopes);
  }
}

TEST_P(Control, KeepsStaticShapes) {
  const Output rows = placeholder(g, kF64, {5, -1, 3}), start = placeholder(g, kF64, {-1, 3});
  EXPECT_EQ(scan([](const Output& a, const Output& b) { return a + b; }, rows, start).shape(),
            (Shape{5, -1, 3}));
  const Output either = cond(
      constant(g, true), [&] { return Outputs{start}; },
      [&] {
        return Outputs{zeros(g, {2, 3}, kF64)};
      })[0];
  EXPECT_EQ(either.shape(), (Shape{-1, 3}));
  EXPECT_EQ(TensorArray(g, kF64, 4, {2}).stack().shape(), (Shape{4, 2}));
}

TEST_P(Control, CarriesStrings) {
  const Output words = constant(g, Tensor({3}, std::vector<std::string>{"a", "b", "c"}));
  const Output other = constant(g, std::string("-"));
  const Output found = scan(
      [&](Output last, Output word) {
        return cond(
            equal(word, std::string("b")), [&] { return Outputs{last}; },
            [&] { return Outputs{word}; })[0];
      },
      words, other);
  EXPECT_EQ(session.run(found).to_vector<std::string>(), (std::vector<std::string>{"a", "a", "c"}));
}

// Large enough to be updated in place.
TEST_P(Control, NeverChangesAValueThatIsStillRead) {
  const Output x = vector_placeholder(), start = x * 2;
  const Outputs end = repeat(3, {start, start, x}, [&](auto&, auto& s) {
    return Outputs{s[0] + 1, s[0], s[2] + s[1]};
  });
  const Tensor given = vector_of(Doubles(2000, 1));
  const std::vector<Tensor> found =
      session.run(Outputs{end[0], end[1], end[2], start}, {{x, given}});
  for (const auto& [at, value] : {std::pair(0, 5.0), {1, 4.0}, {2, 8.0}, {3, 2.0}}) {
    EXPECT_EQ(doubles_of(found[at]), Doubles(2000, value));
  }
  EXPECT_EQ(doubles_of(given), Doubles(2000, 1));
}

TEST_P(Control, ArraysAreValues) {
  const TensorArray one =
      TensorArray(g, kF64, 2).write(0, constant(g, 1.0)).write(1, constant(g, 2.0));
  const TensorArray other = one.write(0, constant(g, 5.0));
  const Output flow = repeat(2, {one.flow()}, [&](auto& i, auto& s) {
    return Outputs{TensorArray(s[0]).write(i, one.read(1 - i)).flow()};
  })[0];
  EXPECT_EQ(get(concat({one.stack(), other.stack(), TensorArray(flow).stack()}, 0)),
            (Doubles{1, 2, 5, 2, 2, 1}));
  EXPECT_EQ(session.run(TensorArray(g, kF64, 0, {3}).stack()).shape(), (Shape{0, 3}));
}

TEST_P(Control, AnArrayIsWrittenInAnyOrder) {
  constexpr int kSize = 101;
  const Output flow = repeat(kSize, {TensorArray(g, kI32, kSize).flow()}, [&](auto& i, auto& s) {
    const Output at = floor_mod(50 + i * 37, kSize);
    return Outputs{TensorArray(s[0]).write(at, at * at).flow()};
  })[0];
  Doubles squares;
  for (int i = 0; i < kSize; ++i) squares.push_back(i * i);
  EXPECT_EQ(get(TensorArray(flow).stack()), squares);
}

TEST_P(Control, AssignsInOrder) {
  const Variable v = variable(g, "v", 1.0);
  const Output before = v.assign_add(1);
  const Outputs end = repeat(3, {constant(g, 0.0), constant(g, 0.0)}, [&](auto&, auto& s) {
    v.assign(v.read() * 2);
    return Outputs{s[0] + v.read(), s[1] + v};
  });
  const Output after = v.assign_add(100);
  session.initialize();
  EXPECT_EQ(get(stack({before, end[0], end[1], after})), (Doubles{2, 4 + 8 + 16, 3, 116}));
  EXPECT_EQ(get(v), Doubles{116});
  get(end[1]);
  EXPECT_EQ(get(v), Doubles{116 * 8});
}

TEST_P(Control, AssignsInConditionsBranchesAndInnerLoops) {
  const Variable tests = variable(g, "tests", 0), odd = variable(g, "odd", 0);
  const auto body = [&](const Outputs& s) {
    const auto count = [&] {
      return repeat(2, s, [&](auto&, auto& same) { return odd.assign_add(1), same; });
    };
    return Outputs{cond(equal(floor_mod(s[0], 2), 1), count, [&] { return s; })[0] + 1};
  };
  const Output end =
      while_loop([&](auto&) { return tests.assign_add(1) <= 5; }, body, {constant(g, 0)})[0];
  session.initialize();
  EXPECT_EQ(get(end), Doubles{5});
  EXPECT_EQ(get(stack({tests, odd})), (Doubles{6, 4}));
}

TEST_P(Control, AssignsOnceWhenOnlyAGradientIsFetched) {
  const Variable calls = variable(g, "calls", 0);
  const Output x = constant(g, 3.0);
  const auto counted_square = [&](const Outputs& in) {
    calls.assign_add(1);
    return Outputs{in[0] * in[0]};
  };
  const Output y = repeat(2, {x}, [&](auto&, auto& s) { return recompute(counted_square, s); })[0];
  session.initialize();
  EXPECT_EQ(get(gradient(y, x)), Doubles{108});
  EXPECT_EQ(get(gradient(recompute(counted_square, {x})[0], x)), Doubles{6});
  EXPECT_EQ(get(calls), Doubles{3});
}

TEST_P(Control, AFailedLoopChangesNoVariable) {
  const Variable table = variable(g, "table", zeros(g, {1000}, kF64));
  const Output count = placeholder(g, kI32, {});
  const Output done = repeat(
      count, {count}, [&](auto& i, auto& s) { return table.scatter_add(i * 400, 1.0), s; })[0];
  session.initialize();
  EXPECT_TRUE(refuses([&] { get(done, {{count, 4}}); }, {"iteration 3", "index 1200"}));
  EXPECT_EQ(get(reduce_sum(table)), Doubles{0});
  get(done, {{count, 3}});
  EXPECT_EQ(get(gather(table, {0, 1, 400, 800})), (Doubles{1, 0, 1, 1}));
}

TEST_P(Control, TrainsInsideALoop) {
  Variable w;
  Adam inside({.learning_rate = 0.1}), outside({.learning_rate = 0.1});
  const Output steps = repeat(20, {constant(g, 0)}, [&](auto&, auto& s) {
    w = variable(g, "w", ones(g, {2}, kF64) * 2);
    inside.minimize(square(w.read() - 3), {w});
    return s;
  })[0];
  const Variable twin = variable(g, "twin", Tensor({2}, {2.0, 2.0}));
  const Operation step = outside.minimize(square(twin - 3), {twin});
  session.initialize();
  get(steps);
  for (int i = 0; i < 20; ++i) session.run(step);
  EXPECT_THAT(get(w), close_to(get(twin)));
  EXPECT_GT(get(w)[0], 2.9);
}

TEST_P(Control, DrawsAnewInEachIterationAndRun) {
  const auto draws = [&](const Output&, const Output&) {
    return scan([&](auto, auto) { return random_uniform(g, Shape(), kF64); }, range(g, 0, 3),
                constant(g, 0.0));
  };
  const Output all = scan(draws, range(g, 0, 3), zeros(g, {3}, kF64));
  const Doubles first = get(all), second = get(all);
  std::set<double> distinct(first.begin(), first.end());
  distinct.insert(second.begin(), second.end());
  EXPECT_EQ(distinct.size(), 18U);
  EXPECT_EQ(doubles_of(Session(g).run(all)), first);
  EXPECT_NE(doubles_of(Session(g, {.seed = 1}).run(all)), first);
}

TEST_P(Control, TheBackwardPassSeesTheSameDraws) {
  const Output x = constant(g, 1.0);
  const auto scaled = [&](const Outputs& in) {
    return Outputs{in[0] * random_uniform(g, Shape(), kF64)};
  };
  const Output y = repeat(3, {x}, [&](auto&, auto& s) { return recompute(scaled, scaled(s)); })[0];
  const Doubles both = get(stack({y, gradient(y, x)}));
  EXPECT_NEAR(both[0] / both[1], 1, 1e-14);
}

TEST_P(Control, ChecksNumericsInABody) {
  const Output y =
      repeat(5, {constant(g, 2.0)}, [&](auto&, auto& s) { return Outputs{log(s[0])}; })[0];
  Session checking(g, {.backend = GetParam(), .check_numerics = true});
  EXPECT_TRUE(refuses([&] { checking.run(y); }, {"iteration 2", "Log \"while/body/Log\""}));
}

TEST_P(Control, IsCancelledWithoutATrace) {
  const Variable v = variable(g, "v", 0);
  const Output forever = placeholder(g, DType::kBool, {});
  const Output end =
      while_loop([&](const Outputs& s) { return logical_or(forever, s[0] < 3); },
                 [&](auto&) { return Outputs{v.assign_add(1)}; }, {constant(g, 0)})[0];
  session.initialize();
  Callable call = session.prepare({forever}, {end});
  {
    const std::jthread watchdog([&](const std::stop_token& done) {
      for (; !done.stop_requested(); session.cancel()) std::this_thread::yield();
    });
    EXPECT_TRUE(refuses([&] { call(true); }, {"cancelled"}, kCancelled));
  }
  EXPECT_EQ(call(false)[0].item<int32_t>(), 3);
}

TEST_P(Control, RunsOnSeveralThreadsAtOnce) {
  const Output x = placeholder(g, kF64, {});
  const Output slope =
      gradient(repeat(3, {x}, [&](auto&, auto& s) { return Outputs{s[0] * x}; })[0], x);
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads;
    for (const double at : {1.0, 2.0, 3.0}) {
      threads.emplace_back([&, at] {
        for (int i = 0; i < 50; ++i) right += get(slope, {{x, at}})[0] == 4 * at * at * at ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(right, 150);
}

TEST(ControlPlans, TakeInvariantWorkOutOfALoop) {
  const Graph g;
  const Output w = placeholder(g, kF64, {8, 8});
  const Output y = repeat(
      3, {w}, [&](auto&, auto& s) { return Outputs{matmul(s[0], exp(w).named("fixed"))}; })[0];
  Callable call = Session(g).prepare({w}, {y});
  call(wavy({8, 8}));
  const std::string text = call.explain();
  const size_t once = text.find("Once for the whole loop"), each = text.find("In each iteration");
  ASSERT_LT(once, each);
  EXPECT_THAT(text.substr(once, each - once), HasSubstr("while/body/fixed"));
  EXPECT_THAT(text.substr(each), Not(HasSubstr("while/body/fixed")));
}

// The limit counts what a run keeps between its stages.
TEST(ControlMemory, OnlyAGradientKeepsIterationsAndRecomputeKeepsFew) {
  const Graph g;
  const Output x = placeholder(g, kF64, {1024});
  const auto sines = [](int count, const Outputs& start) {
    return repeat(count, start, [](auto&, auto& s) { return Outputs{sin(s[0])}; });
  };
  const Output plain = sines(900, {x})[0];
  const Output thrifty = repeat(30, {x}, [&](auto&, auto& s) {
    return recompute([&](const Outputs& in) { return sines(30, in); }, s);
  })[0];
  const Feeds feeds{{x, wavy({1024})}};
  Session small(g, {.memory_limit = 1 << 20});
  small.run(plain, feeds);
  EXPECT_TRUE(
      refuses([&] { small.run(gradient(plain, x), feeds); }, {"recompute()"}, kResourceExhausted));
  EXPECT_THAT(doubles_of(small.run(gradient(thrifty, x), feeds)),
              close_to(doubles_of(Session(g).run(gradient(plain, x), feeds))));
}

TEST(ControlMemory, RecomputedLayersAreKeptOneAtATime) {
  const Graph g;
  const Output x = placeholder(g, kF64, {1024});
  const auto layer = [](Outputs h) {
    for (int i = 0; i < 20; ++i)
      h[0] = matmul(reshape(sin(h[0]), {-1, 1}), ones(h[0].graph(), {1, 1}, kF64));
    return Outputs{flatten(h[0])};
  };
  Outputs plain{x}, thrifty{x};
  for (int i = 0; i < 20; ++i) {
    plain = layer(plain);
    thrifty = recompute(layer, thrifty);
  }
  const Feeds feeds{{x, wavy({1024})}};
  Session small(g, {.memory_limit = 1 << 20});
  EXPECT_TRUE(refuses([&] { small.run(gradient(plain[0], x), feeds); }, {}, kResourceExhausted));
  EXPECT_THAT(doubles_of(small.run(gradient(thrifty[0], x), feeds)),
              close_to(doubles_of(Session(g).run(gradient(plain[0], x), feeds))));
}

TEST_P(Control, AReadInsideSeesOnlyTheAssignmentsThatItDependsOn) {
  const Variable w = variable(g, "w", 1.0);
  const Output step = w.assign_sub(2);
  const auto read = [&] { return Outputs{w.read()}; };
  const Output unrelated = cond(constant(g, true), read, read)[0];
  const Scope after = g.control_dependencies({step.op()});
  const Output dependent = cond(constant(g, true), read, read)[0];
  session.initialize();
  const std::vector<Tensor> seen = session.run({unrelated, dependent});
  EXPECT_EQ(seen[0].item<double>(), 1);
  EXPECT_EQ(seen[1].item<double>(), -1);
}

TEST(ControlState, RecomputeRunsAStatefulOpOnce) {
  static double ticks = 0;
  register_op({.type = "TickOnce",
               .infer =
                   [](const Outputs&, const Attrs&) {
                     return std::vector<TensorType>{{kF64, {}}};
                   },
               .compute = [](const std::vector<Tensor>&,
                             const Attrs&) { return std::vector<Tensor>{++ticks}; },
               .stateful = true});
  const Graph g;
  const Output x = constant(g, 3.0);
  const Output y = recompute(
      [&](const Outputs& in) { return Outputs{in[0] * g.add("TickOnce", {}).output(0)}; }, {x})[0];
  const std::vector<Tensor> got = Session(g).run({y, gradient(y, x)});
  EXPECT_EQ(got[0].item<double>(), 3);
  EXPECT_EQ(got[1].item<double>(), 1);
}

TEST_P(Control, AnOptimizerOutlivesARefusedBodyThatFirstUsedIt) {
  const Variable w = variable(g, "w", 1.0);
  Adam adam({.learning_rate = 0.25});
  const auto changes_dtype = [&](const Output&, const Outputs& state) {
    adam.minimize(square(w.read()));
    return Outputs{cast(state[0], kI32)};
  };
  EXPECT_TRUE(refuses([&] { repeat(1, {constant(g, 0.0)}, changes_dtype); }, {"dtype"}));
  const Operation train = adam.minimize(square(w));
  session.initialize();
  session.run(train);
  EXPECT_THAT(get(w), close_to({0.75}, 1e-6));
}

TEST_P(Control, AFlowIsNoOperandOfArithmetic) {
  const Output flow = TensorArray(g, kF64, 2).flow();
  EXPECT_TRUE(refuses([&] { flow + 1; }, {"AddV2", "read() or stack()"}));
}

}  // namespace
}  // namespace ebb::test
