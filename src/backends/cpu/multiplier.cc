#include "backends/cpu/multiplier.h"

#include <algorithm>
#include <cstdlib>

#include "backends/cpu/machine.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

template <class T>
constexpr int64_t bytes_of(int64_t elements) {
  return elements * int64_t{sizeof(T)};
}

/// Rows that lie this far apart compete for a few sets of a cache, and for the TLB.
constexpr int64_t kFarApart = 2048;

std::vector<Offsets> strided_offsets(int64_t count, int64_t a_stride, int64_t other_stride) {
  std::vector<Offsets> offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = {i * a_stride, i * other_stride};
  return offsets;
}

/// Queues one of `shares` shares of a window, if that is contiguous along an axis.
template <class T>
void queue_window(Streams& streams, MatrixWindow<T> window, int64_t share = 0, int64_t shares = 1) {
  if (window.column_stride != 1) {
    if (window.row_stride != 1) return;
    window = {window.first, window.columns, window.rows, window.column_stride, 1};
  }
  const int64_t begin = window.rows * share / shares, end = window.rows * (share + 1) / shares;
  streams.add(window.first + begin * window.row_stride, bytes_of<T>(window.columns), end - begin,
              bytes_of<T>(window.row_stride));
}

}  // namespace

template <class T>
Multiplier<T>::Multiplier(const ProductLayout& layout, Isa isa, bool keep_packed)
    : layout_(layout),
      loops_(gemm_loops<T>(isa)),
      keep_packed_(keep_packed),
      by_dots_(layout.a_step == 1 && loops_.prefers_dots(layout.n, layout.k)),
      panel_width_(by_dots_ ? 1 : std::min(loops_.panel_width, round_up(layout.n, loops_.lanes))),
      depth_block_(even_share(layout.k, choose_depth_block())),
      in_place_(reads_in_place()) {
  const int64_t fitting = caches().level2 / 4 / bytes_of<T>(std::max(depth_block_, kDepthBlock));
  row_block_ = std::min(
      layout.m, round_up(even_share(layout.m, std::max<int64_t>(fitting, 1)), 2 * kTileRows));
  one_panel_ = layout.m <= row_block_ && layout.k <= depth_block_ && layout.n <= panel_width_;

  const bool packs_a = is_a_worth_packing();
  packed_a_row_ = packs_a ? round_up(depth_block_, loops_.lanes) : 0;

  rows_ = strided_offsets(row_block_, packs_a ? packed_a_row_ : layout.a_row, layout.n);
  const int64_t steps = by_dots_ ? 1 : depth_block_, a_step = packs_a ? 1 : layout.a_step;
  if (in_place_) steps_in_place_ = strided_offsets(steps, a_step, layout.b_step);
  if (packs(layout.n)) steps_packed_ = strided_offsets(steps, a_step, panel_width_);
}

template <class T>
int64_t Multiplier<T>::choose_depth_block() const {
  if (by_dots_) return kDepthBlock * loops_.lanes;
  // One tile uses b once, so only reading it counts, which is quickest along a few rows at a time.
  const bool streams_b =
      layout_.m < kTileRows && layout_.b_column == 1 && bytes_of<T>(layout_.b_step) >= kFarApart;
  if (streams_b) return 32;
  return bytes_of<T>(std::abs(layout_.a_step)) >= kFarApart ? kDepthBlock / 2 : kDepthBlock;
}

template <class T>
bool Multiplier<T>::reads_in_place() const {
  if (by_dots_) return layout_.b_step == 1;
  if (layout_.b_column != 1) return false;
  if (layout_.b_step == panel_width_ || layout_.m <= 4 * kTileRows) return true;
  // A small b leaves room beside its panel in each set of the first-level cache.
  if (bytes_of<T>(std::abs(layout_.b_step) * depth_block_) <= caches().level1 * 3 / 4 &&
      layout_.m <= 256) {
    return true;
  }
  // A panel this wide comes from the second-level cache whether it is packed or not.
  return bytes_of<T>(panel_width_) >= 256 && bytes_of<T>(std::abs(layout_.b_step)) <= kFarApart &&
         layout_.m <= 256;
}

/// Each step brings in a new line of a transposed a. A narrow tile is too quick to hide that.
template <class T>
bool Multiplier<T>::is_a_worth_packing() const {
  const bool transposed = layout_.a_row == 1 && bytes_of<T>(layout_.a_step) >= 4 * kAlignment;
  return transposed && bytes_of<T>(panel_width_) <= kAlignment && layout_.m >= kTileRows &&
         layout_.n >= 8 * panel_width_;
}

template <class T>
bool Multiplier<T>::packs(int64_t width) const {
  // The tile reads whole vectors, which at the ragged edge of b would reach outside it.
  return !in_place_ || (!by_dots_ && (width & (loops_.lanes - 1)) != 0);
}

template <class T>
int64_t Multiplier<T>::scratch_bytes() const {
  if (!packs(layout_.n)) return bytes_of<T>(packed_a_size());
  const int64_t columns = keep_packed_ ? round_up(layout_.n, panel_width_) : panel_width_;
  const int64_t depth = keep_packed_ ? round_up(layout_.k, depth_block_) : depth_block_;
  return round_up(bytes_of<T>(packed_a_size() + columns * depth), kAlignment);
}

template <class T>
int64_t Multiplier<T>::row_cost() const {
  return by_dots_ ? layout_.n * loops_.dot_cost(layout_.k) * loops_.lanes
                  : round_up(layout_.n, loops_.lanes) * layout_.k;
}

