// Algebraic rewrites. Each gives the same result for every input, NaN, infinities and signed zeros
// included, or else says how it differs.
#include <algorithm>
#include <cmath>

#include "plan/rewrite.h"
#include "tensor/access.h"
#include "tensor/elements.h"

namespace ebb::plan {
namespace {

using ir::Opcode;
using ir::Value;
using Simpler = std::optional<Value>;

// The number that every element of `x` is known to be.
std::optional<double> uniform_constant(Value x) {
  const ir::Program& program = x.builder->program;
  const auto* constant = program[program.base(x.id)].as<ir::Constant>();
  if (constant == nullptr) return std::nullopt;
  const ir::Strided window = program.window(x.id);
  if (!window.is_uniform()) return std::nullopt;
  return with_type(x.dtype(), [&]<class T>(T) {
    return convert<double>(
        reinterpret_cast<const T*>(TensorAccess::data(constant->value))[window.offset]);
  });
}

Simpler negation_of(Value x) {
  if (!x.node().is(Opcode::kNeg)) return std::nullopt;
  return Value{x.builder, x.node().operands[0]};
}

// A Map whose operands are all broadcast along an axis is computed once, and then broadcast.
Simpler hoist_broadcast(ir::Builder& builder, const ir::Node& node) {
  ir::Dims dims(node.dims.size(), 1);
  for (const ir::Id operand : node.operands) {
    const auto* view = builder.program[operand].as<ir::View>();
    if (view == nullptr) return std::nullopt;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (view->strides[axis] != 0) dims[axis] = node.dims[axis];
    }
  }
  if (dims == node.dims) return std::nullopt;
  const ir::Region first{ir::Dims(dims.size(), 0), dims, ir::Dims(dims.size(), 1)};
  std::vector<Value> operands;
  operands.reserve(node.operands.size());
  for (const ir::Id operand : node.operands) operands.push_back(slice({&builder, operand}, first));
  return broadcast(builder.add(node.primitive, operands, node.dtype, dims), node.dims);
}

// Adding +0 turns -0 into +0, so for floats only -0 is neutral.
bool adds_nothing(std::optional<double> number, DType dtype) {
  return number == 0.0 && (!is_floating(dtype) || std::signbit(*number));
}

Simpler simplify_add(Value a, Value b) {
  if (adds_nothing(uniform_constant(b), a.dtype())) return a;
  if (const Simpler negated = negation_of(b)) return a - *negated;
  return std::nullopt;
}

Simpler simplify_mul(Value a, Value b) {
  const std::optional<double> number = uniform_constant(b);
  if (number == 1.0) return a;
  if (number == -1.0) return -a;
  if (const Simpler negated = negation_of(a); negated && number) return *negated * -b;
  return std::nullopt;
}

Simpler simplify_div(Value a, Value b) {
  const std::optional<double> number = uniform_constant(b);
  if (number == 1.0) return a;
  if (!number || !is_floating(a.dtype())) return std::nullopt;
  // Only a power of two has an exact reciprocal.
  int exponent = 0;
  const bool exact = std::abs(std::frexp(*number, &exponent)) == 0.5 && std::abs(exponent) < 120;
  return exact ? Simpler(a * (1 / *number)) : std::nullopt;
}

// The cube rounds twice, which is still within the accuracy promised for pow.
Simpler simplify_pow(Value base, Value exponent) {
  const std::optional<double> number = uniform_constant(exponent);
  if (number == 0.0) return base.builder->full(base.dtype(), base.dims(), 1);
  if (number == 1.0) return base;
  if (number == 2.0) return base * base;
  if (number == 3.0) return base * base * base;
  return std::nullopt;
}

// `guard` is the operand whose zeros make the result 0.
Simpler simplify_guarded(Opcode plain, Value a, Value b, Value guard) {
  const std::optional<double> number = uniform_constant(guard);
  if (!number) return std::nullopt;
  return *number == 0 ? a.builder->full(a.dtype(), a.dims(), 0) : ir::map(plain, {a, b});
}

const ir::Pool* max_spread(const ir::Node& node) {
  const auto* pool = node.as<ir::Pool>();
  return pool != nullptr && pool->mode == ir::Pool::Mode::kMaxSpread ? pool : nullptr;
}

// A gradient that max pooling has spread is zero except at the winners. So masking it by the pooled
// image, as a ReLU before the pooling does, can be done first, on the few maxima.
Simpler mask_before_spreading(Value mask, Value gradient, Value otherwise) {
  const ir::Pool* spread = max_spread(gradient.node());
  if (spread == nullptr || !mask.node().is(Opcode::kLess)) return std::nullopt;
  const ir::Pool how = *spread;
  const auto operand = [](Value of, int i) { return Value{of.builder, of.node().operands[i]}; };
  const Value image = operand(gradient, 0), dy = operand(gradient, 1);
  const std::optional<double> threshold = uniform_constant(operand(mask, 0));
  const std::optional<double> zero = uniform_constant(otherwise);
  if (!threshold || operand(mask, 1).id != image.id || zero != 0.0 || std::signbit(*zero))
    return std::nullopt;
  const Value maxima = ir::pool({ir::Pool::Mode::kMaxPick, how.window}, {image, image}, dy.dims());
  return ir::pool(how, {image, select(maxima > *threshold, dy, 0)}, image.dims());
}

// Spreading keeps the sum of each channel, up to rounding.
Simpler sum_before_spreading(ir::Builder& builder, const ir::Node& sum) {
  const ir::Reduce reduce = *sum.as<ir::Reduce>();
  const ir::Node& operand = builder.program[sum.operands[0]];
  if (reduce.reduction != ir::Reduction::kSum || max_spread(operand) == nullptr)
    return std::nullopt;
  if (reduce.axis.outer != 1 || reduce.axis.inner != operand.dims.back()) return std::nullopt;
  return reshape(ir::reduce(ir::Reduction::kSum, {&builder, operand.operands[1]}, {0, 1, 2}),
                 sum.dims);
}

Simpler simplify_map(ir::Builder& builder, ir::Node& node) {
  const Opcode opcode = node.as<ir::Map>()->opcode;
  if (opcode == Opcode::kIdentity) return std::nullopt;  // It is there to make a View dense.
  if (const Simpler hoisted = hoist_broadcast(builder, node)) return hoisted;

  const Value a{&builder, node.operands.front()}, b{&builder, node.operands.back()};
  const auto either_way = [&](Simpler (*rule)(Value, Value)) {
    std::sort(node.operands.begin(), node.operands.end());
    const Simpler first = rule(a, b);
    return first ? first : rule(b, a);
  };
  switch (opcode) {
    case Opcode::kNeg:
      return negation_of(a);
    case Opcode::kAdd:
      return either_way(simplify_add);
    case Opcode::kSub:
      if (const std::optional<double> number = uniform_constant(b);
          number && adds_nothing(-*number, a.dtype())) {
        return a;
      }
      if (const Simpler negated = negation_of(b)) return a + *negated;
      return std::nullopt;
    case Opcode::kMul:
      return either_way(simplify_mul);
    case Opcode::kDiv:
      return simplify_div(a, b);
    case Opcode::kPow:
      return simplify_pow(a, b);
    case Opcode::kMulNoNan:
      return simplify_guarded(Opcode::kMul, a, b, b);
    case Opcode::kXdivy:
      return simplify_guarded(Opcode::kDiv, a, b, a);
    case Opcode::kSelect: {
      const Value if_true{&builder, node.operands[1]};
      const std::optional<double> condition = uniform_constant(a);
      if (condition) return *condition != 0 ? if_true : b;
      return if_true.id == b.id ? Simpler(b) : mask_before_spreading(a, if_true, b);
    }
    default:
      return std::nullopt;
  }
}

// Two Scatters in a row become one, which can then work in place on a variable, where the first
// would have had to copy it.
Simpler join_scatters(ir::Builder& builder, const ir::Node& second) {
  const ir::Node first = builder.program[second.operands[0]];
  if (!(first.primitive == second.primitive)) return std::nullopt;
  const ir::Axis axis = second.as<ir::Scatter>()->axis;
  const auto value = [&](const ir::Node& node, int i) { return Value{&builder, node.operands[i]}; };
  if (4 * (value(first, 1).size() + value(second, 1).size()) > axis.size) return std::nullopt;
  std::vector<Value> indices, updates;
  for (const ir::Node* node : {&first, &second}) {
    const int64_t count = value(*node, 1).size();
    indices.push_back(cast(reshape(value(*node, 1), {count}), DType::kInt64));
    updates.push_back(reshape(value(*node, 2), {axis.outer, count, axis.inner}));
  }
  const Value all_indices = concat(indices, 0), all_updates = concat(updates, 1);
  return builder.add(second.primitive, {value(first, 0), all_indices, all_updates}, second.dtype,
                     second.dims);
}

// A part that was made dense only to be reshaped, as attention's heads are, is copied from where it
// lay, in its old shape.
void copy_from_origins(const ir::Program& program, ir::Node& node) {
  std::vector<ir::View>& places = std::get<ir::Copy>(node.primitive).places;
  for (size_t i = 0; i < places.size(); ++i) {
    ir::Id& part = node.operands[i];
    const ir::Node& dense = program[program.base(part)];
    if (!dense.is(Opcode::kIdentity) || !program.is_whole(part)) continue;
    const std::optional<ir::Strided> place = compose(
        ir::Strided::dense(dense.dims), {program[part].dims, places[i].strides, places[i].offset});
    if (!place) continue;
    places[i] = {place->strides, place->offset};
    part = dense.operands[0];
  }
}

}  // namespace

std::optional<Value> simplify(ir::Builder& builder, ir::Node& node) {
  if (node.is<ir::Map>()) return simplify_map(builder, node);
  if (node.is<ir::Copy>()) copy_from_origins(builder.program, node);
  if (node.is<ir::Reduce>()) return sum_before_spreading(builder, node);
  if (node.is<ir::Scatter>() && builder.program[node.operands[0]].is<ir::Scatter>()) {
    return join_scatters(builder, node);
  }
  if (node.is<ir::MatMul>() && builder.program[node.operands[0]].dims.back() == 1) {
    // An outer product is elementwise, and so fuses. A zero in it may change sign.
    return Value{&builder, node.operands[0]} * Value{&builder, node.operands[1]};
  }
  if (node.is<ir::Check>() && uniform_constant({&builder, node.operands[0]}) == 1.0) return Value();
  return std::nullopt;
}

}  // namespace ebb::plan
