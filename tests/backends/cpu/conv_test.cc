#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <vector>

#include "backends/cpu/closure.h"
#include "backends/cpu/conv_winograd.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/products.h"

namespace ebb::test {
namespace {

using ConvMode = ir::Conv::Mode;

struct ConvCase {
  const char* why;
  ir::Dims x, y;  ///< [n, h, w, c]
  ir::Window window;
  int64_t groups = 1;

  ir::Dims filter() const { return {window.size[0], window.size[1], x[3] / groups, y[3]}; }
};

/// Calls `term(x, filter, y)` with the three indices of each product in the convolution.
template <class Term>
void for_each_term(const ConvCase& c, const Term& term) {
  const ir::Window& w = c.window;
  const int64_t inputs = c.x[3] / c.groups, outputs = c.y[3], per_group = outputs / c.groups;
  for (int64_t pixel = 0; pixel < c.y[0] * c.y[1] * c.y[2]; ++pixel) {
    for (int64_t tap = 0; tap < w.size[0] * w.size[1]; ++tap) {
      const int64_t row =
          pixel / c.y[2] % c.y[1] * w.stride[0] + tap / w.size[1] * w.dilation[0] - w.padding[0];
      const int64_t column =
          pixel % c.y[2] * w.stride[1] + tap % w.size[1] * w.dilation[1] - w.padding[1];
      if (row < 0 || row >= c.x[1] || column < 0 || column >= c.x[2]) continue;
      const int64_t read = ((pixel / c.y[2] / c.y[1] * c.x[1] + row) * c.x[2] + column) * c.x[3];
      for (int64_t i = 0; i < inputs; ++i) {
        for (int64_t o = 0; o < outputs; ++o) {
          term(read + o / per_group * inputs + i, (tap * inputs + i) * outputs + o,
               pixel * outputs + o);
        }
      }
    }
  }
}

void expect_all_modes(const ConvCase& c, DType dtype, const MakeKernel& make = cpu::make_conv) {
  ir::Builder builder;
  const Tensor tensors[] = {noise(dtype, c.x, 1), noise(dtype, c.filter(), 2),
                            noise(dtype, c.y, 3)};
  const std::vector<double> xs = as_doubles(tensors[0]), fs = as_doubles(tensors[1]),
                            dys = as_doubles(tensors[2]);
  std::vector<double> dx(xs.size()), df(fs.size()), y(dys.size());
  for_each_term(c, [&](int64_t at_x, int64_t at_f, int64_t at_y) {
    y[at_y] += xs[at_x] * fs[at_f];
    dx[at_x] += dys[at_y] * fs[at_f];
    df[at_f] += xs[at_x] * dys[at_y];
  });

  const auto expect = [&](ConvMode mode, int a, int b, const ir::Dims& dims,
                          const std::vector<double>& expected, int64_t terms) {
    const ir::Value value = conv({mode, c.window, c.groups}, builder.constant(tensors[a]),
                                 builder.constant(tensors[b]), dims);
    EXPECT_TRUE(sums_to(at_end_of_memory(make), value, expected, terms))
        << c.why << ", mode " << static_cast<int>(mode) << ", " << dtype;
  };
  expect(ConvMode::kForward, 0, 1, c.y, y, std::ssize(fs) / c.y[3]);
  expect(ConvMode::kInput, 2, 1, c.x, dx, std::ssize(fs) / c.x[3]);
  expect(ConvMode::kFilter, 0, 2, c.filter(), df, std::ssize(dys) / c.y[3]);
}

TEST(CpuConv, IsRightInEveryMode) {
  constexpr int64_t kHuge = int64_t{1} << 61;
  const ConvCase cases[] = {
      // The window is {size, stride, dilation, padding}.
      {"one pixel", {1, 1, 1, 1}, {1, 1, 1, 1}, {{1, 1}, {1, 1}, {1, 1}, {0, 0}}},
      {"one input channel, several slices",
       {9, 28, 28, 1},
       {9, 28, 28, 16},
       {{3, 3}, {1, 1}, {1, 1}, {1, 1}}},
      {"depth blocks and ragged panels",
       {2, 6, 5, 67},
       {2, 6, 5, 70},
       {{3, 2}, {1, 1}, {1, 1}, {1, 0}}},
      {"gaps in the input's gradient",
       {2, 9, 10, 5},
       {2, 3, 3, 32},
       {{2, 1}, {3, 4}, {1, 1}, {0, 0}}},
      {"stride and dilation with a common factor",
       {1, 19, 20, 3},
       {1, 5, 4, 4},
       {{4, 5}, {4, 6}, {6, 4}, {7, 5}}},
      {"windows wholly in the padding",
       {2, 2, 2, 3},
       {2, 9, 9, 5},
       {{2, 2}, {1, 1}, {1, 4}, {4, 6}}},
      {"steps that are never taken",
       {2, 4, 4, 8},
       {2, 1, 4, 8},
       {{2, 1}, {kHuge, 1}, {1, kHuge}, {0, 0}}},
      {"few outputs, by dot products",
       {2, 5, 5, 70},
       {2, 5, 5, 4},
       {{3, 2}, {1, 1}, {1, 1}, {1, 1}},
       2},
      {"groups", {3, 12, 12, 12}, {3, 12, 12, 51}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}, 3},
      {"depthwise", {6, 25, 24, 35}, {6, 25, 24, 35}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}, 35},
      {"depthwise and strided", {2, 9, 9, 16}, {2, 5, 5, 16}, {{3, 3}, {2, 2}, {1, 1}, {1, 1}}, 16},
      {"depthwise with a multiplier",
       {2, 7, 7, 19},
       {2, 7, 7, 57},
       {{3, 3}, {1, 1}, {1, 1}, {1, 1}},
       19},
  };
  for (const ConvCase& c : cases) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) expect_all_modes(c, dtype);
  }
}

