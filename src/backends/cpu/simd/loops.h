// The precompiled vector loops that kernels are made of.
//
// Memory need only be aligned to its elements, and no loop touches a byte beyond those it is given.
// An element's result never depends on its position or its address. Counts are 1 or more, and often
// small: entering a loop must cost next to nothing.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/isa.h"
#include "ebb/dtype.h"
#include "ir/primitives.h"

namespace ebb::cpu {

/// out[i] = opcode(a[i], b[i], c[i]). Operands beyond the opcode's arity are ignored. `out` may be
/// exactly an operand whose elements have the same size; otherwise they do not overlap.
using MapLoop = void (*)(void* out, const void* a, const void* b, const void* c, size_t count);

struct MapForm {
  ir::Opcode opcode;
  DType dtype;  ///< Of the operands; for kSelect, of the branches.
  DType result;
  unsigned scalars = 0;  ///< Bit i: operand i is one element, which stands for all.
};

/// With no scalars, there is a loop for every form that ir/opcode.h allows. With some, the answer
/// may be null, and the caller then spreads them out itself.
MapLoop find_map_loop(Isa isa, const MapForm& form);

/// Fills dense `out` [rows, columns] from `in[row * row_stride + column * column_stride]`.
/// Strides are in elements, and may be 0 or negative.
using LoadLoop = void (*)(void* out, const void* in, size_t rows, size_t columns,
                          ptrdiff_t row_stride, ptrdiff_t column_stride);
LoadLoop find_load_loop(Isa isa, int64_t element_bytes);  ///< Of 1, 2, 4 or 8 bytes.

/// out[row] = the reduction of that row of dense `in` [rows, columns]. Sums use several
/// accumulators, and are accurate for rows of up to kLongestRow.
using RowLoop = void (*)(void* out, const void* in, size_t rows, size_t columns);
inline constexpr int64_t kLongestRow = 4096;
RowLoop find_row_loop(Isa isa, ir::Reduction reduction,
                      DType dtype);  ///< kSum, kMax, kMin; floats.

/// totals[column] += the sum of that column of dense `in` [rows, columns], which is of floats.
/// Accurate for any number of rows. With one column, it is a fast sum of everything.
using ColumnSumLoop = void (*)(double* totals, const void* in, size_t rows, size_t columns);
ColumnSumLoop find_column_sum_loop(Isa isa, DType dtype);

/// out[i] = ir::uniform(key, first + i), for floats.
using RandomLoop = void (*)(void* out, uint64_t key, uint64_t first, size_t count);
RandomLoop find_random_loop(Isa isa, DType dtype);

}  // namespace ebb::cpu
