// Convolution and its two gradients, on the loops of the matrix product. Each patch (see
// conv_patches.h) is a product: positions are its rows and taps the steps of its sum, or, for the
// filter's gradient, the other way round.
#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "backends/cpu/conv_patches.h"
#include "backends/cpu/conv_winograd.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/multiplier.h"
#include "backends/cpu/sliced_sum.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

/// How many rows of a product are listed at a time.
constexpr int64_t kListedRows = 32 * kTileRows;

/// A worker's scratch.
struct alignas(kAlignment) ConvTables {
  Offsets rows[kListedRows];
  Offsets steps[kDepthBlock], packed_steps[kDepthBlock];
};

/// The patches, with their positions cut into numbered blocks. The patches at an image's edges read
/// much of it again, so the batch is taken a few images at a time, which stay in cache.
class PatchBlocks {
 public:
  PatchBlocks(const PatchGeometry& geometry, int64_t most_positions, int64_t element_bytes)
      : most_positions_(most_positions),
        batch_(geometry.read[0]),
        image_positions_(geometry.written[1] * geometry.written[2]),
        read_bytes_(ir::product(geometry.read) / batch_ * element_bytes),
        written_bytes_(image_positions_ * geometry.written[3] * element_bytes) {
    // Each patch passes over the filter, so a large filter needs many images to pay for it.
    const int64_t filter_bytes = geometry.window.size[0] * geometry.window.size[1] *
                                 geometry.channels * geometry.written[3] * element_bytes;
    const int64_t bytes = std::max<int64_t>(1 << 20, 8 * filter_bytes);
    images_ =
        round_up(even_share(batch_, ceil_div(bytes, read_bytes_ + written_bytes_)), kTileRows);
    patches_ = cut_into_patches(geometry, images_);
    for (const Patch& patch : patches_) {
      starts_.push_back(starts_.back() + ceil_div(patch.positions.size(), most_positions));
      positions_before_.push_back(positions_before_.back() + patch.positions.size());
    }
  }

  int64_t size() const { return starts_.back(); }

  /// Lists a block's positions in `table`, and gives them with their taps.
  std::pair<std::span<const Offsets>, Lattice> list(int64_t block, Offsets* table) const {
    const auto start = std::upper_bound(starts_.begin(), starts_.end(), block) - 1;
    const Patch& patch = patches_[start - starts_.begin()];
    return {
        patch.positions.list((block - *start) * most_positions_, {table, table + most_positions_}),
        patch.taps};
  }

  /// Adds this block's share of the images that come next, to be fetched during `multiply_adds`
  /// for each of its positions.
  void list_next_images(int64_t block, const std::byte* read, const std::byte* written,
                        int64_t multiply_adds, Streams& streams) const {
    const int64_t patch =
        std::upper_bound(starts_.begin(), starts_.end(), block) - starts_.begin() - 1;
    const int64_t first = positions_before_[patch] + (block - starts_[patch]) * most_positions_;
    const int64_t count = std::min(most_positions_, positions_before_[patch + 1] - first);
    const int64_t ahead = first + images_ * image_positions_;
    if (ahead + count > batch_ * image_positions_) return;
    for (const auto& [images, bytes] : {std::pair(read, read_bytes_), {written, written_bytes_}}) {
      const int64_t per_position = bytes / image_positions_;
      streams.add(
          images + ahead / image_positions_ * bytes + ahead % image_positions_ * per_position,
          count * per_position);
    }
    streams.spread_over(count * multiply_adds);
  }

 private:
  std::vector<Patch> patches_;
  int64_t most_positions_, batch_, image_positions_, read_bytes_, written_bytes_;
  int64_t images_;  ///< How many are taken together.
  std::vector<int64_t> starts_ = {0}, positions_before_ = {0};
};

/// What the three modes share. A sum takes the channels of one group of the read image.
template <class T>
class ConvKernel : public Kernel {
 protected:
  static constexpr int64_t kBytes = sizeof(T);

