// The transforms of Winograd's convolution, with channels across the lanes.
//
// Correlating 6 pixels with r taps gives 7 - r outputs. As with a product of polynomials, that
// takes only one multiplication at each of 6 points. In two dimensions, 36 stand for 100 (5 by 5
// taps) or 144 (3 by 3).
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

namespace ebb::cpu {

inline constexpr int64_t kWinogradSide = 6, kWinogradPoints = kWinogradSide * kWinogradSide;

/// A square of pixels or of taps, each with `channels` adjacent elements. Strides are in elements.
struct Square {
  int64_t first, row_stride, column_stride;
  int64_t channels;
  /// A bit for each that exists. The others are read as zeros, and not written.
  uint32_t rows = ~0U, columns = ~0U;
};

/// The 36 points lie `stride` apart, and each has the channels padded to whole vectors.
template <class T>
struct WinogradLoops {
  using ToPoints = void (*)(const T* from, const Square& square, T* points, int64_t stride);
  /// Returns whether all that it computed is finite.
  using FromPoints = bool (*)(const T* points, int64_t stride, T* to, const Square& square);

  /// The products of the image's points with the filter's give the outputs', and with the points of
  /// the outputs' gradient, those of the filter's gradient.
  ToPoints from_image, from_filter, from_outputs;
  FromPoints to_outputs, to_filter;
};

/// For float and double, and filters of 3 or 5 `taps` each way.
template <class T>
WinogradLoops<T> winograd_loops(Isa isa, int64_t taps);

}  // namespace ebb::cpu
