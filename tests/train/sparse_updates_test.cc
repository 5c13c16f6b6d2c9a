// The optimizers that touch only the rows of a sparse gradient.
#include "train/recorded.h"

namespace ebb::test {
namespace {

TEST(Adagrad, SumsRepeatedRowsBeforeSquaring) {
  const Graph g;
  const Variable v = variable(g, "v", {0.0F, 0.0F, 0.0F});
  for (const Output& table : {Output(v), v * 1}) {
    Adagrad adagrad({.learning_rate = 1, .initial_sum = 5});
    const auto slopes = adagrad.compute_gradients(reduce_sum(gather(table, {1, 1, 2})));
    const Operation train = adagrad.apply_gradients(slopes);
    Session session(g);
    session.initialize();
    expect_numbers(session.run(global_norm(slopes)), {std::sqrt(5.0)});
    session.run(train);
    expect_numbers(session.run(v), {0, -2.0 / 3, -1 / std::sqrt(6.0)}, 1e-6);
  }
}

TEST(Adagrad, LeavesAWeightWithoutAGradientEvenWithNoEpsilon) {
  const Graph g = Graph::eager();
  const Variable v = variable(g, "v", {1.0, 1.0});
  Adagrad({.learning_rate = 0.5, .epsilon = 0}).minimize(v * vector_of({0, 3}));
  expect_numbers(v.value(), {1, 0.5});
}

TEST(SparseUpdates, PassOverNoWholeTable) {
  const Graph g;
  const Variable table = variable(g, "table", zeros(g, {70'001}));
  const Output ids = placeholder(g, DType::kInt32, {3});
  const auto slopes = Sgd().compute_gradients(square(gather(table, ids) - 1));
  const auto clipped = clip_by_value(clip_by_global_norm(slopes, 1), 1);
  const std::pair<Operation, const char*> cases[] = {
      {Adagrad().apply_gradients(clipped), "2 of 2 assignments are written in place"},
      {Adam({.lazy = true}).apply_gradients(clipped), "4 of 4 assignments are written in place"}};
  Session session(g);
  session.initialize();
  for (const auto& [train, in_place] : cases) {
    Callable step = session.prepare({ids}, {train});
    step(Tensor({3}, {5, 9, 5}));
    const std::string plan = step.explain();
    EXPECT_NE(plan.find(in_place), std::string::npos) << plan;
    std::istringstream lines(plan);
    for (std::string line; std::getline(lines, line);) {
      EXPECT_EQ(line.find("70001") != line.npos, line.find("scatter float32[70001]") != line.npos)
          << line;
    }
  }
}

TEST(LazyAdam, IsAdamWhileEveryRowIsUsed) {
  const auto trained = [](bool lazy, bool dense) {
    const Graph g;
    const Variable table = variable(g, "table", wave(1, {3, 2, 2}));
    const Tensor ids({2, 3}, std::vector<int64_t>{2, 0, 2, 1, 2, 0});
    const Output source = dense ? table * 1 : Output(table);
    const Operation train =
        Adam({.learning_rate = 0.1, .epsilon = 0.1, .weight_decay = 0.2, .lazy = lazy})
            .minimize(sin(gather(source, ids)) + square(gather(source, 1)));
    Session session(g);
    session.initialize();
    for (int step = 0; step < 5; ++step) session.run(train);
    return session.run(table);
  };
  const Numbers expected = trained(false, true).to_vector<double>();
  expect_numbers(trained(true, false), expected);
  expect_numbers(trained(true, true), expected);
}

TEST(LazyAdam, ChangesNoOtherRowEvenAfterClipping) {
  const Graph g;
  const Variable table = variable(g, "table", {1.0, 1.0, 1.0});
  const Output ids = placeholder(g, DType::kInt32, {-1});
  Adam adam({.learning_rate = 0.1, .weight_decay = 0.5, .lazy = true});
  const Operation train = adam.apply_gradients(
      clip_by_value(clip_by_global_norm(adam.compute_gradients(gather(table, ids)), 9), 1));
  Session session(g);
  session.initialize();
  const auto first_rows = [&] {
    Numbers rows;
    for (const char* name : {"table", "Adam/table/gradient_sum", "Adam/table/square_sum"}) {
      rows.push_back(session.run(name).to_vector<double>()[0]);
    }
    return rows;
  };
  session.run(train, {{ids, Tensor({1}, {0})}});
  const Numbers before = first_rows();
  expect_numbers(vector_of(before), {0.85, 1, 1}, 1e-8);
  session.run(train, {{ids, Tensor({3}, {2, 2, 2})}});
  session.run(train, {{ids, Tensor::zeros(DType::kInt32, {0})}});
  for (const int bad : {-1, 3}) {
    EXPECT_THROW(session.run(train, {{ids, Tensor({2}, {0, bad})}}), Error);
  }
  EXPECT_EQ(first_rows(), before);
  EXPECT_LT(session.run(table[2]).item<double>(), 0.9);
}

}  // namespace
}  // namespace ebb::test
