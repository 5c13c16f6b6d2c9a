// Where the parts of a BatchLoop meet, and the making of its body.
#pragma once

#include <vector>

#include "plan/batch_cuts.h"
#include "plan/batch_loop.h"

namespace ebb::plan {

struct BatchSplit {
  const ir::Program& program;
  int64_t items;
  std::vector<BatchNode> nodes;
  std::vector<ir::Id> fetched;   ///< The kBefore values that blocks read from buffers.
  std::vector<ir::Id> produced;  ///< The kCut and kSum values that are needed afterwards.
  /// By node: the Input or buffer that holds it, or -1. A kCut value lies there block after block,
  /// and a kSum slice after slice.
  std::vector<int> sources;

  bool in_loop(ir::Id id) const {
    const BatchRole role = nodes[id].role;
    return (role == BatchRole::kCut || role == BatchRole::kSum) &&
           !program[program.base(id)].is<ir::Input>();
  }
  /// Whether blocks differ in what they read of `operand`, which comes from outside the loop.
  bool moves(ir::Id operand, BatchCut cut) const {
    return cut.axis >= 0 && program.window(operand).strides[cut.axis] != 0;
  }
};

/// The body for a block of `items`.
BatchLoop::Body make_batch_body(const BatchSplit& split, int64_t items);

}  // namespace ebb::plan
