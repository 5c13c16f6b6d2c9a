// Leaves, and the Map primitive.
#include "ir/builder.h"

#include <algorithm>

#include "tensor/access.h"

namespace ebb::ir {

Value Builder::add(Primitive primitive, const std::vector<Value>& operands, DType dtype,
                   Dims dims) {
  Node node{std::move(primitive), {}, dtype, std::move(dims), origin};
  const Shape shape(node.dims);
  if (shape.elements() == 0 && !node.is<Input>()) {
    node.primitive = Constant{Tensor::zeros(dtype, shape)};
  } else {
    node.operands.reserve(operands.size());
    for (const Value operand : operands) node.operands.push_back(operand.id);
  }
  return append(std::move(node));
}

Value Builder::append(Node node) {
  program.nodes.push_back(std::move(node));
  return {this, program.size() - 1};
}

Value Builder::input(DType dtype, const Dims& dims) {
  return add(Input{program.inputs++}, {}, dtype, dims);
}

Value Builder::constant(const Tensor& value) {
  return add(Constant{TensorAccess::owned(value)}, {}, value.dtype(), value.shape().to_vector());
}

Value Builder::full(DType dtype, const Dims& dims, const Operand& number) {
  if (const auto* value = std::get_if<Value>(&number.content)) return broadcast(*value, dims);
  const auto* real = std::get_if<double>(&number.content);
  const Tensor scalar = real != nullptr ? Tensor(*real) : Tensor(std::get<int64_t>(number.content));
  return broadcast(constant(scalar.cast(dtype)), dims);
}

Value Builder::iota(int64_t count, DType dtype) {
  return cast(add(Iota{}, {}, DType::kInt64, {count}), dtype);
}

Dims broadcast_dims(const Dims& a, const Dims& b) {
  Dims dims = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  std::transform(shorter.rbegin(), shorter.rend(), dims.rbegin(), dims.rbegin(),
                 [](int64_t x, int64_t y) { return x == 1 ? y : x; });
  return dims;
}

Value map(Opcode opcode, const std::vector<Operand>& operands) {
  Builder* builder = nullptr;
  DType dtype = DType::kFloat32;
  Dims dims;
  // The last Value decides the dtype, which passes over a select's condition.
  for (const Operand& operand : operands) {
    if (const auto* value = std::get_if<Value>(&operand.content)) {
      builder = value->builder;
      dtype = value->dtype();
      dims = broadcast_dims(dims, value->node().dims);
    }
  }
  std::vector<Value> values;
  values.reserve(operands.size());
  for (const Operand& operand : operands) values.push_back(builder->full(dtype, dims, operand));
  return builder->add(Map{opcode}, values, is_comparison(opcode) ? DType::kBool : dtype, dims);
}

Value cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : x.builder->add(Map{Opcode::kCast}, {x}, dtype, x.dims());
}

}  // namespace ebb::ir