  ConvKernel(const KernelSpec& spec, const ir::Dims& written)
      : conv_(*spec.node.as<ir::Conv>()),
        loops_(gemm_loops<T>(spec.isa)),
        read_(spec.operands[0].dims),
        written_(written),
        addresses_{spec.operands[0].address, spec.operands[1].address, spec.result},
        taps_(conv_.window.size[0] * conv_.window.size[1]),
        channels_(read_[3] / conv_.groups),
        depthwise_(conv_.groups > 1 && read_[3] == conv_.groups && written[3] == conv_.groups),
        groups_(depthwise_ ? 1 : conv_.groups),
        columns_(written[3] / groups_),
        by_dots_(conv_.mode != ir::Conv::Mode::kFilter && loops_.prefers_dots(columns_, channels_)),
        panel_width_(choose_panel_width()),
        multiply_(depthwise_ ? loops_.multiply_columnwise : loops_.multiply) {
    const int64_t pixels = written[0] * written[1] * written[2];
    const int64_t pixel_cost = groups_ * round_up(columns_, loops_.lanes) * (taps_ * channels_ + 4);
    threaded_ = pixels >= ceil_div(kLeastThreadedProduct, pixel_cost);
  }

  int64_t choose_panel_width() const {
    if (by_dots_) return 1;
    return depthwise_ ? columns_ : std::min(loops_.panel_width, round_up(columns_, loops_.lanes));
  }

  /// Of whole vectors, for one position.
  int64_t multiply_adds(const Lattice& taps) const {
    return taps.size() * groups_ * ceil_div(columns_, loops_.lanes);
  }

  PatchGeometry geometry(int64_t filter_row) const {
    return {conv_.window, conv_.mode == ir::Conv::Mode::kInput, read_, written_, channels_,
            filter_row};
  }

  ir::Conv conv_;
  const GemmLoops<T>& loops_;
  ir::Dims read_, written_;
  struct {
    Address read, other, result;
  } addresses_;
  int64_t taps_, channels_;
  bool depthwise_;  ///< Vectors run across the groups, which then count as one, of one panel.
  int64_t groups_, columns_;
  bool by_dots_;  ///< Panels are single columns, and vectors run along the channels.
  int64_t panel_width_;
  void (*multiply_)(const Panel<T>&);
  bool threaded_;
};

/// The convolution itself, and its input's gradient.
template <class T>
class ImageConv final : public ConvKernel<T> {
 public:
  explicit ImageConv(const KernelSpec& spec)
      : Base(spec, spec.node.dims),
        filter_row_(spec.operands[1].dims[3]),
        panels_(ceil_div(columns_, panel_width_)),
        blocks_(this->geometry(panel_width_), kListedRows, Base::kBytes) {}

  Scratch scratch() const override {
    const int64_t packed = depthwise_ ? 0 : groups_ * panels_ * panel_size() * Base::kBytes;
    return {packed, sizeof(ConvTables)};
  }

  void run(const Frame& frame) const override {
    const T* filter = frame.at<T>(addresses_.other);
    if (!depthwise_) {
      T* packed = reinterpret_cast<T*>(frame.shared);
      run_tasks(frame.pool, threaded_ && groups_ * panels_ * panel_size() > 1 << 14,
                groups_ * panels_ * taps_, [&](int64_t task, int) { pack(filter, task, packed); });
      filter = packed;
    }
    run_tasks(frame.pool, threaded_, blocks_.size(), [&](int64_t block, int worker) {
      run_block(frame, filter, block, *reinterpret_cast<ConvTables*>(frame.scratch_of(worker)));
    });
  }

 private:
  using Base = ConvKernel<T>;
  using Base::addresses_, Base::by_dots_, Base::channels_, Base::columns_, Base::depthwise_,
      Base::groups_, Base::panel_width_, Base::taps_, Base::threaded_;

  int64_t panel_size() const { return taps_ * channels_ * panel_width_; }

