#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backends/cpu/simd/guarded.h"
#include "backends/cpu/simd/loops.h"

namespace ebb::cpu {
namespace {

template <class T>
void expect_loaded(ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t row_stride,
                   ptrdiff_t column_stride) {
  static GuardedMemory source(1 << 18);
  static GuardedMemory target(1 << 16);
  const ptrdiff_t down = (rows - 1) * row_stride;
  const ptrdiff_t across = (columns - 1) * column_stride;
  const bool at_end = (rows + columns) % 3 != 0;
  const std::span<T> in = source.place<T>(std::abs(down) + std::abs(across) + 1, at_end);
  T* const lowest = in.data();
  for (size_t i = 0, size = in.size(); i < size; ++i) {
    lowest[i] = static_cast<T>(i * 0x0123456789ABCDEF);
  }
  const T* origin = lowest - std::min<ptrdiff_t>(down, 0) - std::min<ptrdiff_t>(across, 0);

  for (const Isa isa : supported_isas()) {
    T* out = target.place<T>(rows * columns, at_end).data();
    find_load_loop(isa, sizeof(T))(out, origin, rows, columns, row_stride, column_stride);
    bool right = target.intact();
    for (ptrdiff_t i = 0; i < rows * columns; ++i) {
      right = right && out[i] == origin[i / columns * row_stride + i % columns * column_stride];
    }
    ASSERT_TRUE(right) << fmt::format("[{},{}] of {} bytes with strides {} and {} on {}", rows,
                                      columns, sizeof(T), row_stride, column_stride, name(isa));
  }
}

template <class T>
void expect_every_layout_loaded() {
  for (const ptrdiff_t rows : {1, 2, 5, 8, 35}) {
    for (const ptrdiff_t columns : {1, 2, 3, 4, 8, 10, 16, 17, 64, 67}) {
      const std::pair<ptrdiff_t, ptrdiff_t> layouts[] = {
          {columns, 1},      // Dense.
          {columns + 3, 1},  // A slice.
          {0, 1},            // One row for all.
          {1, 0},            // A value for each row.
          {-3, 0},           // The same, from a reversed column.
          {0, 0},            // One value.
          {1, rows},         // Transposed.
          {1, -rows - 1},    // Transposed, sliced and reversed.
          {2, 2 * rows},     // Transposed with gaps.
          {-columns, -1},    // Reversed.
          {-columns, 1},     // Upside down.
          {3 * columns, 2},  // Every other column.
      };
      for (const auto& [row_stride, column_stride] : layouts) {
        expect_loaded<T>(rows, columns, row_stride, column_stride);
      }
    }
  }
}

TEST(LoadLoops, ReadEveryLayoutOfEverySize) {
  expect_every_layout_loaded<uint8_t>();
  expect_every_layout_loaded<uint16_t>();
  expect_every_layout_loaded<uint32_t>();
  expect_every_layout_loaded<uint64_t>();
}

}  // namespace
}  // namespace ebb::cpu
