// Random graphs on a GPU, and spread over it and the CPU, against the reference back end.
// EBB_TEST_GRAPHS sets how many of each kind.
#include <cstdlib>
#include <random>

#include "backends/cuda/on_gpu.h"
#include "graph/node.h"
#include "plan/random_graph.h"

namespace ebb::test {
namespace {

// Moves runs of operations to the CPU.
void scatter_over_devices(const Graph& graph, uint64_t seed) {
  std::mt19937_64 random(seed);
  bool on_host = false;
  for (const Operation& op : graph.operations()) {
    on_host ^= random() % 12 == 0;
    Context context = *Access::node(op).context;
    context.device.type = on_host ? "CPU" : "GPU";
    context.colocated.clear();
    Access::node(op).context = std::make_shared<const Context>(context);
  }
}

struct RandomGraphsOnGpu : OnGpu {
  static void check(DType dtype, int64_t largest, int64_t unit, bool scattered) {
    const char* wanted = std::getenv("EBB_TEST_GRAPHS");
    for (int seed = 0; seed < (wanted != nullptr ? std::stoi(wanted) : 3); ++seed) {
      const RandomGraph made = random_graph(seed + 1000 * largest, dtype, largest, unit);
      const std::vector<Tensor> expected = outcome(made, {.backend = Backend::kReference});
      if (scattered) scatter_over_devices(made.graph, seed);
      const std::vector<Tensor> actual = outcome(made, kOnGpu);
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(close_to(actual.at(i), expected[i], dtype == kDouble ? 1e-11 : 1e-4))
            << "seed " << seed << ", result " << i;
      }
    }
  }
};

TEST_F(RandomGraphsOnGpu, AgreeWhenSmall) { check(kDouble, 9, 1, false); }
TEST_F(RandomGraphsOnGpu, AgreeAcrossBlocks) { check(kDouble, 330, 1, false); }
TEST_F(RandomGraphsOnGpu, AgreeOnRowsOfWholeRuns) { check(kFloat, 400, 8, false); }
TEST_F(RandomGraphsOnGpu, AgreeOverTwoDevices) { check(kDouble, 12, 1, true); }

}  // namespace
}  // namespace ebb::test
