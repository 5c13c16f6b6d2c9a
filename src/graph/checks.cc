#include "graph/checks.h"

#include <algorithm>

#include "graph/attributes.h"
#include "graph/function.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

std::vector<InputType> static_types(const Node& node) {
  std::vector<InputType> types;
  types.reserve(node.inputs.size());
  for (const Edge x : node.inputs)
    types.push_back({x.type().dtype, x.type().shape, x.node, x.index});
  return types;
}

class StaticSignature final : public Signature {
 public:
  explicit StaticSignature(const Node& node) : Signature(node, static_types(node)) {}

  const SomeInts& passed_ints(int i) const override { return node().inputs[i].type().ints; }

 private:
  std::optional<Tensor> value(int i, bool /*required*/) const override {
    std::optional<Tensor> known = known_value(node().inputs[i]);
    if (known && known->size() > 0) pin(*node().inputs[i].node);
    return known;
  }

  const SomeInts& used_ints(int i) const override {
    if (!passed_ints(i).empty()) pin(*node().inputs[i].node);
    return passed_ints(i);
  }
};

bool takes_lists(const OpDef& def) {
  return def.passes_lists || def.role == Role::kList || def.role == Role::kControl;
}

void check_inputs(const Node& node) {
  const Arity arity = node.def->inputs;
  const int count = static_cast<int>(node.inputs.size());
  if (count < arity.least || count > arity.most) {
    const int bound = count < arity.least ? arity.least : arity.most;
    refuse(node, "it takes {}{} input{}, not {}.",
           arity.least == arity.most ? ""
           : count < bound           ? "at least "
                                     : "at most ",
           bound, bound == 1 ? "" : "s", count);
  }
  for (int i = 0; i < count; ++i) {
    const Node& producer = *node.inputs[i].node;
    if (producer.graph != node.graph)
      refuse(node, "{} is from another graph.", to_string(node.inputs[i]));
    if (producer.function() != nullptr && producer.function() != node.function()) {
      expect_visible(node.label(), producer, node.function());
    }
    if (node.inputs[i].type().list && !takes_lists(*node.def)) {
      refuse(node, "{} is not a tensor. Use TensorArray's read() or stack().",
             to_string(node.inputs[i]));
    }
  }
  if (names_variable(node.def->role) && node.inputs[0].node->role() != Role::kVariable) {
    refuse(node, "{} is not a variable.", to_string(node.inputs[0]));
  }
}

// Keeps Type::ints only where they say something, and wraps them as the dtype would.
void tidy_ints(Type& type) {
  SomeInts& ints = type.ints;
  const auto count = static_cast<int64_t>(ints.size());
  const bool index = type.dtype == DType::kInt32 || type.dtype == DType::kInt64;
  if (!index || count > kMostKnownInts || count != type.shape.elements() ||
      std::count(ints.begin(), ints.end(), std::nullopt) == count) {
    ints = SomeInts();
  }
  for (std::optional<int64_t>& value : ints) {
    if (value && type.dtype == DType::kInt32) value = static_cast<int32_t>(*value);
  }
}

}  // namespace

Type type_of_constant(const Tensor& value) {
  Type type{value.dtype(), value.shape()};
  const auto know = [&](auto ints) { type.ints.assign(ints.begin(), ints.end()); };
  if (value.size() > kMostKnownInts) return type;
  if (value.dtype() == DType::kInt32) know(value.values<int32_t>());
  if (value.dtype() == DType::kInt64) know(value.values<int64_t>());
  return type;
}

std::optional<Tensor> known_value(Edge edge) {
  if (edge.node->role() == Role::kConstant) return std::get<Tensor>(*edge.node->find_attr("value"));
  const Type& type = edge.type();
  if (type.shape.elements() != static_cast<int64_t>(type.ints.size())) return std::nullopt;
  if (type.dtype == DType::kString) return std::nullopt;
  Dims values;
  for (const std::optional<int64_t> value : type.ints) {
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return Tensor(type.shape, values).cast(type.dtype);
}

size_t connect(Node& node, const Recipe& recipe) {
  node.depends_on_variable = recipe.def.role == Role::kVariable;
  node.inputs.reserve(recipe.inputs.size());
  for (const Output* input : recipe.inputs) {
    if (Access::names_nothing(*input)) {
      fail("{}: input {} names nothing: it is a default-constructed Output.", node.label(),
           node.inputs.size());
    }
    node.inputs.push_back(Access::edge(*input));
    node.depends_on_variable |= node.inputs.back().node->depends_on_variable;
  }
  check_inputs(node);
  if (recipe.constant == nullptr) return set_attrs(node, recipe.attrs);
  node.attrs.reserve(2);
  node.attrs.emplace_back("dtype", recipe.constant->dtype());
  node.attrs.emplace_back("value", *recipe.constant);
  node.outputs.push_back(type_of_constant(*recipe.constant));
  return node.attrs.size();
}

void infer_types(Node& node) {
  if (!node.outputs.empty()) return;  // A constant's come with it.
  const StaticSignature signature(node);
  node.outputs = infer(node, signature);
  for (Type& type : node.outputs) {
    if (type.dtype < DType::kFloat32 || type.dtype > DType::kFloat16) {
      signature.fail("a tensor cannot hold {}.", type.dtype);
    }
    tidy_ints(type);
  }
}

void refuse(const Node& node, Error::Code code, const std::string& message) {
  try {
    StaticSignature(node).fail(code, message);
  } catch (const Error& error) {
    throw Error(error.code(), error.what());  // A plain one, as infer() throws.
  }
}

}  // namespace ebb
