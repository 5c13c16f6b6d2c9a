// The written image is cut into squares. A block of them is transformed (see
// simd/winograd_loops.h), and then each of the 36 points is one matrix product over the channels.
#include "backends/cpu/conv_winograd.h"

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>
#include <vector>

#include "backends/cpu/multiplier.h"
#include "backends/cpu/simd/winograd_loops.h"
#include "backends/cpu/sliced_sum.h"
#include "tensor/elements.h"

namespace ebb::cpu {
namespace {

using Mode = ir::Conv::Mode;

/// The input's gradient counts as a convolution of dy with the filter turned round.
struct SquareGrid {
  explicit SquareGrid(const KernelSpec& spec)
      : mode(spec.node.as<ir::Conv>()->mode),
        window(spec.node.as<ir::Conv>()->window),
        taps(window.size[0]),
        side(std::max<int64_t>(kWinogradSide + 1 - taps, 1)),
        read(spec.operands[0].dims),
        written(mode == Mode::kFilter ? spec.operands[1].dims : spec.node.dims),
        down(ceil_div(written[1], side)),
        across(ceil_div(written[2], side)),
        size(written[0] * down * across) {}

  /// Calls `f(i, read, written)` for `count` squares, from number `first` on.
  template <class F>
  void for_each(int64_t first, int64_t count, const F& f) const {
    const auto padding = [&](int axis) {
      return mode == Mode::kInput ? taps - 1 - window.padding[axis] : window.padding[axis];
    };
    int64_t image = first / across / down, row = first / across % down, column = first % across;
    for (int64_t i = 0; i < count; ++i) {
      f(i, square(read, image, row * side - padding(0), column * side - padding(1)),
        square(written, image, row * side, column * side));
      if (++column < across) continue;
      column = 0;
      if (++row < down) continue;
      row = 0;
      ++image;
    }
  }

  static Square square(const ir::Dims& dims, int64_t image, int64_t top, int64_t left) {
    const auto inside = [](int64_t start, int64_t length) {
      const auto first = [](int64_t n) {
        return (1U << std::clamp<int64_t>(n, 0, kWinogradSide)) - 1;
      };
      return first(length - start) & ~first(-start);
    };
    return {((image * dims[1] + top) * dims[2] + left) * dims[3],
            dims[2] * dims[3],
            dims[3],
            dims[3],
            inside(top, dims[1]),
            inside(left, dims[2])};
  }

  Mode mode;
  ir::Window window;
  int64_t taps, side;
  ir::Dims read, written;
  int64_t down, across, size;
};

std::vector<Offsets> evenly_spaced(int64_t count, Offsets stride) {
  std::vector<Offsets> offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = {i * stride.a, i * stride.other};
  return offsets;
}

/// A worker's scratch holds one block at the points: [36, squares, channels] of each image.
template <class T>
class WinogradKernel : public Kernel {
 public:
  Scratch scratch() const final {
    const Scratch direct = direct_->scratch();
    const int64_t block = kWinogradPoints * (read_stride_ + written_stride_) * kBytes;
    return {std::max(direct.shared, shared_bytes()), std::max(direct.per_worker, block)};
  }

  void run(const Frame& frame) const final {
    std::atomic<bool> finite = true;
    convolve(frame, finite);
    if (!finite) direct_->run(frame);
  }

 protected:
  static constexpr int64_t kBytes = sizeof(T);

  WinogradKernel(const KernelSpec& spec, int64_t most_squares, std::unique_ptr<Kernel> direct)
      : grid_(spec),
        gemm_(gemm_loops<T>(spec.isa)),
        loops_(winograd_loops<T>(spec.isa, grid_.taps)),
        read_(spec.operands[0].address),
        other_(spec.operands[1].address),
        result_(spec.result),
        channels_(grid_.read[3]),
        columns_(grid_.written[3]),
        read_row_(round_up(channels_, gemm_.lanes)),
        written_row_(round_up(columns_, gemm_.lanes)),
        squares_(round_up(even_share(grid_.size, most_squares), kTileRows)),
        read_stride_(point_stride(squares_ * read_row_)),
        written_stride_(point_stride(squares_ * written_row_)),
        direct_(std::move(direct)) {}

  /// An odd number of cache lines, so that the points do not compete for a few of a cache's sets.
  static int64_t point_stride(int64_t elements) {
    return (ceil_div(elements * kBytes, kAlignment) | 1) * kAlignment / kBytes;
  }

