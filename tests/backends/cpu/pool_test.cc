#include <cmath>

#include "backends/cpu/kernels.h"
#include "backends/cpu/run_kernel.h"

namespace ebb::test {
namespace {

using PoolMode = ir::Pool::Mode;

// Few distinct values, so that windows have ties, and now and then a NaN or minus infinity.
Tensor awkward_image(DType dtype, const ir::Dims& dims) {
  Tensor x = noise(DType::kFloat64, dims);
  for (double& value : x.mutable_values<double>()) {
    value = value > 0.95 ? NAN : value < -0.8 ? -INFINITY : std::round(3 * value);
  }
  return x.cast(dtype);
}

void expect_every_pool_mode(DType dtype, const ir::Window& window, const ir::Dims& x_dims,
                            const ir::Dims& y_dims) {
  ir::Builder b;
  const ir::Value x = b.constant(awkward_image(dtype, x_dims));
  const ir::Value v = b.constant(noise(dtype, x_dims, 1)), dy = b.constant(noise(dtype, y_dims, 2));
  const auto max_pool_of_itself = [](const cpu::KernelSpec& spec) {
    return cpu::make_pool({spec.node, {spec.operands[0], spec.operands[0]}, spec.result, spec.isa});
  };
  const double tolerance = dtype == DType::kFloat32 ? 1e-6 : 1e-14;
  EXPECT_TRUE(matches_reference(max_pool_of_itself,
                                ir::pool({PoolMode::kMaxPick, window}, {x, x}, y_dims)));
  for (const ir::Value value : {ir::pool({PoolMode::kMaxPick, window}, {x, v}, y_dims),
                                ir::pool({PoolMode::kMaxSpread, window}, {x, dy}, x_dims),
                                ir::pool({PoolMode::kSum, window}, {v}, y_dims),
                                ir::pool({PoolMode::kSumSpread, window}, {dy}, x_dims)}) {
    EXPECT_TRUE(matches_reference(cpu::make_pool, value, tolerance))
        << "mode " << static_cast<int>(value.node().as<ir::Pool>()->mode);
  }
}

TEST(PoolKernel, AgreesWithTheReference) {
  struct Case {
    const char* why;
    ir::Window window;  // size, stride, dilation, padding
    ir::Dims x, y;
  };
  const Case cases[] = {
      {"halving", {{2, 2}, {2, 2}, {1, 1}, {0, 0}}, {2, 4, 6, 32}, {2, 2, 3, 32}},
      {"overlapping and padded", {{3, 3}, {1, 2}, {1, 1}, {1, 1}}, {2, 5, 7, 23}, {2, 5, 4, 23}},
      {"with gaps", {{1, 2}, {3, 3}, {1, 1}, {0, 0}}, {1, 8, 9, 1}, {1, 3, 3, 1}},
      {"dilated", {{3, 3}, {1, 2}, {2, 3}, {2, 3}}, {1, 7, 11, 5}, {1, 7, 6, 5}},
      {"wider than the image", {{9, 9}, {1, 1}, {1, 1}, {4, 4}}, {1, 2, 3, 4}, {1, 2, 3, 4}},
      {"cut within images", {{3, 2}, {2, 2}, {1, 1}, {1, 0}}, {2, 41, 20, 37}, {2, 21, 10, 37}},
  };
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const Case& c : cases) {
      SCOPED_TRACE(fmt::format("{}: {}", dtype, c.why));
      expect_every_pool_mode(dtype, c.window, c.x, c.y);
    }
  }
}

TEST(PoolKernel, SumsAWholeImageAccurately) {
  ir::Builder b;
  const ir::Pool whole{PoolMode::kSum, {{500, 400}, {1, 1}, {1, 1}, {0, 0}}};
  const ir::Value sum =
      ir::pool(whole, {b.full(DType::kFloat32, {1, 500, 400, 1}, 0.1)}, {1, 1, 1, 1});
  EXPECT_NEAR(run_kernel(cpu::make_pool, sum).item<float>(), 20'000, 2e-3);
}

}  // namespace
}  // namespace ebb::test
