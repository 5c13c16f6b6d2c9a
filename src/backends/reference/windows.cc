// Conv and Pool: sums over the taps of a window that moves over an image.
#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/reference/rules.h"

namespace ebb::reference {
namespace {

// A tap that falls inside the image.
struct Tap {
  int64_t index;  // In the window's row-major order.
  int64_t pixel;  // In the row-major order of x's [n, h, w].
};

// Calls `f(position, taps)` for each position of y's [n, oh, ow], in row-major order.
template <class F>
void for_each_window(const ir::Window& window, const Shape& x, const Shape& y, const F& f) {
  const int64_t height = x[1], width = x[2], out_height = y[1], out_width = y[2];
  const auto source = [&](int axis, int64_t position, int64_t tap) {
    return position * window.stride[axis] + tap * window.dilation[axis] - window.padding[axis];
  };
  std::vector<Tap> taps;
  for (int64_t position = 0; position < y[0] * out_height * out_width; ++position) {
    const int64_t image = position / (out_height * out_width);
    taps.clear();
    for (int64_t i = 0; i < window.size[0]; ++i) {
      const int64_t row = source(0, position / out_width % out_height, i);
      if (row < 0 || row >= height) continue;
      for (int64_t j = 0; j < window.size[1]; ++j) {
        const int64_t column = source(1, position % out_width, j);
        if (column < 0 || column >= width) continue;
        taps.push_back({i * window.size[1] + j, (image * height + row) * width + column});
      }
    }
    f(position, taps);
  }
}

template <class T>
Tensor rounded(const std::vector<Wide<T>>& totals, const ir::Node& node) {
  Tensor result = uninitialized(node);
  std::copy(totals.begin(), totals.end(), write<T>(result));
  return result;
}

// The three modes walk the same triples of an x, a filter and a y element. Each adds the product
// of two of them to the third.
template <class T>
Tensor convolve(const ir::Conv& conv, const ir::Node& node, Operands operands) {
  using Mode = ir::Conv::Mode;
  const Shape own(node.dims);
  const Shape& x_shape = conv.mode == Mode::kInput ? own : operands[0].shape();
  const Shape& y_shape =
      conv.mode == Mode::kForward ? own : operands[conv.mode == Mode::kInput ? 0 : 1].shape();
  const int64_t channels = x_shape[3], outputs = y_shape[3];
  const int64_t group_channels = channels / conv.groups, group_outputs = outputs / conv.groups;

  const T *a = read<T>(operands[0]), *b = read<T>(operands[1]);
  std::vector<Wide<T>> totals(node.size());
  Wide<T>* out = totals.data();
  for_each_window(
      conv.window, x_shape, y_shape, [&](int64_t position, const std::vector<Tap>& taps) {
        for (const Tap& tap : taps) {
          for (int64_t c = 0; c < channels; ++c) {
            const int64_t x = tap.pixel * channels + c, first = c / group_channels * group_outputs;
            const int64_t filter_row = tap.index * group_channels + c % group_channels;
            for (int64_t o = first; o < first + group_outputs; ++o) {
              const int64_t filter = filter_row * outputs + o, y = position * outputs + o;
              if (conv.mode == Mode::kForward) out[y] += Wide<T>{a[x]} * b[filter];
              if (conv.mode == Mode::kInput) out[x] += Wide<T>{a[y]} * b[filter];
              if (conv.mode == Mode::kFilter) out[filter] += Wide<T>{a[x]} * b[y];
            }
          }
        }
      });
  return rounded<T>(totals, node);
}

// Where the winner of channel `c` lies in x.
template <class T>
int64_t winner(const T* x, const std::vector<Tap>& taps, int64_t channels, int64_t c) {
  int64_t best = taps.front().pixel * channels + c;
  for (const Tap& tap : taps) {
    const int64_t at = tap.pixel * channels + c;
    if (std::isnan(x[at])) return at;
    if (x[at] > x[best]) best = at;
  }
  return best;
}

template <class T>
Tensor pool_windows(const ir::Pool& pool, const ir::Node& node, Operands operands) {
  using Mode = ir::Pool::Mode;
  const Shape own(node.dims);
  const Shape& other = operands.back().shape();
  const bool spreads = pool.mode == Mode::kMaxSpread || pool.mode == Mode::kSumSpread;
  const int64_t channels = own[3];

  const T *x = read<T>(operands.front()), *values = read<T>(operands.back());
  std::vector<Wide<T>> totals(node.size());
  const auto visit = [&](int64_t position, const std::vector<Tap>& taps) {
    for (int64_t c = 0; c < channels; ++c) {
      const int64_t y = position * channels + c;
      switch (pool.mode) {
        case Mode::kMaxPick:
          totals[y] = values[winner(x, taps, channels, c)];
          break;
        case Mode::kMaxSpread:
          totals[winner(x, taps, channels, c)] += values[y];
          break;
        case Mode::kSum:
          for (const Tap& tap : taps) totals[y] += values[tap.pixel * channels + c];
          break;
        case Mode::kSumSpread:
          for (const Tap& tap : taps) totals[tap.pixel * channels + c] += values[y];
          break;
      }
    }
  };
  for_each_window(pool.window, spreads ? own : other, spreads ? other : own, visit);
  return rounded<T>(totals, node);
}

}  // namespace

Tensor value_of(const ir::Conv& conv, const ir::Node& node, Operands operands) {
  return with_floating_type(node.dtype,
                            [&]<class T>(T) { return convolve<T>(conv, node, operands); });
}

Tensor value_of(const ir::Pool& pool, const ir::Node& node, Operands operands) {
  return with_floating_type(node.dtype,
                            [&]<class T>(T) { return pool_windows<T>(pool, node, operands); });
}

}  // namespace ebb::reference