  int64_t blocks() const { return ceil_div(grid_.size, squares_); }
  int64_t squares_in(int64_t block) const {
    return std::min(squares_, grid_.size - block * squares_);
  }
  std::pair<T*, T*> points_of(const Frame& frame, int worker) const {
    T* read = reinterpret_cast<T*>(frame.scratch_of(worker));
    return {read, read + kWinogradPoints * read_stride_};
  }

  /// About the pixels that the next block will be the first to touch, to be fetched during this
  /// one's products.
  void list_next_pixels(const Frame& frame, int64_t block, Address written,
                        Streams& streams) const {
    const int64_t ahead = (block + 1) * squares_ + 2 * grid_.across;
    const double begin = static_cast<double>(ahead) / static_cast<double>(grid_.size);
    const double share =
        std::min(static_cast<double>(squares_) / static_cast<double>(grid_.size), 1 - begin);
    if (share <= 0) return;
    for (const auto& [image, dims] : {std::tie(read_, grid_.read), {written, grid_.written}}) {
      const auto bytes = static_cast<double>(ir::product(dims) * kBytes);
      streams.add(frame.at(image) + static_cast<int64_t>(begin * bytes),
                  static_cast<int64_t>(share * bytes));
    }
    streams.spread_over(kWinogradPoints * squares_ * channels_ * (written_row_ / gemm_.lanes));
  }

  virtual int64_t shared_bytes() const = 0;
  virtual void convolve(const Frame& frame, std::atomic<bool>& finite) const = 0;

  SquareGrid grid_;
  const GemmLoops<T>& gemm_;
  WinogradLoops<T> loops_;
  Address read_, other_, result_;
  int64_t channels_, columns_, read_row_, written_row_;
  int64_t squares_, read_stride_, written_stride_;

 private:
  std::unique_ptr<Kernel> direct_;
};

/// The convolution itself, and its input's gradient. Shared scratch holds the filter's points, as
/// [36, panels, channels, panel width], and then its taps in the same form.
template <class T>
class ImageWinograd final : public WinogradKernel<T> {
 public:
  ImageWinograd(const KernelSpec& spec, std::unique_ptr<Kernel> direct)
      : Base(spec, 4 * kTileRows, std::move(direct)),
        width_(std::min(gemm_.panel_width, written_row_)),
        filter_stride_(Base::point_stride(channels_ * round_up(columns_, width_))),
        rows_(evenly_spaced(squares_, {read_row_, written_row_})),
        steps_(evenly_spaced(channels_, {1, width_})) {}

 private:
  using Base = WinogradKernel<T>;
  using Base::channels_, Base::columns_, Base::gemm_, Base::grid_, Base::loops_, Base::read_row_,
      Base::read_stride_, Base::squares_, Base::written_row_, Base::written_stride_;

  int64_t shared_bytes() const override {
    return (kWinogradPoints + grid_.taps * grid_.taps) * filter_stride_ * Base::kBytes;
  }

  void convolve(const Frame& frame, std::atomic<bool>& finite) const override {
    T* filter = reinterpret_cast<T*>(frame.shared);
    const int64_t parts = ceil_div(channels_, kPackedChannels);
    frame.pool.run(ceil_div(columns_, width_) * parts, [&](int64_t task, int) {
      transform_filter(frame, task % parts * kPackedChannels, task / parts * width_, filter);
    });
    frame.pool.run(this->blocks(), [&](int64_t block, int worker) {
      if (!run_block(frame, filter, block, worker)) finite = false;
    });
  }

  void transform_filter(const Frame& frame, int64_t channel, int64_t column, T* points) const {
    const int64_t rows = std::min(kPackedChannels, channels_ - channel);
    const int64_t width = std::min(width_, columns_ - column), count = grid_.taps * grid_.taps;
    points += column * channels_ + channel * width_;
    T* taps = points + kWinogradPoints * filter_stride_;
    const bool turned = grid_.mode == Mode::kInput;
    const Offsets stride = turned ? Offsets{1, channels_} : Offsets{columns_, 1};
    for (int64_t tap = 0; tap < count; ++tap) {
      const T* from =
          frame.at<T>(this->other_) + (turned ? count - 1 - tap : tap) * channels_ * columns_;
      gemm_.pack(
          {from + channel * stride.a + column * stride.other, rows, width, stride.a, stride.other},
          taps + tap * filter_stride_, width_);
    }
    for (int64_t row = 0; row < rows; ++row) {
      loops_.from_filter(taps, {row * width_, grid_.taps * filter_stride_, filter_stride_, width},
                         points + row * width_, filter_stride_);
    }
  }

