// Finding the part of a program that treats each item of a batch by itself.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.h"

namespace ebb::plan {

/// How a value's elements belong to the items: entry i along `axis` to item i / run % items.
struct BatchCut {
  int axis = -1;  ///< None if negative.
  int64_t run = 0;
  bool operator==(const BatchCut&) const = default;

  /// How many elements in a row belong to one item, in a dense value of `dims`.
  int64_t elements(const ir::Dims& dims) const { return run * ir::dense_strides(dims)[axis]; }
};

enum class BatchRole : uint8_t {
  kBefore,  ///< It does not depend on the batch.
  kCut,     ///< Each item's share needs only that item's shares of other values.
  kSum,     ///< A sum with a term for each item.
  kAfter,   ///< It needs the whole batch, or can fail.
};

struct BatchNode {
  BatchRole role = BatchRole::kBefore;
  BatchCut cut;                    ///< For kCut.
  std::vector<BatchCut> operands;  ///< For kCut and kSum, other than Views: how each is read.
};

/// Every node's part, if the items lie along `axis` of the Input node `seed`. Other Inputs count as
/// kBefore, and are cut where they are read.
std::vector<BatchNode> find_batch_cuts(const ir::Program& program, ir::Id seed, int axis);

}  // namespace ebb::plan