  /// Packs one tap of one panel, into [groups, panels, taps, channels, panel width].
  void pack(const T* filter, int64_t task, T* packed) const {
    const int64_t tap = task % taps_, group = task / taps_ / panels_;
    const int64_t column = task / taps_ % panels_ * panel_width_;
    const int64_t width = std::min(panel_width_, columns_ - column);
    const MatrixWindow<T> from =
        this->conv_.mode == ir::Conv::Mode::kForward
            ? MatrixWindow<T>{filter + tap * channels_ * filter_row_ + group * columns_ + column,
                              channels_, width, filter_row_, 1}
            : MatrixWindow<T>{filter + (tap * columns_ + column) * filter_row_ + group * channels_,
                              channels_, width, 1, filter_row_};
    T* to = packed + task * channels_ * panel_width_;
    if (!by_dots_) return this->loops_.pack(from, to, panel_width_);
    for (int64_t i = 0; i < channels_; ++i) to[i] = from.first[i * from.row_stride];
  }

  void run_block(const Frame& frame, const T* filter, int64_t block, ConvTables& tables) const {
    auto [positions, taps] = blocks_.list(block, tables.rows);
    Streams streams;
    blocks_.list_next_images(block, frame.at(addresses_.read), frame.at(addresses_.result),
                             this->multiply_adds(taps), streams);
    if (by_dots_) taps.loops[2].count = 1;
    // Positions without taps still take one pass, which writes their zeros.
    const int64_t depth = std::max<int64_t>(taps.size(), 1),
                  listed = even_share(depth, kDepthBlock);
    for (int64_t k = 0; k < depth; k += listed) {
      const std::span<const Offsets> steps = taps.list(k, {tables.steps, tables.steps + listed});
      const T* b = filter;
      for (int64_t group = 0; group < groups_; ++group) {
        for (int64_t j = 0; j < columns_; j += panel_width_, b += panel_size()) {
          multiply({.a = frame.at<T>(addresses_.read) + group * channels_,
                    .b = b,
                    .c = frame.at<T>(addresses_.result) + group * columns_ + j,
                    .rows = positions,
                    .steps = steps,
                    .width = std::min(panel_width_, columns_ - j),
                    .accumulate = k > 0,
                    .streams = &streams});
        }
      }
    }
  }

  void multiply(const Panel<T>& panel) const {
    if (by_dots_) return this->loops_.dot(panel, channels_);
    this->multiply_(panel);
  }

  int64_t filter_row_, panels_;
  PatchBlocks blocks_;
};

/// The filter's gradient: a long sum over positions, which is cut into slices of several blocks.
template <class T>
class FilterConv final : public ConvKernel<T> {
 public:
  explicit FilterConv(const KernelSpec& spec)
      : Base(spec, spec.operands[1].dims),
        filter_size_(spec.node.size()),
        blocks_(this->geometry(written_[3]), kDepthBlock, Base::kBytes),
        slice_blocks_(filter_size_ <= 4096 ? 8 : 32),
        sum_(ceil_div(blocks_.size(), slice_blocks_), filter_size_, threaded_) {}

  Scratch scratch() const override {
    const int64_t packed = packs(columns_) ? kDepthBlock * panel_width_ * Base::kBytes : 0;
    return {sum_.scratch_bytes(), int64_t{sizeof(ConvTables)} + packed};
  }

  void run(const Frame& frame) const override {
    // Cells divide the filter's rows, so their number does not change the result's bits.
    const int64_t threads = threaded_ ? frame.pool.threads() : 1;
    const bool enough_slices = sum_.at_once() >= 4 * threads;
    const int64_t cells = enough_slices ? 1 : std::min(threads, channels_);
    sum_.run(frame.pool, frame.shared, cells, frame.at<T>(addresses_.result), filter_size_,
             [&](int64_t slice, int64_t cell, T* partial, int worker) {
               const int64_t first = channels_ * cell / cells;
               run_cell(frame, slice, first, channels_ * (cell + 1) / cells - first, partial,
                        worker);
             });
  }

