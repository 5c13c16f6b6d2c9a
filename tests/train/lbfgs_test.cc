// L-BFGS and its line search.
#include <random>

#include "train/line_search.h"
#include "train/recorded.h"

namespace ebb::test {
namespace {

using State = LbfgsProgress::State;

Output rosenbrock(const Output& x) {
  const Output head = slice(x, {0}, {3}), tail = slice(x, {1}, {3});
  return 100 * square(tail - square(head)) + square(1 - head);
}

TEST(Lbfgs, FollowsPyTorch) {
  const Graph g;
  const Variable x = variable(g, "x", 2 * constant(g, wave(1, {4})));
  Session session(g);
  session.initialize();
  Numbers path;
  const auto note = [&](const LbfgsProgress& /*progress*/) {
    append(path, session.run(x));
    return true;
  };
  const LbfgsProgress end =
      Lbfgs(rosenbrock(x), {}, {.iterations = 25, .history = 3, .keep_going = note})
          .minimize(session);
  expect_numbers(vector_of(path), recorded("lbfgs"), 1e-7);
  EXPECT_EQ(end.state, State::kUnfinished);
  EXPECT_EQ(end.iterations, 25);
  expect_numbers(session.run(reduce_sum(rosenbrock(x))), {end.loss});
}

TEST(Lbfgs, ConvergesWhateverTheScaleOfTheLoss) {
  for (const double scale : {1e-20, 1.0, 1e20}) {
    const Graph g;
    const Variable x = variable(g, "x", zeros(g, {4}, kF64));
    const Lbfgs lbfgs(scale * rosenbrock(x), {}, {.gradient_tolerance = 1e-8 * scale});
    Session session(g);
    session.initialize();
    const LbfgsProgress end = lbfgs.minimize(session);
    EXPECT_EQ(end.state, State::kConverged) << scale;
    EXPECT_LT(end.evaluations, 100) << scale;
    expect_numbers(session.run(x), {1, 1, 1, 1}, 1e-7);
    EXPECT_EQ(lbfgs.minimize(session).iterations, 0);
  }
}

TEST(Lbfgs, TakesFeedsAndVariablesOfEveryKind) {
  const Graph g;
  const Variable table = variable(g, "table", zeros(g, {3, 1})), b = variable(g, "b", 0.0);
  const Variable held = variable(g, "held", 2.0);
  const Output target = placeholder(g, kF32, {2, 1});
  const Output looped = scan([&](const Output& sum, const Output& x) { return sum + x * b; },
                             ones(g, {3}, kF64), constant(g, 0.0))[-1];
  const Output loss = cast(reduce_sum(square(gather(table, {2, 0}) - target)), kF64) +
                      square(looped + b.read() - held) + 1;
  Session session(g);
  session.initialize();
  Lbfgs(loss, {table, b}).minimize(session, {{target, Tensor({2, 1}, {0.3F, -7.0F})}});
  expect_numbers(session.run(table), {-7, 0, 0.3}, 1e-5);
  expect_numbers(session.run(stack({b, held})), {0.5, 2}, 1e-5);
}

TEST(Lbfgs, BacksAwayFromWhereTheLossIsNotFinite) {
  const Graph g;
  const Variable x = variable(g, "x", 0.5);
  Session session(g);
  session.initialize();
  Lbfgs(100 * x - log(x)).minimize(session);  // The first trial is at -0.5.
  expect_numbers(session.run(x), {0.01}, 1e-8);
}

TEST(Lbfgs, StallsAtAKinkAndKeepsItsBestPoint) {
  const Graph g;
  const Variable x = variable(g, "x", 3.0F);
  Session session(g);
  session.initialize();
  const LbfgsProgress end = Lbfgs(maximum(x - 1, 2 - 2 * x) + 1).minimize(session);
  EXPECT_EQ(end.state, State::kStalled);
  expect_numbers(session.run(x), {1}, 1e-5);
}

TEST(Lbfgs, StopsWhenAsked) {
  const Graph g;
  const Variable x = variable(g, "x", zeros(g, {4}, kF64));
  const Lbfgs lbfgs(rosenbrock(x), {},
                    {.keep_going = [](const LbfgsProgress& now) { return now.iterations < 3; }});
  Session session(g);
  session.initialize();
  EXPECT_EQ(lbfgs.minimize(session).iterations, 3);
}

TEST(Lbfgs, RefusesBadArguments) {
  const Graph g;
  const Variable x = variable(g, "x", -1.0), eager = variable(Graph::eager(), "x", 1.0);
  const Output fixed = constant(g, 1.0);
  const Lbfgs undefined(log(x));
  Session session(g);
  session.initialize();
  expect_refused(g, {{"history must be at least 1", [&] { Lbfgs(x, {}, {.history = 0}); }},
                     {"iterations", [&] { Lbfgs(x, {}, {.iterations = -1}); }},
                     {"loss_tolerance", [&] { Lbfgs(x, {}, {.loss_tolerance = -1}); }},
                     {"Lbfgs: no gradient", [&] { Lbfgs{fixed}; }},
                     {"not eager", [&] { Lbfgs{eager}; }},
                     {"start from a finite loss", [&] { undefined.minimize(session); }}});
}

TEST(LineSearch, MeetsTheStrongWolfeConditionsOnBumpyLines) {
  std::mt19937 random(1);
  std::uniform_real_distribution exponent(-3.0, 3.0);
  for (int trial = 0; trial < 2000; ++trial) {
    const double bowl = std::pow(10, exponent(random)), pitch = std::exp(exponent(random));
    const auto line = [&](double t) {
      return train::LinePoint{t, bowl * t * t - t - std::sin(pitch * t),
                              2 * bowl * t - 1 - pitch * std::cos(pitch * t)};
    };
    const train::LinePoint start = line(0);
    const train::LinePoint end = train::search_line(line, start, std::pow(10, exponent(random)));
    ASSERT_LE(end.loss, start.loss + 1e-4 * end.step * start.slope) << trial;
    ASSERT_LE(std::abs(end.slope), -0.9 * start.slope) << trial;
  }
}

}  // namespace
}  // namespace ebb::test
