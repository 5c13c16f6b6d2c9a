// A Session on an eager graph, and several threads.
#include <thread>

#include "eager/expect.h"

namespace ebb::test {
namespace {

TEST(EagerSessions, ShareTheVariablesAndRunOperationsAgain) {
  const Graph g = Graph::eager();
  const Variable w = variable(g, "w", 2.0), none = variable(g, "none", zeros(g, {0, 2}));
  const Output x = constant(g, 3.0), y = w * x;
  Session session(g), other(g, {.backend = Backend::kReference});
  Callable product = session.prepare({x}, {w * x});
  EXPECT_THAT(numbers(session.run(y, {{x, 5.0}})), near({10}));
  const Output grown = w.assign_add(x);
  EXPECT_THAT(numbers(product(2.0)[0]), near({10}));
  other.run(grown, {{x, 10.0}});
  EXPECT_THAT(numbers(product(2.0)[0]), near({30}));
  EXPECT_THAT(numbers(stack({w, y, grown})), near({15, 6, 5}));
  EXPECT_EQ(session.run(none.assign(none)).shape(), (Shape{0, 2}));
}

TEST(EagerSessions, TrainThroughPlaceholders) {
  const Graph g = Graph::eager();
  const Variable w = variable(g, "w", 0.0);
  const Output target = placeholder(g, kF64, {});
  const Operation train = Adam({.learning_rate = 0.25}).minimize(square(w - target));
  EXPECT_THAT(numbers(g.output("Adam/steps")), near({0}));
  Session(g).run(train, {{target, 3.0}});
  EXPECT_THAT(numbers(w), near({0.25}, 1e-8));  // Adam's first step is its rate.
}

TEST(EagerSessions, InitializeVariablesFromFeeds) {
  const Graph g = Graph::eager();
  const Output x = placeholder(g, kF64, {});
  const Variable a = variable(g, "a", x), b = variable(g, "b", a * 2), c = variable(g, "c", 1.0);
  EXPECT_TRUE(refuses([&] { (b + 1).value(); }, {"\"b\"", "Session::initialize()"},
                      Error::Code::kFailedPrecondition));
  c.assign(7);
  Session(g).initialize({{x, 4.0}});
  EXPECT_THAT(numbers(stack({a, b, c})), near({4, 8, 7}));
}

TEST(EagerSessions, TakeOtherShapesOnlyThroughAPlaceholderWithDefault) {
  const Graph g = Graph::eager();
  const Output given = constant(g, {1.0, 0.0, 2.0}), x = placeholder_with_default(given, {-1});
  const Output y = reduce_sum(square(gather_nd(x, nonzero(x)))), dx = gradient(y, x);
  EXPECT_THAT(numbers(dx), near({2, 0, 4}));
  Session session(g);
  EXPECT_THAT(numbers(session.run(dx, {{x, Tensor({2}, {0.0, 5.0})}})), near({0, 10}));

  EXPECT_TRUE(refuses(
      [&] {
        session.run(nonzero(given), {{given, Tensor::zeros(kF64, {3})}});
      },
      {"Where", "int64[0,1]", "int64[2,1]"}));
  const Output begin = constant(g, {1}), part = slice(given, begin, {1});
  EXPECT_TRUE(refuses([&] { session.run(part, {{begin, Tensor({1}, {2})}}); }, {"cannot be fed"}));
}

TEST(EagerSessions, NeverMistakeANewOperationForAForgottenOne) {
  const Graph g = Graph::eager();
  Session session(g);
  for (int64_t i = 1; i <= 50; ++i) {
    const Variable v = variable(g, "v", ones(g, {i}, kF64));
    ASSERT_THAT(numbers(session.run(reduce_sum(v) + i)), near({2.0 * i}));
  }
  EXPECT_TRUE(g.operations().empty());
}

TEST(EagerThreads, AddRunLookAndForgetAtOnce) {
  constexpr int kSteps = 300;
  const Graph g = Graph::eager();
  const Variable counts = variable(g, "counts", zeros(g, {500}, kF64));
  const Output one = placeholder(g, kF64, {}), add = counts.scatter_add({0}, one);
  Session session(g);
  {
    std::vector<std::jthread> threads;
    for (int t = 1; t <= 2; ++t) {
      threads.emplace_back([&, t] {
        for (int i = 0; i < kSteps; ++i) {
          const Scope scope = g.name_scope("thread");
          const Variable own = variable(g, "own", 1.0 * i);
          const Output before = counts.read();
          counts.scatter_add({t}, 1);
          EXPECT_THAT(numbers(gradient(own * own * before[t], own)), near({2.0 * i * i}));
        }
      });
    }
    threads.emplace_back([&] {
      for (int i = 0; i < kSteps; ++i) session.run(add, {{one, 1.0}});
    });
    threads.emplace_back([&] {
      for (int i = 0; i < kSteps; ++i) {
        for (const Operation& op : g.operations()) EXPECT_EQ(g.operation(op.name()), op);
        EXPECT_FALSE(global_variables(g).empty());
      }
    });
  }
  EXPECT_THAT(numbers(slice(counts, {0}, {4})), near({kSteps, kSteps, kSteps, 0}));
}

}  // namespace
}  // namespace ebb::test
