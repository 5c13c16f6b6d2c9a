// The vector loops under products and convolutions.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/isa.h"
#include "backends/cpu/streams.h"

namespace ebb::cpu {

/// The rows of the register tile. Work is best cut at multiples of this.
inline constexpr int64_t kTileRows = 6;

/// Where one row, or one step of the sum, lies in the two arrays that it indexes. In elements.
struct Offsets {
  int64_t a, other;
};

/// For each row, and each column j below `width`:
///
///     c[row.other + j] = sum over steps of a[row.a + step.a] * b[step.other + j]
///
/// Tables in place of strides let the same loop multiply matrices of any layout and slide a window
/// over an image. An element's bits do not depend on which other rows and columns are in the panel.
template <class T>
struct Panel {
  const T* a;
  const T* b;
  T* c;
  std::span<const Offsets> rows, steps;
  int64_t width;
  bool accumulate;             ///< Adds the finished sums to c.
  Streams* streams = nullptr;  ///< What to fetch meanwhile, if anything.
};

/// Part of a matrix, with strides in elements.
template <class T>
struct MatrixWindow {
  const T* first;
  int64_t rows, columns;
  int64_t row_stride, column_stride;
};

template <class T>
struct GemmLoops {
  int64_t lanes;
  int64_t panel_width;  ///< The columns of the register tile: a multiple of `lanes`.

  /// Needs a width of at most `panel_width`, and reads b up to the next multiple of `lanes`.
  void (*multiply)(const Panel<T>& panel);
  /// For a width of 1. Each step stands for `depth` terms, which are contiguous in a and in b.
  void (*dot)(const Panel<T>& panel, int64_t depth);
  /// Each column has an a of its own: the factor is a[row.a + step.a + j]. Any width.
  void (*multiply_columnwise)(const Panel<T>& panel);
  /// Copies row i of `from` to `to + i * stride`, and pads it to a multiple of `lanes`.
  void (*pack)(const MatrixWindow<T>& from, T* to, int64_t stride);

  /// The vector operations that dot() takes for each row and step.
  int64_t dot_cost(int64_t depth) const { return (depth + lanes - 1) / lanes * 3 / 2 + 6; }
  /// Whether dot() on each of `width` columns is quicker than multiply().
  bool prefers_dots(int64_t width, int64_t depth) const {
    return width < lanes && width * dot_cost(depth) < depth;
  }
};

/// For float and double.
template <class T>
const GemmLoops<T>& gemm_loops(Isa isa);

}  // namespace ebb::cpu
