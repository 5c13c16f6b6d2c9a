// How a fused group's elements are shared among blocks and threads. See device/share.cuh.
#pragma once

#include "backends/cuda/generate/layout.h"
#include "plan/planner.h"
#include "tensor/memory.h"

namespace ebb::cuda {

/// What a group asks of the kernel that runs it.
struct Demands {
  int64_t size = 0, columns = 0;  ///< As the group's.
  bool whole_rows = false;        ///< It has a value for each row.
  bool sums_rows = false;         ///< It adds up values from different rows.
  int streams = 0;                ///< Whole values that it reads from or writes to memory.
  double instructions = 0;        ///< Of all its threads together, roughly, leaving out a product.

  /// How many elements a thread has registers for.
  int64_t elements_at_once() const { return streams <= 4 ? 16 : streams <= 8 ? 8 : 4; }
  /// With no more instructions, one block is done in less time than a launch takes.
  static constexpr double kMostLight = 160'000;
};
Demands demands_of(const ir::Program& program, const plan::Group& group, const Layout& layout);

/// A block works on a tile of `tile_rows` by span() columns, pass_rows() at a time.
struct Shares {
  int64_t rows, columns;
  int64_t lanes = 1, vector = 1, vectors = 1, depth = 1;
  int64_t tile_rows = 1;
  int64_t matrix_rows = rows;  ///< No tile crosses a multiple of this.

  int64_t width() const { return vector * vectors; }
  int64_t span() const { return lanes * width(); }
  int64_t pass_rows() const { return kThreads / lanes * depth; }
  int64_t row_tiles() const { return rows / matrix_rows * ceil_div(matrix_rows, tile_rows); }
  int64_t column_tiles() const { return ceil_div(columns, span()); }
  int64_t blocks() const { return row_tiles() * column_tiles(); }
};

/// For a kernel whose tiles are its own to choose.
Shares free_shares(const Demands& demands, int processors);

/// For the tiles of a product of matrices with `matrix_rows`.
Shares tile_shares(const Demands& demands, int64_t matrix_rows, int64_t columns, int64_t tile_rows,
                   int64_t tile_columns);

}  // namespace ebb::cuda
