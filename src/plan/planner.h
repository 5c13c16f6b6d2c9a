// The planner: from a program to kernels in order, with a place in memory for each value.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/backend.h"

namespace ebb::plan {

/// The longest row that a fused group works on whole.
inline constexpr int64_t kLongestFusedRow = 4096;

/// Anything larger is as quick to compute in a fused kernel as to read, and would bloat the plan.
inline constexpr int64_t kMostFoldedElements = 16384;

/// An Input, a Constant or a View only names memory.
inline bool needs_kernel(const ir::Node& node) {
  return !node.is<ir::Input>() && !node.is<ir::Constant>() && !node.is<ir::View>();
}

/// How a node can take part in a fused group.
enum class Fusion : uint8_t {
  kNone,  ///< It has a kernel to itself, or needs none.
  kMap,
  kRowReduce,  ///< One value for each row, which the group may go on to use.
  kColumnSum,  ///< One sum for each column, or of everything; ready only when the group ends.
  kProduct,    ///< A MatMul, which the rest of its group follows block by block.
};
Fusion fusion_of(const ir::Node& node);

/// The nodes of one kernel. A fused group runs over `size` elements in row-major order, tile by
/// tile. If it has `columns`, a tile is whole rows, and a node may also have one value for each
/// row. A node reads another of its group either element for element, or broadcast along the row.
struct Group {
  std::vector<ir::Id> nodes;  ///< In program order. Never an Input, a Constant or a View.
  int64_t size = 0;
  int64_t columns = 0;
  ir::Id product = -1;  ///< Its MatMul, if any.
};

struct Place {
  int32_t buffer = kArena;
  int64_t offset = 0;  ///< In bytes.
  bool operator==(const Place&) const = default;
};

struct Schedule {
  ir::Program program;
  std::vector<Group> kernels;
  /// By node. Empty for a Constant, a View, and a value that never leaves its kernel. A kernel's
  /// result may share the place of an operand that it reads element for element.
  std::vector<std::optional<Place>> places;
  /// Values that could not be written in place, to be copied to their Inputs after the last kernel.
  std::vector<ir::Assignment> commits;
  int64_t arena_bytes = 0;
};

/// Which products are worth computing in blocks, and how large those are. Below these sizes, and
/// for the activations of an ordinary layer, keeping a product is quicker than computing it again.
struct BlockLimits {
  int64_t least_bytes = int64_t{2} << 20;
  int64_t least_columns = 256;
  int64_t growth = 4;  ///< The least size of a product, over that of its operands together.
  int64_t block_bytes = int64_t{512} << 10;
  int64_t least_rows = 64;
  int64_t column_step = 16;  ///< A block that skips masked columns keeps a multiple of this many.
};

/// What the planner should know of a back end. The defaults ask nothing more of one than the
/// contracts above.
struct Target {
  BlockLimits blocks;
  /// Up to this size of its wide matrix, a product with very few terms or columns is fused as maps
  /// and row sums, which saves kernels but takes more steps.
  int64_t most_expanded_elements = 0;
  /// Values share no part of the arena until it has this size, so that kernels with no data in
  /// common can run at the same time.
  int64_t unshared_bytes = 0;
  /// Whether an operand of a Copy may be computed straight into its window, if that is dense. The
  /// Copy then leaves it alone.
  bool concat_in_place = false;
};

Schedule make_schedule(ir::Program program, Evaluator evaluate, const Target& target = {});

/// A line for each kernel, with its shape, work and memory traffic, and the operations it came
/// from.
std::string explain(const Schedule& schedule, const std::function<std::string(int32_t)>& name);

}  // namespace ebb::plan
