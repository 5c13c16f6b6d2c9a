// Loops and branches whose kernels run on a GPU.
#include "backends/cuda/on_gpu.h"

namespace ebb::test {
namespace {

using ControlOnGpu = OnGpu;

TEST_F(ControlOnGpu, DifferentiatesABranchInAScan) {
  const Output w = input({5, 5}), xs = input({4, 2, 5});
  const auto step = [&](const Output& state, const Output& x) {
    return cond(
        reduce_sum(x) > 0, [&] { return Outputs{tanh(matmul(state, w) + x)}; },
        [&] { return Outputs{state * x}; })[0];
  };
  const Output y = scan(step, xs, ones(g, {2, 5}));
  expect_agreement({y, gradient(y, w), gradient(y, xs)}, 1e-5);
}

TEST_F(ControlOnGpu, AssignsInALoopAsOneTransaction) {
  const Variable total = variable(g, "total", 0.0F);
  const Output count = placeholder(g, DType::kInt32, {}), terms = constant(g, {1.0F, 2.0F, 4.0F});
  const auto add_term = [&](const Outputs& s) {
    total.assign_add(gather(terms, s[0]));
    return Outputs{s[0] + 1};
  };
  const Output end =
      while_loop([&](const Outputs& s) { return s[0] < count; }, add_term, {constant(g, 0)})[0];
  Session session(g, kOnGpu);
  session.initialize();
  session.run(end, {{count, 3}});
  EXPECT_TRUE(refuses([&] { session.run(end, {{count, 4}}); }, {"iteration 3", "GatherV2"}));
  EXPECT_EQ(session.run(total).item<float>(), 7);
}

}  // namespace
}  // namespace ebb::test
