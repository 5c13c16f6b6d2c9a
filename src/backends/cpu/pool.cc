// Pool. A task owns whole rows of the result, so windows that overlap need no care between threads.
#include <algorithm>
#include <limits>

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/pool_loops.h"
#include "tensor/elements.h"

namespace ebb::cpu {
namespace {

// Along `axis`, the taps of each of `windows` windows that fall inside an image of `size`.
Reach taps_in_image(const ir::Window& window, int axis, int64_t windows, int64_t size) {
  const int64_t dilation = window.dilation[axis];
  Reach reach{.step = std::min(dilation, size)};  // A longer step is never taken.
  for (int64_t position = 0; position < windows; ++position) {
    const int64_t start = position * window.stride[axis] - window.padding[axis];
    const int64_t begin = start < 0 ? ceil_div(-start, dilation) : 0;
    const int64_t end = std::min(window.size[axis], ceil_div(size - start, dilation));
    reach.taps.push_back({start + begin * dilation, end - begin});
  }
  return reach;
}

// For each of the `size` positions of the source, the windows that hold it. They are evenly spaced.
Reach windows_holding(const Reach& reach, int64_t size) {
  Reach inverse{std::vector<Reach::Taps>(size)};
  for (int64_t window = 0; window < std::ssize(reach.taps); ++window) {
    const Reach::Taps taps = reach.taps[window];
    for (int64_t i = 0; i < taps.count; ++i) {
      Reach::Taps& windows = inverse.taps[taps.first + i * reach.step];
      if (windows.count == 0) windows.first = window;
      if (++windows.count == 2) inverse.step = window - windows.first;
    }
  }
  return inverse;
}

// Rows `begin` to `end` of x, with the rows of windows that hold any of them.
PoolBand band_of(const Reach& holders, int64_t begin, int64_t end) {
  PoolBand band{begin, end, std::numeric_limits<int64_t>::max(), 0};
  for (int64_t row = begin; row < end; ++row) {
    const Reach::Taps windows = holders.taps[row];
    if (windows.count == 0) continue;
    const int64_t last = windows.first + (windows.count - 1) * holders.step;
    band.window_begin = std::min(band.window_begin, windows.first);
    band.window_end = std::max(band.window_end, last + 1);
  }
  band.window_begin = std::min(band.window_begin, band.window_end);
  return band;
}

}  // namespace

std::unique_ptr<Kernel> make_pool(const KernelSpec& spec) {
  using Mode = ir::Pool::Mode;
  const ir::Pool& pool = *spec.node.as<ir::Pool>();
  const Operand &first = spec.operands.front(), &second = spec.operands.back();
  const bool spreads = pool.mode == Mode::kMaxSpread || pool.mode == Mode::kSumSpread;
  const ir::Dims& own = spec.node.dims;
  const ir::Dims &x = spreads ? own : second.dims, &y = spreads ? second.dims : own;

  PoolGeometry geometry{taps_in_image(pool.window, 0, y[1], x[1]),
                        taps_in_image(pool.window, 1, y[2], x[2]), x[2], x[3]};
  Reach holders = spreads ? windows_holding(geometry.rows, x[1]) : Reach{};
  const auto held_once = [](const Reach& inverse) {
    return std::all_of(inverse.taps.begin(), inverse.taps.end(),
                       [](Reach::Taps windows) { return windows.count == 1; });
  };
  geometry.tiles_image =
      spreads && held_once(holders) && held_once(windows_holding(geometry.columns, x[2]));
  if (pool.mode == Mode::kSumSpread) {  // It is a sum too, over the windows that hold each pixel.
    geometry = {std::exchange(holders, {}), windows_holding(geometry.columns, x[2]), y[2], y[3]};
  }

  const auto image_bytes = [&](const ir::Dims& dims) {
    return dims[1] * dims[2] * dims[3] * size_of(spec.node.dtype);
  };
  const int64_t taps = std::min(pool.window.size[0], x[1]) * std::min(pool.window.size[1], x[2]);
  const int64_t height = own[1], first_bytes = image_bytes(first.dims);
  const int64_t second_bytes = image_bytes(second.dims), result_bytes = image_bytes(own);
  int64_t row_cost = ceil_div(image_bytes(x) + taps * image_bytes(y), height);
  if (pool.mode == Mode::kMaxSpread) {
    // Every band that a window crosses finds its winners again, so bands must be the taller.
    const int64_t extent =
        std::min((pool.window.size[0] - 1) * pool.window.dilation[0] + 1, height);
    row_cost = std::min(row_cost, ceil_div(kTaskBytes, 2 * extent));
  }
  const Ranges rows(own[0] * height, row_cost);
  const PoolLoop loop = find_pool_loop(spec.isa, pool.mode, spec.node.dtype);
  const Address a = first.address, b = second.address, result = spec.result;
  return closure([=](const Frame& frame) {
    rows.run(frame, [&](Range range) {
      for_each_part(range, height, [&](int64_t image, int64_t begin, int64_t end) {
        const PoolImages images{frame.at(a) + image * first_bytes,
                                frame.at(b) + image * second_bytes,
                                frame.at(result) + image * result_bytes};
        loop(geometry, images,
             holders.taps.empty() ? PoolBand{begin, end} : band_of(holders, begin, end));
      });
    });
  });
}

}  // namespace ebb::cpu
