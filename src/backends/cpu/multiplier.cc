#include "backends/cpu/multiplier.h"

#include <algorithm>

#include "backends/cpu/machine.h"
#include "tensor/memory.h"

namespace ebb::cpu {
namespace {

std::vector<Offsets> strided_offsets(int64_t count, int64_t a_stride, int64_t other_stride) {
  std::vector<Offsets> offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = {i * a_stride, i * other_stride};
  return offsets;
}

/// Vector operations for one row of the product, if each element is a dot product.
int64_t cost_of_dots(const ProductLayout& layout, int64_t lanes) {
  constexpr int64_t kSumOfLanes = 4;
  return layout.n * (ceil_div(layout.k, lanes) * 3 / 2 + kSumOfLanes);
}

}  // namespace

template <class T>
Multiplier<T>::Multiplier(const ProductLayout& layout, Isa isa, bool keep_packed)
    : layout_(layout), loops_(gemm_loops<T>(isa)), keep_packed_(keep_packed) {
  constexpr auto kBytes = static_cast<int64_t>(sizeof(T));
  const int64_t lanes = loops_.lanes;
  by_dots_ = layout.a_step == 1 && layout.n < lanes && cost_of_dots(layout, lanes) < layout.k;
  if (by_dots_) {
    panel_width_ = 1;
    depth_block_ = std::min(layout.k, kDepthBlock * lanes);
    in_place_ = layout.b_step == 1;
  } else {
    panel_width_ = std::min(loops_.panel_width, round_up(layout.n, lanes));
    depth_block_ = ceil_div(layout.k, ceil_div(layout.k, kDepthBlock));
    in_place_ = layout.b_column == 1 && (layout.m <= 48 || layout.b_step == panel_width_);
    if (in_place_) steps_in_place_ = strided_offsets(depth_block_, layout.a_step, layout.b_step);
    if (packs(layout.n)) steps_packed_ = strided_offsets(depth_block_, layout.a_step, panel_width_);
  }
  const int64_t fitting = caches().level2 / 4 / (std::max(depth_block_, kDepthBlock) * kBytes);
  const int64_t row_block = ceil_div(layout.m, ceil_div(layout.m, std::max(fitting, kTileRows)));
  rows_ = strided_offsets(std::min(layout.m, round_up(row_block, 12)), layout.a_row, layout.n);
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
  return round_up(columns * depth * static_cast<int64_t>(sizeof(T)), kAlignment);
}

template <class T>
int64_t Multiplier<T>::row_cost() const {
  const int64_t lanes = loops_.lanes;
  return by_dots_ ? cost_of_dots(layout_, lanes) * lanes : round_up(layout_.n, lanes) * layout_.k;
}

template <class T>
inline void Multiplier<T>::multiply_panel(Panel<T> panel, int64_t depth, T* slot,
                                          bool packed) const {
  const bool from_slot = packs(panel.width);
  if (from_slot && !packed) {
    if (by_dots_) {
      for (int64_t k = 0; k < depth; ++k) slot[k] = panel.b[k * layout_.b_step];
    } else {
      loops_.pack({panel.b, depth, panel.width, layout_.b_step, layout_.b_column}, slot,
                  panel_width_);
    }
  }
  if (from_slot) panel.b = slot;
  if (by_dots_) return loops_.dot(panel, depth);
  panel.steps = {(from_slot ? steps_packed_ : steps_in_place_).data(), static_cast<size_t>(depth)};
  loops_.multiply(panel);
}

template <class T>
void Multiplier<T>::run(const Block& block, T* scratch, bool packed) const {
  const int64_t row_block = std::ssize(rows_);
  for (int64_t i = 0; i < block.rows; i += row_block) {
    const auto height = static_cast<size_t>(std::min(row_block, block.rows - i));
    T* slot = scratch;
    for (int64_t k = 0; k < block.depth; k += depth_block_) {
      for (int64_t j = 0; j < block.columns; j += panel_width_) {
        multiply_panel({.a = block.a + i * layout_.a_row + k * layout_.a_step,
                        .b = block.b + k * layout_.b_step + j * layout_.b_column,
                        .c = block.c + i * layout_.n + j,
                        .rows = {rows_.data(), height},
                        .width = std::min(panel_width_, block.columns - j),
                        .accumulate = k > 0},
                       std::min(depth_block_, block.depth - k), slot, packed);
        if (keep_packed_ && packs(layout_.n)) slot += depth_block_ * panel_width_;
      }
    }
    packed = keep_packed_;
  }
}

template class Multiplier<float>;
template class Multiplier<double>;

}  // namespace ebb::cpu
