// Running a large batch a block of items at a time.
//
// The items of a training step meet only in sums: the loss and the gradients. So a block can go
// through the forward and the backward pass while its activations stay in cache, threads can take
// whole blocks, and memory need not grow with the batch.
#pragma once

#include <optional>
#include <vector>

#include "plan/planner.h"

namespace ebb::plan {

struct BatchLimits {
  int64_t block_bytes;  ///< The arena that a block should have.
  /// Each block reads the weights and adds to the sums, so its arena is this many times larger.
  int64_t growth = 8;
  int64_t least_blocks = 3;
  /// The least ratio of the values that blocks make smaller to those that stay whole.
  int64_t least_saving = 4;
  /// A step on less than this costs mostly its entry, so small items go at least 16 to a block.
  int64_t least_value_bytes = 4096;
  int64_t slices_bytes = 1 << 20;  ///< For the sums of all slices, unless accuracy needs more.
};

/// Three programs in place of one. They pass values on in buffers, which are numbered after the
/// original's Inputs. Consecutive blocks make up a slice, which has sums of its own, so that the
/// results do not depend on which thread runs it.
struct BatchLoop {
  /// An address within an Input or a buffer. In bytes.
  struct Binding {
    int source;
    int64_t offset = 0;
    int64_t per_item = 0;   ///< Times the number of the block's first item.
    int64_t per_slice = 0;  ///< Times that of its slice. If not 0, the size of a sum to be zeroed.
  };
  /// Its program cannot fail.
  struct Body {
    ir::Program program;
    std::vector<Binding> bindings;  ///< For each of its Inputs, then each result.
  };

  int64_t items, block_items, slices;
  bool in_cache;  ///< Whether blocks are as small as BatchLimits::block_bytes.
  std::vector<int64_t> buffer_bytes;
  ir::Program before;  ///< Its results are the first buffers. It cannot fail, and assigns nothing.
  Body body;
  std::optional<Body> last_body;  ///< If the last block is shorter.
  ir::Program after;  ///< Has the buffers as further Inputs, and the original's effects.

  int64_t blocks() const { return (items + block_items - 1) / block_items; }
};

/// A loop that does what `whole` does, up to the rounding of sums, if there is one that pays.
std::optional<BatchLoop> make_batch_loop(const Schedule& whole, const BatchLimits& limits);

}  // namespace ebb::plan
