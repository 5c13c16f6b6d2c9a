// The planner's passes after rewriting, in the order they run. Each is in the file of its name.
#pragma once

#include <vector>

#include "plan/planner.h"

namespace ebb::plan {

/// Bounds a kernel's registers, and the work of checking a merge.
inline constexpr size_t kMostFusedNodes = 96;

/// Makes a sum of several matrix products that are tiny or have short inner axes one product, and a
/// sum of their right operands' column sums one Reduce.
void join_products(ir::Program& program);

/// Writes thin products of or to a matrix of at most `most_elements` as maps and row sums.
void expand_products(ir::Program& program, int64_t most_elements);

/// Makes one Copy of a concat of concats that nothing else reads.
void flatten_copies(ir::Program& program);

/// Computes a product that is far larger than its operands, and what follows from it row by row,
/// one block of rows at a time, unless something needs one of those values whole.
void block_products(ir::Program& program, const BlockLimits& limits = {});

/// Makes `a * b + c` one kMulAdd where nothing else uses the product.
void contract(ir::Program& program);

/// Adds copies so that only Map, Copy, MatMul and fused Reduce nodes read strided Views, and so
/// that each result and assigned value, unless empty, is a computed node that no other one is.
void materialize(ir::Program& program);

/// Every node that needs a kernel, in groups, in an order in which they could run.
std::vector<Group> fuse(const ir::Program& program);

/// Gives groups their own copies of cheap nodes that they would otherwise read from memory. Returns
/// whether it changed the program, which must then be fused again.
bool recompute(ir::Program& program, const std::vector<Group>& groups);

/// Moves nodes into the earlier group that has all their operands, where that then stores less.
void precompute(const ir::Program& program, std::vector<Group>& groups);

/// Orders `schedule.kernels` so that assignments come after whatever reads the old value or can
/// fail. Gives those that do the place of their Input, and lists the rest in `schedule.commits`.
void order(Schedule& schedule);

/// Makes one kernel of small neighbours that have the same shape.
void bundle(Schedule& schedule);

/// Gives every other value that leaves its kernel a place: a result's buffer, or else part of the
/// arena for as long as it is needed.
void place(Schedule& schedule, const Target& target);

/// Whether `group` can write `value` over `old`, a value of the same size that it may be reading.
bool can_overwrite(const ir::Program& program, const Group& group, ir::Id value, ir::Id old);

}  // namespace ebb::plan
