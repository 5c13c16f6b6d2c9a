// Finding the large values that need never exist whole.
//
// A product that is far larger than its operands, such as attention's scores, spans a space of rows
// and columns. What follows from it row by row belongs to its region, and leaves through sinks:
// products, sums and values per row. A sweep computes some sinks, one block of rows at a time.
#pragma once

#include <vector>

#include "plan/box.h"
#include "plan/passes.h"

namespace ebb::plan {

enum class BlockRole : uint8_t {
  kOutside,
  kWide,    ///< A value for each row and column: a Map, or the product that the region starts from.
  kPerRow,  ///< A Reduce along each row, or a Map between that and a wide value.
  // Products of a wide value, by which of their three axes its rows lie along.
  kAlongRows,
  kAlongInner,
  kAlongColumns,
  kSum,  ///< Of a wide value, along anything but its rows.
};

struct Sweep {
  int64_t rows = 0, columns = 0;
  /// A block has `step` rows, but stops short at each multiple of `period`.
  int64_t step = 0, period = 0;
  /// In program order. Outside the region, they depend on no sink, and on nothing that can fail,
  /// from the first of them on.
  std::vector<ir::Id> sinks;
};

struct Block {
  const Sweep& sweep;
  int64_t first, rows;

  /// Its part of what axes_to_cut() gives.
  Box box_in(const ir::Dims& axes) const {
    const int64_t row = ir::product(axes) / sweep.rows;
    return box_of(axes, first * row, rows * row);
  }
};

struct Sweeps {
  std::vector<BlockRole> roles;  ///< By node.
  std::vector<Sweep> sweeps;     ///< In the order of their first sinks.
};

Sweeps find_sweeps(const ir::Program& program, const BlockLimits& limits);

/// The axes that a node of a region is cut along. Each block is a range of their row-major order,
/// and a box: [batch..., the axis of the rows] for a product, [outer, size, inner] for a Reduce.
ir::Dims axes_to_cut(const ir::Program& program, ir::Id id, BlockRole role);

}  // namespace ebb::plan