TEST(CpuConv, IsRightForRandomWindows) {
  std::mt19937 random(1);
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    const int64_t images = up_to(2), groups = up_to(3);
    expect_all_modes({"random",
                      {images, up_to(8), up_to(8), groups * up_to(3)},
                      {images, up_to(6), up_to(6), groups * up_to(3)},
                      {{up_to(4), up_to(4)},
                       {up_to(3), up_to(3)},
                       {up_to(3), up_to(3)},
                       {up_to(4) - 1, up_to(4) - 1}},
                      groups},
                     round % 2 == 0 ? DType::kFloat32 : DType::kFloat64);
  }
}

// Whatever the size, and without the direct kernel to hide a fault.
std::unique_ptr<cpu::Kernel> only_winograd(const cpu::KernelSpec& spec) {
  return cpu::make_winograd(spec,
                            cpu::closure([](const cpu::Frame&) { ADD_FAILURE() << "not finite"; }));
}

TEST(CpuConv, IsAsAccurateByWinogradsMethod) {
  const ConvCase cases[] = {
      {"one pixel", {1, 1, 1, 1}, {1, 1, 1, 1}, {{5, 5}, {1, 1}, {1, 1}, {2, 2}}},
      {"whole vectors", {2, 6, 6, 32}, {2, 6, 6, 16}, {{5, 5}, {1, 1}, {1, 1}, {2, 2}}},
      {"ragged everywhere", {2, 7, 9, 19}, {2, 7, 9, 70}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}},
      {"no padding", {2, 9, 8, 5}, {2, 5, 4, 3}, {{5, 5}, {1, 1}, {1, 1}, {0, 0}}},
      {"uneven padding", {2, 5, 6, 3}, {2, 7, 5, 9}, {{3, 3}, {1, 1}, {1, 1}, {2, 0}}},
      {"depth blocks", {1, 3, 3, 260}, {1, 3, 3, 5}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}},
      {"several slices", {9, 15, 13, 3}, {9, 15, 13, 2}, {{5, 5}, {1, 1}, {1, 1}, {2, 2}}},
  };
  for (const ConvCase& c : cases) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      expect_all_modes(c, dtype, only_winograd);
    }
  }
}

TEST(CpuConv, KeepsAnInfinityInItsPlaceWhereWinogradsMethodWouldNot) {
  const ir::Dims image{8, 12, 12, 32}, taps{3, 3, 32, 32};
  const MakeKernel make = [](const cpu::KernelSpec& spec) {
    EXPECT_TRUE(cpu::suits_winograd(spec));
    return cpu::make_conv(spec);
  };
  Tensor x = noise(DType::kFloat32, image, 1);
  x.mutable_values<float>()[2000] = std::numeric_limits<float>::infinity();
  for (const ConvMode mode : {ConvMode::kForward, ConvMode::kInput, ConvMode::kFilter}) {
    ir::Builder builder;
    const bool of_filter = mode == ConvMode::kFilter;
    const ir::Value other = builder.constant(noise(DType::kFloat32, of_filter ? image : taps, 2));
    const ir::Value y = conv({mode, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}}, builder.constant(x), other,
                             of_filter ? taps : image);
    EXPECT_TRUE(close_to(run_kernel(make, y), reference_value(y), 1e-4));
  }
}

TEST(CpuConv, GivesPaddingNoPartEvenBesideAnInfiniteWeight) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  ir::Builder builder;
  const ir::Value x = builder.constant(Tensor({1, 1, 2, 1}, std::vector<float>{1, 2}));
  const ir::Value filter = builder.constant(Tensor({1, 2, 1, 1}, std::vector<float>{kInfinity, 3}));
  const ir::Value y =
      conv({ConvMode::kForward, {{1, 2}, {1, 1}, {1, 1}, {0, 1}}}, x, filter, x.dims());
  EXPECT_TRUE(close_to(run_kernel(cpu::make_conv, y),
                       Tensor({1, 1, 2, 1}, std::vector<float>{3, kInfinity})));
}

TEST(CpuConv, KeepsTheFiltersLongSumAccurate) {
  const ir::Dims image = {16, 512, 512, 1};
  ir::Builder builder;
  const ir::Value sum = conv({ConvMode::kFilter, {{1, 1}, {1, 1}, {1, 1}, {0, 0}}},
                             builder.full(DType::kFloat32, image, 0.1),
                             builder.full(DType::kFloat32, image, 1), {1, 1, 1, 1});
  const Tensor total = run_kernel(cpu::make_conv, sum, {cpu::supported_isas().back(), 2});
  EXPECT_NEAR(total.values<float>()[0] / static_cast<double>(ir::product(image)), 0.1, 1e-6);
}

}  // namespace
}  // namespace ebb::test
