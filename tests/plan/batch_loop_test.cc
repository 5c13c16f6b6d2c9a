// A batch that is taken in blocks: the same results, in memory that does not grow with it.
#include "plan/batch_loop.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/cpu/batch_runner.h"
#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "plan/fed_model.h"
#include "plan/random_graph.h"

namespace ebb::test {
namespace {

using testing::HasSubstr;

// With about so many blocks, however small, and whatever stays whole unless `least_saving` is set.
std::optional<plan::BatchLoop> loop_in(int64_t blocks, const ir::Program& program,
                                       int64_t least_saving = 0) {
  const plan::Schedule whole = plan::make_schedule(program, reference::evaluate);
  return plan::make_batch_loop(whole,
                               {.block_bytes = std::max<int64_t>(whole.arena_bytes / blocks, 1),
                                .growth = 0,
                                .least_blocks = 1,
                                .least_saving = least_saving,
                                .least_value_bytes = 0,
                                .slices_bytes = blocks % 2 == 0 ? 1 << 20 : 0});
}

void expect_same_results(const FedModel& m, const ir::Program& program,
                         const plan::BatchLoop& loop) {
  const std::unique_ptr<plan::Backend> backend = cpu::make_backend(1, reference::evaluate);
  const auto run_on = [&](int threads) {
    cpu::ThreadPool pool(threads);
    const auto compile = [&](ir::Program part, cpu::ThreadPool&) {
      return backend->compile(std::move(part));
    };
    return m.run(*cpu::make_batch_runner(loop, pool, compile), program);
  };
  const std::vector<Tensor> expected = m.run(*reference::make_backend(), program);
  const std::vector<Tensor> alone = run_on(1), shared = run_on(3);
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(close_to(alone[i], expected[i], 1e-10)) << "result " << i;
    EXPECT_TRUE(TensorAccess::identical(alone[i], shared[i])) << "result " << i;
  }
}

constexpr int64_t kItems = 23;

Output classes(FedModel& m, const ir::Dims& dims, int32_t limit) {
  std::vector<int32_t> picks(ir::product(dims));
  for (size_t i = 0; i < picks.size(); ++i) picks[i] = static_cast<int32_t>(i * i % limit);
  return m.fed(Tensor(dims, picks));
}

Output dense(FedModel& m, const Output& x, int64_t width) {
  const Output w = m.weight({x.shape()[-1], width});
  return tanh(matmul(x, w) + m.weight({width}));
}

Output slope_by_input(FedModel& m) {
  const Output x = m.data({kItems, 1}, m.dtype), t = m.data({kItems, 1}, m.dtype);
  const Output u = dense(m, dense(m, dense(m, concat({x, t}, 1), 9), 9), 1);
  return reduce_mean(square(u + gradient(gradient(u, x), x)));
}

Output recurrent(FedModel& m) {
  const Output x = classes(m, {4, kItems}, 5), y = classes(m, {4 * kItems}, 6);
  const Output table = m.weight({5, 2}), w = m.weight({2 + 6, 12});
  Outputs states{zeros(m.graph, {kItems, 6}, m.dtype)};
  for (const Output& step : unstack(gather(table, x))) {
    const Outputs gates = split(matmul(concat({step, states.back()}, 1), w), 2, 1);
    states.push_back(sigmoid(gates[0]) * tanh(gates[1]));
  }
  states.erase(states.begin());
  return reduce_mean(sparse_softmax_cross_entropy(concat(states, 0), y));
}

Output convolutional(FedModel& m) {
  const Output x = m.data({kItems, 6, 6, 2}, m.dtype), filter = m.weight({3, 3, 2, 4});
  const Output h = max_pool2d(relu(conv2d(x, filter) + m.weight({4})));
  return reduce_sum(dense(m, reshape(h, {kItems, -1}), 3));
}

Output two_heads(FedModel& m) {
  const Output h = dense(m, m.data({kItems, 5, 3}, m.dtype), 12);
  const Outputs qkv = split(transpose(reshape(h, {kItems, 5, 2, 6}), {0, 2, 1, 3}), 3, 3);
  return reduce_mean(square(attention(qkv[0], qkv[1], qkv[2], {.causal = true})));
}

TEST(BatchLoop, CutsCommonModelsAndTheirGradients) {
  const std::pair<const char*, Output (*)(FedModel&)> models[] = {
      {"slope by input", slope_by_input},
      {"recurrent", recurrent},
      {"convolutional", convolutional},
      {"two heads", two_heads}};
  for (const auto& [name, build] : models) {
    FedModel m;
    Outputs fetches{build(m)};
    for (const std::optional<Output>& slope : gradients(fetches[0], m.weights)) {
      fetches.push_back(slope.value());
    }
    const ir::Program program = m.program(fetches);
    for (const int64_t blocks : {3, 4, 1000}) {
      SCOPED_TRACE(fmt::format("{}, {} blocks", name, blocks));
      const std::optional<plan::BatchLoop> loop = loop_in(blocks, program, /*least_saving=*/4);
      ASSERT_TRUE(loop);
      EXPECT_EQ(loop->items, kItems);
      EXPECT_LT(loop->block_items, kItems / 2);
      expect_same_results(m, program, *loop);
    }
  }
}

TEST(BatchLoop, LeavesAloneAModelWhoseItemsMeet) {
  FedModel m;
  const Output h = dense(m, m.data({kItems, 3}, m.dtype), 9);
  const Output y = dense(m, dense(m, h - reduce_mean(h, 0), 9), 9);
  EXPECT_FALSE(loop_in(4, m.program(m.derivatives(y, 1)), /*least_saving=*/4));
}

TEST(BatchLoop, ComputesTheLabelsMaskWithEachBlock) {
  FedModel m;
  const Output logits = dense(m, dense(m, m.data({kItems, 3}, m.dtype), 9), 50);
  const Output loss = reduce_sum(sparse_softmax_cross_entropy(logits, classes(m, {kItems}, 50)));
  const plan::BatchLoop loop = loop_in(4, m.program({gradient(loss, m.weights[0])})).value();
  for (const ir::Id id : loop.before.results) EXPECT_LE(loop.before[id].size(), 9 * 50);
}

TEST(BatchLoop, GivesALongChainOfSmallStepsNoTinyBlocks) {
  const auto loop_of = [](int64_t items) {
    FedModel m;
    Output h = m.data({items, 4}, m.dtype);
    const Output w = m.weight({4, 4});
    for (int step = 0; step < 100; ++step) h = tanh(matmul(h, w));
    const ir::Program program = m.program({gradient(h, w)});
    return plan::make_batch_loop(plan::make_schedule(program, reference::evaluate),
                                 {.block_bytes = 8192});
  };
  EXPECT_FALSE(loop_of(64));
  EXPECT_EQ(loop_of(128).value().block_items, 16);
}

TEST(BatchLoop, FindsTheBatchAfterManyScalarFeeds) {
  FedModel m;
  Outputs rates;
  for (int i = 0; i < 9; ++i) rates.push_back(m.data({}, m.dtype));
  const Output h = dense(m, dense(m, m.data({kItems, 3}, m.dtype), 9), 9) * add_n(rates);
  const std::optional<plan::BatchLoop> loop =
      loop_in(4, m.program({gradient(h, m.weights[0])}), /*least_saving=*/4);
  ASSERT_TRUE(loop);
  EXPECT_EQ(loop->items, kItems);
}

// Joining the products also joins the sums, into a Reduce that has the shape of their total.
TEST(BatchLoop, CutsASumForEachItemWhateverItsShape) {
  constexpr int64_t kColumns = 24;
  for (const Shape& shape : {Shape{kColumns, 1}, Shape{2, kColumns / 2}, Shape{kColumns}}) {
    FedModel m;
    const Output row = m.data({1, kColumns}, m.dtype), x = row * m.weight({2, 1});
    Outputs products, sums;
    for (int step = 1; step <= 3; ++step) {
      const Output h = sin(x * step);
      products.push_back(matmul(m.weight({9, 2}), h));
      sums.push_back(reshape(reduce_sum(h, 0), shape));
    }
    const ir::Program program = m.program({reduce_sum(tanh(add_n(products))), tanh(add_n(sums))});
    const plan::BatchLoop loop = loop_in(4, program).value();
    EXPECT_EQ(loop.items, kColumns);
    expect_same_results(m, program, loop);
  }
}

TEST(BatchLoop, AgreesOnRandomGraphs) {
  int loops = 0;
  for (int seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    const RandomGraph made = random_graph(seed, DType::kFloat64, 14);
    FedModel m{.graph = made.graph};
    for (const Feed& feed : made.feeds) {
      m.inputs.push_back(feed.output);
      m.values.push_back(feed.value);
    }
    for (const Output& v : made.variables) {
      m.inputs.push_back(v);
      m.values.push_back(noise(m.dtype, v.shape().to_vector(), m.values.size()));
    }
    const ir::Program program = m.program(made.values);
    const std::optional<plan::BatchLoop> loop = loop_in(2 + seed % 5, program);
    if (!loop) continue;
    ++loops;
    expect_same_results(m, program, *loop);
  }
  EXPECT_GT(loops, 100);
}

// A classifier that is trained on a batch far larger than any cache, with dropout.
struct LargeBatch {
  LargeBatch() {
    Output h = x;
    for (int layer = 0; layer < 3; ++layer) {
      h = tanh(matmul(h, variable(graph, "w", noise(DType::kFloat64, {8, 8}, layer))));
    }
    const Output kept = dropout(ones(graph, {kRows}, DType::kFloat64), 0.25);
    loss = reduce_mean(sparse_softmax_cross_entropy(h, y) * kept);
    train = Adam().minimize(loss);
  }

