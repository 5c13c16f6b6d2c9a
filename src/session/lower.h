// From the operations of a stage, on concrete feeds, to a program of primitives.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "session/handover.h"
#include "session/known_values.h"
#include "session/strings.h"

namespace ebb {

struct LoweredStage {
  /// Pruned. Its Inputs are the stage's feeds, then `cells`. Origins are positions of steps.
  ir::Program program;
  std::vector<const Node*> cells;
  /// For each fetch or, with a Cut, each value that it computes to hand on. Empty, and with no
  /// result in the program, for a fetched Operation.
  std::vector<std::optional<Type>> results;
  std::vector<Pin> pins;
  StringTable strings;  ///< Of the program's constants.
  std::optional<Cut> cut;
};

LoweredStage lower(const Stage& stage, std::span<const Tensor> feeds,
                   const SessionOptions& options);

/// The Error for a failure in a program that was lowered from `request`.
Error named_error(const ir::Failure& failure, const Request& request);

}  // namespace ebb