  bool run_block(const Frame& frame, const T* filter, int64_t block, int worker) const {
    const std::pair<T*, T*> points = this->points_of(frame, worker);
    const int64_t count = this->squares_in(block);
    grid_.for_each(block * squares_, count, [&](int64_t i, const Square& read, const Square&) {
      loops_.from_image(frame.at<T>(this->read_), read, points.first + i * read_row_, read_stride_);
    });
    Streams streams;
    this->list_next_pixels(frame, block, this->result_, streams);
    for (int64_t point = 0; point < kWinogradPoints; ++point) {
      multiply(points.first + point * read_stride_, filter + point * filter_stride_,
               points.second + point * written_stride_, count, streams);
    }
    bool finite = true;
    grid_.for_each(block * squares_, count, [&](int64_t i, const Square&, const Square& written) {
      finite &= loops_.to_outputs(points.second + i * written_row_, written_stride_,
                                  frame.at<T>(this->result_), written);
    });
    return finite;
  }

  void multiply(const T* a, const T* b, T* c, int64_t count, Streams& streams) const {
    for (int64_t j = 0; j < written_row_; j += width_) {
      for (int64_t k = 0; k < channels_; k += kDepthBlock) {
        gemm_.multiply({.a = a,
                        .b = b + j * channels_,
                        .c = c + j,
                        .rows = std::span(rows_).first(count),
                        .steps = std::span(steps_).subspan(k, std::min(kDepthBlock, channels_ - k)),
                        .width = std::min(width_, written_row_ - j),
                        .accumulate = k > 0,
                        .streams = &streams});
      }
    }
  }

  static constexpr int64_t kPackedChannels = 16;

  int64_t width_, filter_stride_;
  std::vector<Offsets> rows_, steps_;
};

/// The filter's gradient. Its points, [36, channels, columns], are a long sum over the squares.
template <class T>
class FilterWinograd final : public WinogradKernel<T> {
 public:
  FilterWinograd(const KernelSpec& spec, std::unique_ptr<Kernel> direct)
      : Base(spec, 8 * kTileRows, std::move(direct)),
        filter_stride_(Base::point_stride(channels_ * written_row_)),
        slices_(round_up(ceil_div(this->blocks(), kMostSliceBlocks), this->blocks() >= 8 ? 4 : 1)),
        sum_(slices_, kWinogradPoints * filter_stride_, /*threaded=*/true, kSlicesBytes),
        rows_(evenly_spaced(channels_, {1, written_row_})),
        steps_(evenly_spaced(squares_, {read_row_, written_row_})) {}

 private:
  using Base = WinogradKernel<T>;
  using Base::channels_, Base::columns_, Base::gemm_, Base::grid_, Base::loops_, Base::read_row_,
      Base::read_stride_, Base::squares_, Base::written_row_, Base::written_stride_;

  static constexpr int64_t kMostSliceBlocks = 24, kSlicesBytes = 4 << 20;

  int64_t filter_bytes() const { return kWinogradPoints * filter_stride_ * Base::kBytes; }
  int64_t shared_bytes() const override { return filter_bytes() + sum_.scratch_bytes(); }

  void convolve(const Frame& frame, std::atomic<bool>& finite) const override {
    T* points = reinterpret_cast<T*>(frame.shared);
    // Cells divide the channels, so their number does not change the result's bits.
    const int64_t vectors = read_row_ / gemm_.lanes;
    const int64_t cells = std::min(ceil_div(frame.pool.threads(), sum_.at_once()), vectors);
    const auto start = [&](int64_t cell) {
      return std::min(vectors * cell / cells * gemm_.lanes, channels_);
    };
    sum_.run(frame.pool, frame.shared + filter_bytes(), cells, points,
             kWinogradPoints * filter_stride_,
             [&](int64_t slice, int64_t cell, T* partial, int worker) {
               run_cell(frame, slice, start(cell), start(cell + 1), partial, worker);
             });
    const int64_t tap_size = channels_ * columns_;
    frame.pool.run(channels_, [&](int64_t channel, int) {
      const Square taps{channel * columns_, grid_.taps * tap_size, tap_size, columns_};
      const T* from = points + channel * written_row_;
      if (!loops_.to_filter(from, filter_stride_, frame.at<T>(this->result_), taps)) finite = false;
    });
  }