  static constexpr int64_t kRows = 60'013;
  Graph graph;
  Output x = placeholder(graph, DType::kFloat64, {kRows, 8});
  Output y = placeholder(graph, DType::kInt32, {kRows}), loss;
  std::optional<Operation> train;
  Tensor data = noise(DType::kFloat64, {kRows, 8}), labels = Tensor::zeros(DType::kInt32, {kRows});
};

TEST(BatchLoop, TrainsAsTheReferenceDoes) {
  const LargeBatch m;
  Session exact(m.graph, {.backend = Backend::kReference}), fast(m.graph, {.threads = 2});
  exact.initialize();
  fast.initialize();
  Callable expected = exact.prepare({m.x, m.y}, {m.loss, *m.train});
  Callable actual = fast.prepare({m.x, m.y}, {m.loss, *m.train});
  const std::vector<Tensor> batch{m.data, m.labels};
  for (int step = 0; step < 2; ++step) {
    EXPECT_TRUE(close_to(actual.run(batch)[0], expected.run(batch)[0], 1e-12));
  }
  EXPECT_THAT(actual.explain(), HasSubstr("blocks of"));
}

TEST(BatchLoop, ReportsAFailureByItsPlaceInTheWholeBatchAndAssignsNothing) {
  LargeBatch m;
  Session session(m.graph);
  session.initialize();
  const Tensor before = session.run(Output(trainable_variables(m.graph)[0]));
  m.labels.mutable_values<int32_t>()[54'321] = 8;
  const auto train = [&] { session.run({*m.train}, {{m.x, m.data}, {m.y, m.labels}}); };
  EXPECT_THAT(train, testing::ThrowsMessage<Error>(HasSubstr("[54321]")));
  EXPECT_TRUE(close_to(session.run(Output(trainable_variables(m.graph)[0])), before));
}

}  // namespace
}  // namespace ebb::test
