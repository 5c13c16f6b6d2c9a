// From one operation, on operands of concrete shapes, to a program of primitives.
#pragma once

#include <span>
#include <vector>

#include "eager/values.h"
#include "ebb/session.h"
#include "ir/program.h"
#include "session/strings.h"

namespace ebb::eager {

struct LoweredOp {
  /// Pruned. Its Inputs, all feeds, are the operands and then the number of a random draw.
  ir::Program program;
  std::vector<Type> types;  ///< Of the program's results.
  StringTable strings;      ///< Of its constants.
  /// The operands whose values it was made for, in the order in which its rules asked for them.
  std::vector<int> deciders;
  std::vector<int> offsets;  ///< Those that its rules would have built on, were they constants.
  /// It gives not the outputs, but the next size that they depend on: see Lowering::measure().
  bool measures = false;
};

/// `sizes` are those that have been measured so far. Throws if the operands do not suit the op.
LoweredOp lower_op(const Operands& operands, std::span<const int64_t> sizes,
                   const SessionOptions& options);

}  // namespace ebb::eager