 private:
  using Base = ConvKernel<T>;
  using Base::addresses_, Base::channels_, Base::columns_, Base::depthwise_, Base::groups_,
      Base::panel_width_, Base::threaded_, Base::written_;

  bool packs(int64_t width) const { return !depthwise_ && width % this->loops_.lanes != 0; }

  void run_cell(const Frame& frame, int64_t slice, int64_t first_channel, int64_t channels,
                T* partial, int worker) const {
    const int64_t filter_row = written_[3];
    partial += first_channel * filter_row;
    for (int64_t tap = 0; tap < this->taps_; ++tap) {
      std::fill_n(partial + tap * channels_ * filter_row, channels * filter_row, T{0});
    }
    auto* tables = reinterpret_cast<ConvTables*>(frame.scratch_of(worker));
    const int64_t end = std::min(blocks_.size(), (slice + 1) * slice_blocks_);
    for (int64_t block = slice * slice_blocks_; block < end; ++block) {
      auto [positions, taps] = blocks_.list(block, tables->steps);
      taps.loops[2].count = channels;
      Streams streams;
      blocks_.list_next_images(block, frame.at(addresses_.read), frame.at(addresses_.other),
                               this->multiply_adds(taps), streams);
      for (int64_t j = 0; j < columns_; j += panel_width_) {
        multiply_groups({.a = frame.at<T>(addresses_.read) + first_channel,
                         .b = frame.at<T>(addresses_.other) + j,
                         .c = partial + j,
                         .steps = positions,
                         .width = std::min(panel_width_, columns_ - j),
                         .accumulate = true,
                         .streams = &streams},
                        taps, tables);
      }
    }
  }

  /// Multiplies `first`, a panel of the first group, and its like in each of the others.
  void multiply_groups(const Panel<T>& first, const Lattice& taps, ConvTables* tables) const {
    for (int64_t group = 0; group < groups_; ++group) {
      Panel<T> panel = first;
      panel.a += group * channels_;
      panel.b += group * columns_;
      panel.c += group * columns_;
      if (packs(panel.width)) pack(panel, tables);
      for (int64_t i = 0; i < taps.size(); i += kListedRows) {
        panel.rows = taps.list(i, tables->rows);
        this->multiply_(panel);
      }
    }
  }

  /// Points `panel` at a padded copy of its b, since whole vectors could reach outside that.
  void pack(Panel<T>& panel, ConvTables* tables) const {
    T* packed = reinterpret_cast<T*>(tables + 1);
    for (int64_t k = 0; k < std::ssize(panel.steps); ++k) {
      const Offsets step = panel.steps[k];
      this->loops_.pack({panel.b + step.other, 1, panel.width, 0, 1}, packed + k * panel_width_, 0);
      tables->packed_steps[k] = {step.a, k * panel_width_};
    }
    panel.b = packed;
    panel.steps = {tables->packed_steps, panel.steps.size()};
  }

  int64_t filter_size_;
  PatchBlocks blocks_;
  int64_t slice_blocks_;
  SlicedSum<T> sum_;
};

template <class T>
std::unique_ptr<Kernel> make_conv_of(const KernelSpec& spec) {
  if (spec.node.as<ir::Conv>()->mode == ir::Conv::Mode::kFilter) {
    return std::make_unique<FilterConv<T>>(spec);
  }
  return std::make_unique<ImageConv<T>>(spec);
}

}  // namespace

std::unique_ptr<Kernel> make_conv(const KernelSpec& spec) {
  std::unique_ptr<Kernel> direct =
      spec.node.dtype == DType::kFloat32 ? make_conv_of<float>(spec) : make_conv_of<double>(spec);
  return suits_winograd(spec) ? make_winograd(spec, std::move(direct)) : std::move(direct);
}

}  // namespace ebb::cpu
