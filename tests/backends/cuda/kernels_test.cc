// Each family of kernels, on shapes that take its every path, against the reference back end.
#include <cmath>

#include "backends/cuda/on_gpu.h"

namespace ebb::test {
namespace {

using Kernels = OnGpu;

TEST_F(Kernels, MultiplyInEveryLayout) {
  Outputs ys;
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      // Aligned and whole tiles, then neither.
      for (const auto& [m, n, k] : {std::tuple(256, 128, 64), std::tuple(131, 67, 45)}) {
        ys.push_back(matmul(input(a ? ir::Dims{k, m} : ir::Dims{m, k}),
                            input(b ? ir::Dims{n, k} : ir::Dims{k, n}), {a, b}));
      }
    }
  }
  expect_agreement(ys, 1e-5);
}

TEST_F(Kernels, MultiplyThinDeepAndBatchedMatrices) {
  const Output every_other = strided_slice(input({40, 100}), {39, 1}, {0, 100}, {-1, 2});
  expect_agreement(
      {matmul(input({1, 3000}), input({3000, 1})), matmul(input({5, 4100}), input({4100, 12})) + 1,
       matmul(input({700, 3}), input({3, 90})), matmul(input({3, 1, 20, 36}), input({2, 36, 24})),
       matmul(input({4, 9, 5}), input({4, 5, 7})), matmul(every_other, input({50, 30}))},
      1e-4);
  expect_agreement(
      {matmul(input({70, 130}, kDouble), input({130, 50}, kDouble)),
       matmul(input({333, 20}, kDouble), input({333, 7}, kDouble), {.transpose_a = true})},
      1e-13);
}

TEST_F(Kernels, GoOnFromAProductRowByRow) {
  Outputs ys;
  for (const int64_t width : {10, 96, 600}) {
    const Output w = input({40, width}), bias = input({width});
    const Output loss = reduce_sum(square(log_softmax(matmul(input({150, 40}), w) + bias))) / 150;
    ys.insert(ys.end(), {loss, gradient(loss, w), gradient(loss, bias)});
  }
  expect_agreement(ys, 2e-4);
}

TEST_F(Kernels, ConvolveInAllThreeDirections) {
  struct Layer {
    ir::Dims x, filter;
    ConvOptions options;
  };
  const Layer layers[] = {
      {{3, 14, 14, 8}, {5, 5, 8, 16}, {.padding = Padding::kSame}},
      {{2, 17, 12, 3}, {4, 3, 3, 5}, {.stride = {3, 2}, .padding = Padding::kSame}},
      {{2, 11, 13, 8}, {3, 2, 4, 6}, {.padding = Pair(1, 2), .dilation = {2, 3}}}};
  Outputs ys;
  for (const Layer& layer : layers) {
    const Output x = input(layer.x), filter = input(layer.filter),
                 y = conv2d(x, filter, layer.options);
    const Gradients grads = gradients(y * input(y.shape().to_vector()), {x, filter});
    ys.insert(ys.end(), {y, *grads[0], *grads[1]});
  }
  expect_agreement(ys, 5e-5);
}

TEST_F(Kernels, PoolWithTiesAndOverlaps) {
  Outputs ys;
  for (const int64_t channels : {3, 8}) {
    const Output x = round(input({2, 13, 12, channels}) * 2);
    const PoolOptions overlapping{.window = 3, .stride = 2, .padding = Padding::kSame};
    for (const Output& y :
         {max_pool2d(x), max_pool2d(x, overlapping), avg_pool2d(x, overlapping)}) {
      ys.insert(ys.end(), {y, gradient(y * input(y.shape().to_vector()), x)});
    }
  }
  expect_agreement(ys, 1e-6);
}

TEST_F(Kernels, FuseRowsOfAnyLength) {
  Outputs ys;
  for (const auto& [rows, columns] :
       {std::pair(3000, 3), std::pair(300, 130), std::pair(21, 1001), std::pair(9, 4096)}) {
    const Output x = input({rows, columns}), gain = input({columns});
    const Output y = layer_norm(x, gain, gain);
    const Gradients grads = gradients(y * x, {x, gain});
    ys.insert(ys.end(), {y, *grads[0], *grads[1], reduce_sum(x * x)});
  }
  expect_agreement(ys, 5e-4);
}

