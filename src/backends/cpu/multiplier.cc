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
void queue_window(Lookahead& lines, MatrixWindow<T> window, int64_t share = 0, int64_t shares = 1) {
  if (window.column_stride != 1) {
    if (window.row_stride != 1) return;
    window = {window.first, window.columns, window.rows, window.column_stride, 1};
  }
  const int64_t begin = window.rows * share / shares, end = window.rows * (share + 1) / shares;
  lines.add(window.first + begin * window.row_stride, end - begin, bytes_of<T>(window.columns),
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
  // Fetching what is in cache already costs a few percent, and short tiles have no time for it.
  const int64_t bytes =
      bytes_of<T>(layout.m * layout.k + layout.k * layout.n + layout.m * layout.n);
  looks_ahead_ =
      bytes > caches().level2 * 3 / 4 && !by_dots_ && layout.m >= kTileRows && layout.k >= 16;

  rows_ = strided_offsets(row_block_, layout.a_row, layout.n);
  const int64_t steps = by_dots_ ? 1 : depth_block_;
  if (in_place_) steps_in_place_ = strided_offsets(steps, layout.a_step, layout.b_step);
  if (packs(layout.n)) steps_packed_ = strided_offsets(steps, layout.a_step, panel_width_);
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
  // A panel this wide comes from the second-level cache whether it is packed or not.
  return bytes_of<T>(panel_width_) >= 256 && bytes_of<T>(std::abs(layout_.b_step)) <= kFarApart &&
         layout_.m <= 256;
}

template <class T>
bool Multiplier<T>::packs(int64_t width) const {
  // The tile reads whole vectors, which at the ragged edge of b would reach outside it.
  return !in_place_ || (!by_dots_ && (width & (loops_.lanes - 1)) != 0);
}

template <class T>
int64_t Multiplier<T>::scratch_bytes() const {
  if (!packs(layout_.n)) return 0;
  const int64_t columns = keep_packed_ ? round_up(layout_.n, panel_width_) : panel_width_;
  const int64_t depth = keep_packed_ ? round_up(layout_.k, depth_block_) : depth_block_;
  return round_up(bytes_of<T>(columns * depth), kAlignment);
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

/// Queues this panel's share of the next block of a, and the next panel of the product and of b.
template <class T>
void Multiplier<T>::look_ahead(const Block& block, Corner at, bool packed, Lookahead& lines) const {
  const auto height = [&](Corner c) {
    return std::min(row_block_, c.i < block.rows ? block.rows - c.i : block.rows_after);
  };
  const auto depth = [&](Corner c) { return std::min(depth_block_, block.depth - c.k); };

  const Corner below = next_panel(block, {at.i, at.k, block.columns});
  queue_window<T>(lines,
                  {block.a + below.i * layout_.a_row + below.k * layout_.a_step, height(below),
                   depth(below), layout_.a_row, layout_.a_step},
                  at.j / panel_width_, ceil_div(block.columns, panel_width_));

  const Corner next = next_panel(block, at);
  const int64_t width = std::min(panel_width_, block.columns - next.j);
  if (next.k == 0 || bytes_of<T>(row_block_ * block.columns) > caches().level2 / 4) {
    queue_window<T>(lines,
                    {block.c + next.i * layout_.n + next.j, height(next), width, layout_.n, 1});
  }
  if (!packed && next.i < block.rows && (next.i == 0 || !keep_packed_)) {
    queue_window<T>(lines, {block.b + next.k * layout_.b_step + next.j * layout_.b_column,
                            depth(next), width, layout_.b_step, layout_.b_column});
  }
}

template <class T>
inline void Multiplier<T>::multiply_panel(const Block& block, Corner at, T* slot, bool packed,
                                          Lookahead* ahead) const {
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
  const Offsets* steps = (from_slot ? steps_packed_ : steps_in_place_).data();
  const Panel<T> panel{
      .a = block.a + at.i * layout_.a_row + at.k * layout_.a_step,
      .b = from_slot ? slot : b,
      .c = block.c + at.i * layout_.n + at.j,
      .rows = {rows_.data(), static_cast<size_t>(std::min(row_block_, block.rows - at.i))},
      .steps = {steps, static_cast<size_t>(by_dots_ ? 1 : depth)},
      .width = width,
      .accumulate = at.k > 0,
      .ahead = ahead,
      .streams = block.streams};
  if (by_dots_) return loops_.dot(panel, depth);
  loops_.multiply(panel);
}

template <class T>
void Multiplier<T>::run(const Block& block, T* scratch, bool packed) const {
  if (block.streams != nullptr) {
    const int64_t multiply_adds = block.rows * block.depth * ceil_div(block.columns, loops_.lanes);
    block.streams->spread_over(multiply_adds / kMultiplyAddsPerTurn);
  }
  if (one_panel_) return multiply_panel(block, {0, 0, 0}, scratch, packed, nullptr);
  const int64_t slot_size = keep_packed_ && packs(layout_.n) ? depth_block_ * panel_width_ : 0;
  T* slot = scratch;
  for (Corner at{0, 0, 0}; at.i < block.rows; at = next_panel(block, at), slot += slot_size) {
    if (at.i > 0 && at.k == 0 && at.j == 0) {
      slot = scratch;
      packed = keep_packed_;
    }
    Lookahead lines;
    if (looks_ahead_) look_ahead(block, at, packed, lines);
    multiply_panel(block, at, slot, packed, &lines);
  }
}

template class Multiplier<float>;
template class Multiplier<double>;

}  // namespace ebb::cpu
