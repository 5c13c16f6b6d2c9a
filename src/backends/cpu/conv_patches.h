// A convolution as a few matrix products that are read through tables of offsets.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/simd/gemm.h"
#include "ir/primitives.h"

namespace ebb::cpu {

/// Three nested loops, outermost first, that step through two arrays at once.
struct Lattice {
  struct Loop {
    int64_t count;
    Offsets stride;
  };

  Offsets first;
  std::array<Loop, 3> loops;

  int64_t size() const { return loops[0].count * loops[1].count * loops[2].count; }
  /// Fills `table` with the points from number `begin` on, as far as either goes.
  std::span<const Offsets> list(int64_t begin, std::span<Offsets> table) const;
};

/// Positions of the written image at which the same taps of the window fall inside the read one.
/// Padding, and the gaps that a stride leaves in a gradient, thus cost nothing.
struct Patch {
  Lattice positions;  ///< Image, row and column, in the read image and in the written one.
  Lattice taps;       ///< Row, column and channel, in the read image and in the filter.
};

struct PatchGeometry {
  ir::Window window;
  bool backward;           ///< Reads the convolution's output, and writes its input.
  ir::Dims read, written;  ///< [n, h, w, c]
  int64_t channels;        ///< How many of the read image's each sum takes.
  int64_t filter_row;      ///< The filter is dense [kh, kw, channels, filter_row].
};

/// Every position of the written image is in exactly one patch, which may have no taps.
/// A patch spans at most `images` images, and those of the same images come together.
std::vector<Patch> cut_into_patches(const PatchGeometry& geometry, int64_t images);

}  // namespace ebb::cpu