TEST_F(Kernels, ReduceAndScanAlongAnyAxis) {
  const Output line = input({70'001}), cube = input({5, 3000, 3}),
               counts = input({40, 300}, DType::kInt32);
  expect_agreement(
      {reduce_max(line), argmin(round(line * 3), 0), reduce_sum(cube, 1), argmax(cube, 1),
       reduce_prod(cube / 100 + 1, 1), reduce_sum(counts, 1), reduce_any(counts > 98, 0),
       cumsum(line, 0), cumsum(cube, 1), cumprod(counts, 0)},
      1e-6);
}

TEST_F(Kernels, SumAMillionTenthsAccurately) {
  const Output tenths = fed(Tensor({1'000'000}, std::vector<float>(1'000'000, 0.1F)));
  expect_agreement({reduce_sum(tenths), reduce_sum(reshape(tenths, {-1, 4}), 0)}, 1e-6);
}

TEST_F(Kernels, SortWithTiesAndNaN) {
  const Output x = round(input({3, 2500}) * 50);
  const Output awkward = where(equal(x, 7), NAN, x);
  expect_agreement({top_k(awkward, 2500).indices, top_k(input({40, 70}, DType::kInt64), 5).indices},
                   0);
}

TEST_F(Kernels, GatherAndScatterRepeatedRows) {
  Outputs ys;
  for (const auto& [count, rows, width] :
       {std::tuple(50, 200, 3), std::tuple(5000, 7, 8), std::tuple(2500, 90, 1)}) {
    const Output ids = floor_mod(input({count}, DType::kInt32), rows), table = input({rows, width});
    ys.push_back(gather(table, ids));
    ys.push_back(unsorted_segment_sum(input({count, width}), ids - 1, rows));
  }
  expect_agreement(ys, 1e-6);
}

TEST_F(Kernels, CopyManyPartsOfAnyWidth) {
  Outputs parts;
  const Output bytes = input({4, 900}, DType::kUInt8);
  for (int i = 0; i < 150; ++i) parts.push_back(slice(bytes, {0, 3 * i}, {4, 1 + i % 20}));
  expect_agreement(
      {concat(parts, 1), pad(transpose(input({30, 8}, kDouble)), Tensor({2, 2}, {1, 2, 3, 4}), 5)},
      0);
}

TEST_F(Kernels, FactorizeMatricesLargerThanAWarp) {
  const Output a = input({3, 45, 45}, kDouble), b = input({3, 45, 37}, kDouble);
  const Output lower = cholesky(matmul(a, a, {.transpose_b = true}));
  expect_agreement({lower, solve(a, b), triangular_solve(lower, b), determinant(a)}, 1e-7);
}

TEST_F(Kernels, ConvertEveryHalfBothWays) {
  Outputs ys;
  for (const DType half : {DType::kFloat16, DType::kBFloat16}) {
    Tensor all = Tensor::zeros(half, {1 << 16});
    auto* bits = reinterpret_cast<uint16_t*>(all.mutable_bytes().data());
    for (int i = 0; i < 1 << 16; ++i) bits[i] = static_cast<uint16_t>(i);
    const Output wide = cast(fed(all), kDouble);
    ys.insert(ys.end(), {wide, cast(wide * 1.5, half), cast(wide, DType::kInt32)});
  }
  expect_agreement(ys, 0);
}

TEST_F(Kernels, DrawWhatTheCpuDraws) {
  const Outputs draws{random_uniform(g, {1000}), random_uniform(g, {77}, kDouble)};
  Session cpu(g, {.seed = 5}), gpu(g, {.backend = Backend::kCuda, .seed = 5});
  for (int run = 0; run < 3; ++run) {
    const std::vector<Tensor> expected = cpu.run(draws), actual = gpu.run(draws);
    EXPECT_TRUE(TensorAccess::identical(actual[0], expected[0]));
    EXPECT_TRUE(TensorAccess::identical(actual[1], expected[1]));
  }
}

}  // namespace
}  // namespace ebb::test
