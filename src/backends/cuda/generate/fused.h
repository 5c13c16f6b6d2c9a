// The code of a fused group.
#pragma once

#include <functional>

#include "backends/cuda/generate/shares.h"
#include "backends/cuda/generate/writer.h"

namespace ebb::cuda {

/// As in device/share.cuh.
inline constexpr int64_t kRowReductionBytes = 1024;

/// How the kernel comes by the group's product.
struct ProductSource {
  ir::Id id = -1;
  /// An expression for the thread's share of it, which can use `s`, a Share.
  std::string value;
  std::optional<Pointer> place;       ///< Where to store it, if anywhere.
  std::optional<ir::Strided> window;  ///< How, if not densely.
};

/// Declares the block's `row_tile`, and the `first_row`, `end_row` and `first_column` of its tile.
void locate_tile(StepWriter& step, const Shares& shares);

/// Ends `step`, whose tile has been located, with the work of `nodes`. Sums over several blocks add
/// steps of their own.
void finish_with_group(Generator& out, StepWriter step, std::span<const ir::Id> nodes,
                       const Shares& shares, const ProductSource& product, Grid grid);

/// A kernel with tiles of its own choice. `product` is asked for the source once there is a step.
void add_fused(Generator& out, const plan::Group& group, const Demands& demands,
               const std::function<ProductSource(StepWriter&, const Shares&)>& product);
void add_fused(Generator& out, const plan::Group& group);

}  // namespace ebb::cuda