template <class T>
inline auto Multiplier<T>::next_panel(const Block& block, Corner at) const -> Corner {
  if (at.j + panel_width_ < block.columns) return {at.i, at.k, at.j + panel_width_};
  if (at.k + depth_block_ < block.depth) return {at.i, at.k + depth_block_, 0};
  return {std::min(at.i + row_block_, block.rows), 0, 0};
}

/// The rows, steps and columns of a panel.
template <class T>
inline auto Multiplier<T>::extent(const Block& block, Corner at) const -> Corner {
  return {std::min(row_block_, block.rows - at.i), std::min(depth_block_, block.depth - at.k),
          std::min(panel_width_, block.columns - at.j)};
}

template <class T>
void Multiplier<T>::list_start(const T* a, const T* b, int64_t rows, Streams& streams) const {
  const Corner size = extent({a, b, nullptr, rows, layout_.n, layout_.k}, {0, 0, 0});
  queue_window<T>(streams, {a, size.i, size.k, layout_.a_row, layout_.a_step});
  queue_window<T>(streams, {b, keep_packed_ ? layout_.k : size.k, keep_packed_ ? layout_.n : size.j,
                            layout_.b_step, layout_.b_column});
}

/// Queues this panel's share of the next block of a, and the next panel of the product and of b.
template <class T>
void Multiplier<T>::look_ahead(const Block& block, Corner at, bool packed) const {
  Streams& streams = *block.streams;
  const auto after = [&](Corner from) {
    const Corner to = next_panel(block, from);
    return to.i < block.rows ? std::pair(&block, to) : std::pair(block.next, Corner{0, 0, 0});
  };

  if (const auto [in, to] = after({at.i, at.k, block.columns}); in != nullptr) {
    const Corner size = extent(*in, to);
    queue_window<T>(streams,
                    {in->a + to.i * layout_.a_row + to.k * layout_.a_step, size.i, size.k,
                     layout_.a_row, layout_.a_step},
                    at.j / panel_width_, ceil_div(block.columns, panel_width_));
  }
  if (const auto [in, to] = after(at); in != nullptr) {
    const Corner size = extent(*in, to);
    const bool c_fits = bytes_of<T>(row_block_ * block.columns) <= caches().level2 / 4;
    if (!(c_fits && (to.k > 0 || in->c_is_cached))) {
      queue_window<T>(streams, {in->c + to.i * layout_.n + to.j, size.i, size.j, layout_.n, 1});
    }
    const bool b_is_new = in != &block ? in->b != block.b : !packed && (to.i == 0 || !keep_packed_);
    if (b_is_new) {
      queue_window<T>(streams, {in->b + to.k * layout_.b_step + to.j * layout_.b_column, size.k,
                                size.j, layout_.b_step, layout_.b_column});
    }
  }
  const Corner size = extent(block, at);
  streams.hurry_within(size.i * size.k * ceil_div(size.j, loops_.lanes));
}

template <class T>
inline void Multiplier<T>::multiply_panel(const Block& block, Corner at, T* packed_a, T* slot,
                                          bool packed) const {
  if (block.streams != nullptr) look_ahead(block, at, packed);
  const int64_t width = std::min(panel_width_, block.columns - at.j);
  const int64_t depth = std::min(depth_block_, block.depth - at.k);
  const T* b = block.b + at.k * layout_.b_step + at.j * layout_.b_column;
  const bool from_slot = packs(width);
  if (from_slot && !packed) {
    if (by_dots_) {
      for (int64_t k = 0; k < depth; ++k) slot[k] = b[k * layout_.b_step];
    } else {
      loops_.pack({b, depth, width, layout_.b_step, layout_.b_column}, slot, panel_width_);
    }
  }
  const int64_t height = std::min(row_block_, block.rows - at.i);
  const T* a = block.a + at.i * layout_.a_row + at.k * layout_.a_step;
  if (packed_a_row_ != 0) {
    if (at.j == 0) loops_.pack({a, height, depth, 1, layout_.a_step}, packed_a, packed_a_row_);
    a = packed_a;
  }
  const Offsets* steps = (from_slot ? steps_packed_ : steps_in_place_).data();
  const Panel<T> panel{.a = a,
                       .b = from_slot ? slot : b,
                       .c = block.c + at.i * layout_.n + at.j,
                       .rows = {rows_.data(), static_cast<size_t>(height)},
                       .steps = {steps, static_cast<size_t>(by_dots_ ? 1 : depth)},
                       .width = width,
                       .accumulate = at.k > 0,
                       .streams = block.streams};
  if (by_dots_) return loops_.dot(panel, depth);
  loops_.multiply(panel);
}

template <class T>
void Multiplier<T>::run(const Block& block, T* scratch, bool packed) const {
  if (block.streams != nullptr) {
    block.streams->spread_over(block.rows * block.depth * ceil_div(block.columns, loops_.lanes));
  }
  T* const slots = scratch + packed_a_size();
  if (one_panel_) return multiply_panel(block, {0, 0, 0}, scratch, slots, packed);
  const int64_t slot_size = keep_packed_ && packs(layout_.n) ? depth_block_ * panel_width_ : 0;
  T* slot = slots;
  for (Corner at{0, 0, 0}; at.i < block.rows; at = next_panel(block, at), slot += slot_size) {
    if (at.i > 0 && at.k == 0 && at.j == 0) {
      slot = slots;
      packed = keep_packed_;
    }
    multiply_panel(block, at, scratch, slot, packed);
  }
}

template class Multiplier<float>;
template class Multiplier<double>;

}  // namespace ebb::cpu
