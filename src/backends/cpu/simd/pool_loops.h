// The vector loops of Pool. They work on one image, with channels across the lanes.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/isa.h"
#include "ir/primitives.h"

namespace ebb::cpu {

/// Along one axis, the positions of a source image that each position of another draws on.
struct Reach {
  struct Taps {
    int64_t first = 0, count = 0;
  };
  std::vector<Taps> taps;
  int64_t step = 1;  ///< From one tap to the next.
};

/// The source is x, except for kSumSpread, where it is dy.
struct PoolGeometry {
  Reach rows, columns;
  int64_t source_width, channels;
  bool tiles_image = false;  ///< For kMaxSpread: each pixel of x is in exactly one window.
};

struct PoolImages {
  const void *first, *second;  ///< The operands.
  void* result;
};

/// Writes rows `begin` to `end` of the result. For kMaxSpread, `window_begin` to `window_end` must
/// include every row of dy that reaches them.
struct PoolBand {
  int64_t begin, end;
  int64_t window_begin, window_end;
};

using PoolLoop = void (*)(const PoolGeometry& geometry, const PoolImages& images,
                          const PoolBand& band);
PoolLoop find_pool_loop(Isa isa, ir::Pool::Mode mode, DType dtype);

}  // namespace ebb::cpu
