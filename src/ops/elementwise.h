// The rules that elementwise ops share.
#pragma once

#include "ops/op.h"

namespace ebb::ops {

/// Inference for an op of one input, whose dtype and shape it keeps.
template <Allow kAllow>
Types like_input(const Signature& op) {
  return op.input(0, kAllow);
}

/// The shape to which all the inputs broadcast. Fails if there is none.
inline Shape broadcast_inputs(const Signature& op) {
  Shape shape;
  for (int i = 0; i < op.input_count(); ++i) {
    for (int j = 0; j < i; ++j) {
      if (broadcast_shapes(op.input(j).shape, op.input(i).shape)) continue;
      op.fail("{} and {} do not broadcast: from the last axis, their sizes must be equal or 1.",
              op.input(j), op.input(i));
    }
    shape = broadcast_shapes(shape, op.input(i).shape).value();
  }
  return shape;
}

/// Inference for an op of two inputs of one dtype, which broadcast.
template <Allow kAllow>
Types like_both_inputs(const Signature& op) {
  op.expect_same_dtype(0, 1);
  return Type{op.input(0, kAllow).dtype, broadcast_inputs(op)};
}

/// Lowering for an op that is one opcode.
template <ir::Opcode kOpcode>
Values as_map(Lowering& op) {
  return map(kOpcode, {op.inputs().begin(), op.inputs().end()});
}

/// slope * dy, but 0 wherever `dy` is 0, even if the slope is infinite or NaN: so the branch that
/// where() does not take has no effect on a gradient. It is linear in `dy`, so higher derivatives
/// are right; they keep the guard if the slope is built from guarded ops, which Mul is not.
inline Output chain(const Output& slope, const Output& dy) {
  return is_floating(dy.dtype()) ? mul_no_nan(slope, dy) : slope * dy;
}

/// For a function built from several ops, whose own errors would not name it.
inline void expect_floats(std::string_view function, const Output& x) {
  if (!is_floating(x.dtype())) fail("{}: {} must be float32 or float64.", function, x);
}

}  // namespace ebb::ops
