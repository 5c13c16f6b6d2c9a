// The benchmark's workloads on a GPU.
#include "backends/cuda/on_gpu.h"
#include "bench/workloads.h"

namespace ebb::test {
namespace {

struct Training : OnGpu, testing::WithParamInterface<std::string> {};

// The second loss depends on every gradient and update of the first step.
TEST_P(Training, FollowsTheCpu) {
  const bench::Workload workload = bench::make_workload(GetParam(), 1);
  Callable gpu = prepare_step(workload, kOnGpu), cpu = prepare_step(workload, {});
  for (int step = 0; step < 2; ++step) {
    EXPECT_NEAR(gpu.run(workload.data)[0].item<float>() / cpu.run(workload.data)[0].item<float>(),
                1, 1e-5);
  }
}
INSTANTIATE_TEST_SUITE_P(, Training, testing::ValuesIn(bench::workload_names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ebb::test