  /// One slice's sum for the channels from `begin` to `end`.
  void run_cell(const Frame& frame, int64_t slice, int64_t begin, int64_t end, T* partial,
                int worker) const {
    const std::pair<T*, T*> points = this->points_of(frame, worker);
    const int64_t first = this->blocks() * slice / slices_;
    for (int64_t block = first; block < this->blocks() * (slice + 1) / slices_; ++block) {
      const int64_t count = this->squares_in(block);
      grid_.for_each(block * squares_, count, [&](int64_t i, Square read, const Square& written) {
        read.first += begin;
        read.channels = end - begin;
        loops_.from_image(frame.at<T>(this->read_), read, points.first + i * read_row_,
                          read_stride_);
        loops_.from_outputs(frame.at<T>(this->other_), written, points.second + i * written_row_,
                            written_stride_);
      });
      Streams streams;
      this->list_next_pixels(frame, block, this->other_, streams);
      for (int64_t point = 0; point < kWinogradPoints; ++point) {
        for (int64_t j = 0; j < written_row_; j += gemm_.panel_width) {
          gemm_.multiply({.a = points.first + point * read_stride_,
                          .b = points.second + point * written_stride_ + j,
                          .c = partial + point * filter_stride_ + begin * written_row_ + j,
                          .rows = std::span(rows_).first(end - begin),
                          .steps = std::span(steps_).first(count),
                          .width = std::min(gemm_.panel_width, written_row_ - j),
                          .accumulate = block > first,
                          .streams = &streams});
        }
      }
    }
  }

  int64_t filter_stride_, slices_;
  SlicedSum<T> sum_;
  std::vector<Offsets> rows_, steps_;
};

template <class T>
std::unique_ptr<Kernel> make_winograd_of(const KernelSpec& spec, std::unique_ptr<Kernel> direct) {
  if (spec.node.as<ir::Conv>()->mode == Mode::kFilter) {
    return std::make_unique<FilterWinograd<T>>(spec, std::move(direct));
  }
  return std::make_unique<ImageWinograd<T>>(spec, std::move(direct));
}

/// How many taps fall inside the read image along `axis`, summed over the written one's positions.
int64_t taps_inside(const SquareGrid& grid, int axis) {
  const bool turned = grid.mode == Mode::kInput;
  const int64_t x = (turned ? grid.written : grid.read)[axis + 1];
  const int64_t y = (turned ? grid.read : grid.written)[axis + 1];
  int64_t count = 0;
  for (int64_t tap = 0; tap < grid.taps; ++tap) {
    const int64_t shift = tap - grid.window.padding[axis];
    count += std::max<int64_t>(std::min(y + shift, x) - std::max<int64_t>(shift, 0), 0);
  }
  return count;
}

}  // namespace

bool suits_winograd(const KernelSpec& spec) {
  const ir::Conv& conv = *spec.node.as<ir::Conv>();
  using Both = ir::Window::Both;
  const ir::Window& window = conv.window;
  if (conv.groups != 1 || window.stride != Both{1, 1} || window.dilation != Both{1, 1})
    return false;
  if (window.size != Both{3, 3} && window.size != Both{5, 5}) return false;
  if (std::max(window.padding[0], window.padding[1]) >= window.size[0]) return false;

  const SquareGrid grid(spec);
  const int64_t channels = grid.read[3], columns = grid.written[3], weights = channels * columns;
  constexpr int64_t kLeastChannels = 8, kMostPointsBytes = 10 << 20;
  if (std::min(channels, columns) < kLeastChannels) return false;
  if (kWinogradPoints * weights * size_of(spec.node.dtype) > kMostPointsBytes) return false;
  // In multiply-adds for each point. Transforming a channel costs about as much as 16, and the
  // filter as much as multiplying 48 squares by it.
  const int64_t cost = grid.size * (weights + 16 * (channels + columns)) + 48 * weights;
  const int64_t direct = grid.written[0] * taps_inside(grid, 0) * taps_inside(grid, 1) * weights;
  return direct >= 4 * kLeastThreadedProduct && kWinogradPoints * cost < direct * 7 / 8;
}

std::unique_ptr<Kernel> make_winograd(const KernelSpec& spec, std::unique_ptr<Kernel> direct) {
  return spec.node.dtype == DType::kFloat32 ? make_winograd_of<float>(spec, std::move(direct))
                                            : make_winograd_of<double>(spec, std::move(direct));
}

}  // namespace ebb::cpu
