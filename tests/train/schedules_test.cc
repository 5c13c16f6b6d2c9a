// Learning-rate schedules.
#include "train/recorded.h"

namespace ebb::test {
namespace {

TEST(Schedules, SetTheRateOfEachStepAsPyTorchDoes) {
  const Graph g;
  const Variable step = step_counter(g), w = variable(g, "w", 0.0);
  const std::pair<const char*, Output> cases[] = {
      {"warm_up", warm_up(0.05, step, 4)},
      {"cosine", cosine_decay(0.05, step, 12, 0.01)},
      {"steps", step_decay(0.05, step, {3, 7}, 0.5)},
      {"warm_up_then_cosine", warm_up(cosine_decay(0.05, step - 4, 8), step, 4)},
  };
  for (const auto& [name, rate] : cases) {
    SCOPED_TRACE(name);
    const Operation train =
        group_ops({Sgd({.learning_rate = rate}).minimize(-w), step.assign_add(1).op()});
    Session session(g);
    session.initialize();
    Numbers moves;
    for (int i = 0; i < 13; ++i) {
      const double before = session.run({w, train})[0].item<double>();
      moves.push_back(session.run(w).item<double>() - before);
    }
    expect_numbers(vector_of(moves), recorded(name));
  }
}

TEST(Schedules, HoldAtTheirEdges) {
  const Graph g;
  const Output step = placeholder(g, kF32);
  expect_result(cosine_decay(1, step, 10, 0.25), {0.25}, {{step, 1e9}});
  expect_result(warm_up(2, step, 0), {2}, {{step, 0}});
  expect_result(step_decay(2, step, {}), {2}, {{step, 5}});
  expect_result(step_decay(2, step, {6}, 0), {2}, {{step, 5}});
}

TEST(Schedules, RefuseBadArguments) {
  const Graph g;
  const Variable step = step_counter(g);
  const Output list = zeros(g, {2}), flag = constant(g, true);
  const std::vector<int64_t> unordered{5, 3};
  expect_refused(g, {{"warm_up: steps must be at least 0", [&] { warm_up(1, step, -1); }},
                     {"steps must be at least 1", [&] { cosine_decay(1, step, 0); }},
                     {"final_rate", [&] { cosine_decay(1, step, 5, -1); }},
                     {"not negative", [&] { warm_up(-1, step, 5); }},
                     {"the rate must be a scalar", [&] { warm_up(list, step, 5); }},
                     {"the step must be", [&] { warm_up(1, list, 5); }},
                     {"the step must be", [&] { warm_up(1, flag, 5); }},
                     {"3 follows 5", [&] { step_decay(1, step, unordered); }}});
}

}  // namespace
}  // namespace ebb::test
