// The passes that make a program smaller: fold, simplify and merge, in one sweep.
//
// Each node is offered to the three in turn as it is rebuilt, and so is whatever a rule builds in
// its place, so one sweep reaches a fixed point. Rewrites keep IEEE meaning: x * 0 is not 0.
#pragma once

#include <optional>
#include <vector>

#include "ir/builder.h"
#include "plan/backend.h"

namespace ebb::plan {

/// An equivalent program, pruned.
ir::Program rewrite(ir::Program program, Evaluator evaluate);

/// Computes small nodes whose operands are all constant.
class Folder {
 public:
  explicit Folder(Evaluator evaluate) : evaluate_(evaluate) {}
  /// For a Check that is sure to pass, a Tensor that holds nothing.
  std::optional<Tensor> fold(const ir::Program& program, const ir::Node& node);

 private:
  Evaluator evaluate_;
  int64_t spent_ = 0;  // Bytes.
};

/// A cheaper form of `node`, which has not been added, built with `builder`. It may also change
/// `node` itself, as by ordering its operands so that equal expressions look the same.
std::optional<ir::Value> simplify(ir::Builder& builder, ir::Node& node);

/// Finds common subexpressions. Random nodes are safe to merge: each op's have keys of their own.
class Merger {
 public:
  /// The node of `program` that equals `node`, which is appended if there is none.
  ir::Id find_or_append(ir::Program& program, ir::Node node);

 private:
  struct Slot {
    uint32_t hash = 0;
    ir::Id id = -1;
  };
  void grow();

  std::vector<Slot> slots_;
  size_t used_ = 0;
};

/// Merges equal Views and Copies, so that an operand of many products is laid out once.
class SharingBuilder final : public ir::Builder {
 public:
  ir::Value append(ir::Node node) override {
    if (!node.is<ir::View>() && !node.is<ir::Copy>()) return Builder::append(std::move(node));
    return {this, merger_.find_or_append(program, std::move(node))};
  }

 private:
  Merger merger_;
};

}  // namespace ebb::plan
