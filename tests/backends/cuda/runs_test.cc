// A run on a GPU is still a transaction, though it may return before it has finished.
#include <thread>

#include "backends/cuda/on_gpu.h"

namespace ebb::test {
namespace {

using Runs = OnGpu;
using Floats = std::vector<float>;

TEST_F(Runs, WithABadIndexChangeNoVariable) {
  const Variable table = variable(g, "table", Tensor({3}, {1.0F, 2.0F, 3.0F}));
  const Variable offset = variable(g, "offset", 0, {.trainable = false});
  const Output ids = placeholder(g, DType::kInt32, {-1});
  Session session(g, kOnGpu);
  session.initialize();
  // The host can check the first indices, but only the device knows the second.
  for (const Output& indices : {ids, ids + offset}) {
    Callable step =
        session.prepare({ids}, {table.scatter_add(indices, cast(ids, kFloat)), offset.assign(0)});
    for (const int64_t count : {4, 40'000}) {
      std::vector<int32_t> wrong(count, 1);
      wrong[count - 2] = 3;
      wrong[count - 1] = -1;
      EXPECT_TRUE(refuses([&] { step(Tensor({count}, wrong)); },
                          {"ScatterAdd", fmt::format("3 at [{}] is not in [0, 3)", count - 2)}));
    }
    EXPECT_EQ(mentions(step.explain(), "First the host checks"), indices.same_as(ids));
    EXPECT_EQ(step(Tensor({4}, {0, 0, 0, 0}))[0].to_vector<float>(), (Floats{1, 2, 3}));
  }
}

TEST_F(Runs, ReportTheFirstOfSeveralFailures) {
  const Output matrices = fed(Tensor({2, 1, 1}, {4.0F, -9.0F}));
  const Outputs ys{cholesky(matrices), gather(matrices, fed(Tensor({1}, {5})))};
  EXPECT_TRUE(
      refuses([&] { Session(g, kOnGpu).run(ys, feeds); },
              {"Cholesky", "matrix [1] of the batch is not positive definite: pivot 0 is -9"}));
}

TEST_F(Runs, KeepResultsThatAreReadLate) {
  const Variable count = variable(g, "count", 0.0F);
  const Output next = count.assign_add(1), many = broadcast_to(next, {50'000});
  std::vector<Tensor> counts, rows;
  {
    Session session(g, kOnGpu);
    session.initialize();
    Callable step = session.prepare({}, {next, many});
    for (int i = 0; i < 8; ++i) {
      const std::span<const Tensor> results = step();
      if (i == 3) continue;  // Its memory is used again, unread.
      counts.push_back(results[0]);
      rows.push_back(results[1]);
    }
  }
  Floats seen;
  for (size_t i = 0; i < counts.size(); ++i) {
    seen.push_back(counts[i].item<float>());
    EXPECT_EQ(rows[i].rows(49'999, 50'000).item<float>(), seen.back());
  }
  EXPECT_EQ(seen, (Floats{1, 2, 3, 5, 6, 7, 8}));
}

TEST_F(Runs, TakeTheirFeedsBeforeReturning) {
  const Variable total = variable(g, "total", 0.0F);
  const Output x = placeholder(g, kFloat, {-1});
  Session session(g, kOnGpu);
  session.initialize();
  Callable add = session.prepare({x}, {total.assign_add(reduce_max(x)).op()});
  float expected = 0;
  // Small and large feeds travel differently, and each larger one moves the buffers.
  for (const int64_t size : {8, 8, 8, 20'000, 8, 20'000, 600'000, 600'000, 600'000, 8}) {
    Floats values(size);
    values.back() = expected + 1;
    expected += values.back();
    add(Tensor::borrow({size}, values.data()));
    values.back() = 1e9;
  }
  EXPECT_EQ(session.run(total).item<float>(), expected);
}

TEST_F(Runs, CanBeFedTheirOwnResults) {
  const Output x = placeholder(g, kFloat, {2});
  Callable twice = Session(g, kOnGpu).prepare({x}, {x * 2});
  std::span<const Tensor> result = twice(Tensor({2}, {1.0F, 3.0F}));
  for (int i = 0; i < 4; ++i) result = twice.run(result);
  EXPECT_EQ(result[0].to_vector<float>(), (Floats{32, 96}));
}

TEST_F(Runs, SwapVariables) {
  const Variable a = variable(g, "a", Tensor({2}, {1.0F, 2.0F})),
                 b = variable(g, "b", Tensor({2}, {3.0F, 4.0F}));
  Session session(g, kOnGpu);
  session.initialize();
  session.run(group_ops({a.assign(reverse(b, 0)).op(), b.assign(a).op()}));
  EXPECT_EQ(session.run(concat({a, b}, 0)).to_vector<float>(), (Floats{4, 3, 1, 2}));
}

TEST_F(Runs, MayComeFromSeveralThreads) {
  const Variable count = variable(g, "count", int64_t{0});
  const Output next = count.assign_add(1);
  Session session(g, kOnGpu);
  session.initialize();
  std::atomic<int64_t> sum = 0;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 25; ++i) sum += session.run(next).item<int64_t>();
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(sum, 100 * 101 / 2);
}

TEST_F(Runs, HandleStringsAndShapesThatDependOnData) {
  const Output words = fed(Tensor({3}, std::vector<std::string>{"a", "b", "c"}));
  const Output kept = gather(words, flatten(nonzero(fed(Tensor({3}, {1.0F, 0.0F, 2.0F})) * 2)));
  EXPECT_EQ(Session(g, kOnGpu).run(kept, feeds).to_vector<std::string>(),
            (std::vector<std::string>{"a", "c"}));
}

TEST_F(Runs, ThatNeedTooMuchMemoryAreRefused) {
  const Output x = input({200'000});
  const Output huge = reduce_sum(cumsum(reshape(x, {-1, 1}) * x, 0));
  const SessionOptions unlimited{.backend = Backend::kCuda, .memory_limit = int64_t{1} << 50};
  Session session(g, unlimited);
  EXPECT_TRUE(refuses([&] { session.run(huge, feeds); }, {"GPU failed to allocate", "GiB"},
                      Error::Code::kResourceExhausted));
  EXPECT_EQ(session.run(size(x) + cast(x[0] * 0, DType::kInt32), feeds).item<int32_t>(), 200'000);
}

}  // namespace
}  // namespace ebb::test
