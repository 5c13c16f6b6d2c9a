// The products and convolutions that go to cuBLASLt and cuDNN.
#include "backends/cuda/on_gpu.h"

namespace ebb::test {
namespace {

struct Libraries : OnGpu {
  static size_t calls(const std::string& plan, std::string_view library) {
    size_t count = 0;
    for (size_t at = plan.find(library); at != std::string::npos; at = plan.find(library, at + 1))
      ++count;
    return count;
  }
};

TEST_F(Libraries, MultiplyInEveryLayoutAndAddABias) {
  const Output a = input({2, 300, 380}, kDouble), b = input({2, 310, 380}, kDouble);
  const Output c = input({400, 420}, kDouble),
               d = slice(input({401, 500}, kDouble), {1, 3}, {400, 410});
  const std::string plan =
      expect_agreement({softmax(matmul(a, b, {.transpose_b = true})),
                        matmul(c, d, {.transpose_a = true}) + input({410}, kDouble)},
                       1e-12);
  EXPECT_EQ(calls(plan, "cublaslt"), 2) << plan;
}

TEST_F(Libraries, WriteToNoVariableOnceARunHasFailed) {
  const Variable w = variable(g, "w", zeros(g, {410, 410}, kDouble));
  const Output x = input({410, 410}, kDouble);
  const Output failing = gather(x, cast(reduce_max(w), DType::kInt32) - 1);
  Session session(g, kOnGpu);
  session.initialize();
  EXPECT_TRUE(refuses(
      [&] {
        session.run({w.assign(matmul(x, x)).op(), failing}, feeds);
      },
      {"-1 is not in [0, 410)"}));
  EXPECT_EQ(session.run(reduce_max(abs(w))).item<double>(), 0);
}

TEST_F(Libraries, ConvolveInManyGroups) {
  const Output x = input({8, 45, 33, 64}), filter = input({3, 5, 4, 32});
  const Output y = conv2d(x, filter, {.stride = {2, 1}, .padding = Pair(1, 2)});
  const Gradients grads = gradients(y * input(y.shape().to_vector()), {x, filter});
  const std::string plan = expect_agreement({y, *grads[0], *grads[1]}, 5e-4);
  EXPECT_EQ(calls(plan, "cudnn"), 3 * EBB_HAS_CUDNN) << plan;
}

TEST_F(Libraries, RoundToTf32OnlyIfAsked) {
  const Output product = matmul(input({512, 512}), input({512, 256})) + input({256});
  const Output image =
      conv2d(input({16, 24, 24, 32}), input({3, 3, 32, 64}), {.padding = Padding::kSame});
  expect_agreement({product, image}, 5e-5);
  const std::string plan =
      expect_agreement({product, image}, 2e-2, {.backend = Backend::kCuda, .tf32 = true});
  EXPECT_EQ(calls(plan, "cublaslt") + calls(plan, "cudnn"), 1 + EBB_HAS_CUDNN) << plan;
}

}  // namespace
}  // namespace ebb::test
