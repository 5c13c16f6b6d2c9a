// An eager graph whose operations run on a GPU.
#include "backends/cuda/on_gpu.h"

namespace ebb::test {
namespace {

using EagerOnGpu = OnGpu;

TEST_F(EagerOnGpu, TrainsFailsAndSharesVariablesWithASession) {
  const Graph eager = Graph::eager(kOnGpu);
  const Variable table = variable(eager, "table", Tensor::zeros(kFloat, {400}));
  Sgd sgd({.learning_rate = 0.25});
  for (int step = 0; step < 3; ++step) sgd.minimize(square(gather(table, {7, 9}) - 8));
  EXPECT_EQ(table.value().to_vector<float>()[7], 7);
  EXPECT_TRUE(refuses([&] { gather(table, {7, 400}); }, {"GatherV2", "400"}));
  EXPECT_EQ(nonzero(table).value().to_vector<int64_t>(), (std::vector<int64_t>{7, 9}));
  EXPECT_NE(random_uniform(eager, {}).value().item<float>(),
            random_uniform(eager, {}).value().item<float>());

  const Output more = placeholder(eager, kFloat, {});
  Session(eager, kOnGpu).run(table.scatter_add({9}, more), {{more, 2.0F}});
  EXPECT_EQ(table.value().to_vector<float>()[9], 9);
}

}  // namespace
}  // namespace ebb::test
