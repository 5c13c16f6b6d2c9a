// Variables of both kinds, their reads and their assignments.
#include "graph/emit.h"
#include "graph_def/import/conversion.h"
#include "graph_def/marks.h"

namespace ebb::graph_def {
namespace {

std::pair<Variable, std::vector<Operation>> variable_behind(const Output& input) {
  std::optional<Handle> handle = find_handle(Access::edge(input));
  if (!handle) unsupported("its input {} is not a variable that Ebb can hold.", input);
  return {handle->variable, std::move(handle->controls)};
}

// Nodes with one shared_name are one variable.
std::string sharing_key(const Conversion& c) {
  const auto name = c.attr<std::string>("shared_name");
  const bool anonymous = name.empty() || name == "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  return anonymous ? ""
                   : fmt::format("{}:{}:{}", c.node().op(), c.attr<std::string>("container"), name);
}

Output convert_variable(Conversion& c) {
  const auto dtype = c.attr<DType>("dtype");
  const auto shape = c.attr<Shape>("shape");
  if (dtype == DType::kString || !shape.is_known()) {
    unsupported("Ebb's variables hold no strings and have fully known shapes.");
  }
  const std::string key = sharing_key(c);
  Node*& shared = c.state().shared_variables[key];
  if (!key.empty() && shared != nullptr && !shared->removed) {
    const Output variable = Access::output({shared, 0});
    if (variable.dtype() != dtype || variable.shape() != shape) {
      fail("it has the shared_name of {}, but is {}{}.", variable, dtype, shape);
    }
    return variable;
  }
  Attrs attrs;
  if (c.node().op() == "VarHandleOp") attrs[kResourceAttr] = true;
  const Operation op = c.add_as("VariableV2", {}, attrs);
  shared = &Access::node(op);
  const bool trainable = !c.has_attr(kTrainableAttr) || c.attr<bool>(kTrainableAttr);
  shared->graph->variables.push_back({shared, nullptr, trainable && is_floating(dtype)});
  return op.output(0);
}

Output convert_read(Conversion& c) {
  const VariableInput input(c, 0);
  if (c.attr<DType>("dtype") != input.variable().dtype()) {
    fail("it reads {} as {}.", input.variable(), c.attr<DType>("dtype"));
  }
  return c.has_attr(kLatestAttr) ? input.latest() : input.variable().read();
}

// What Ebb writes for a read of a reference variable.
Output convert_copy(Conversion& c) {
  if (!c.has_attr(kLatestAttr)) return c.input(0);
  const Operation source = c.input(0).op();
  const Output variable = source.type() == "ReadVariableOp" ? source.input(0) : c.input(0);
  return read_latest(variable);
}

template <Output (Variable::*kAssign)(const Input&) const>
Outputs convert_assignment(Conversion& c) {
  const VariableInput input(c, 0);
  const Shape from = input.variable().shape(), to = c.input(1).shape();
  if (c.has_attr("validate_shape") && !c.attr<bool>("validate_shape") &&
      !from.compatible_with(to)) {
    unsupported("Ebb's variables keep their shapes, and this turns {} into {}.", from, to);
  }
  return updated(c, (input.variable().*kAssign)(c.input(1)));
}

Outputs convert_scatter_add(Conversion& c) {
  const VariableInput table(c, 0);
  const Output updates = c.node().op().ends_with("Sub") ? -c.input(2) : c.input(2);
  return updated(c, table.variable().scatter_add(c.input(1), updates));
}

Outputs convert_scatter_update(Conversion& c) {
  const VariableInput table(c, 0);
  return updated(
      c, table.variable().assign(with_rows_replaced(table.latest(), c.input(1), c.input(2))));
}

// The same slice of the elements' numbers says which to replace.
Outputs convert_slice_assignment(Conversion& c) {
  const VariableInput target(c, 0);
  const Output old = target.latest();
  const Output numbers = reshape(range(c.graph(), 0, size(old, DType::kInt64)), shape(old));
  const Output chosen =
      c.add_as("StridedSlice", {numbers, c.input(1), c.input(2), c.input(3)}).output(0);
  const Output flat = with_rows_replaced(flatten(old), chosen, c.input(4));
  return updated(c, target.variable().assign(reshape(flat, shape(old))));
}

Output convert_resource_gather(Conversion& c) {
  const VariableInput table(c, 0);
  const auto batch_dims = c.attr<int64_t>("batch_dims");
  return gather(table.variable().read(), c.input(1),
                {.axis = batch_dims, .batch_dims = batch_dims});
}

Output convert_variable_shape(Conversion& c) {
  const Shape shape = VariableInput(c, 0).variable().shape();
  return constant(c.graph(),
                  Tensor({shape.rank()}, shape.to_vector()).cast(c.attr<DType>("out_type")));
}

}  // namespace

VariableInput::VariableInput(const Conversion& c, int i)
    : VariableInput(c, variable_behind(c.input(i))) {}

VariableInput::VariableInput(const Conversion& c, std::pair<Variable, std::vector<Operation>> found)
    : variable_(std::move(found.first)), waiting_(c.graph().control_dependencies(found.second)) {}

Output VariableInput::latest() const { return read_latest(variable_); }

Outputs updated(Conversion& c, const Output& assignment) {
  c.add_effect(assignment.op());
  return type_of(Access::edge(c.input(0))) == proto::DT_RESOURCE ? Outputs() : Outputs{assignment};
}

Converters converters::variables() {
  return {
      {"Variable", convert_variable},
      {"VariableV2", convert_variable},
      {"VarHandleOp", convert_variable},
      {"ReadVariableOp", convert_read},
      {"DeepCopy", convert_copy},
      {"RefIdentity", [](Conversion& c) { return c.input(0); }},
      {"VariableShape", convert_variable_shape},
      {"ResourceGather", convert_resource_gather},
      {"ResourceGatherNd",
       [](Conversion& c) { return gather_nd(VariableInput(c, 0).variable().read(), c.input(1)); }},
      {"Assign", convert_assignment<&Variable::assign>},
      {"AssignAdd", convert_assignment<&Variable::assign_add>},
      {"AssignSub", convert_assignment<&Variable::assign_sub>},
      {"AssignVariableOp", convert_assignment<&Variable::assign>},
      {"AssignAddVariableOp", convert_assignment<&Variable::assign_add>},
      {"AssignSubVariableOp", convert_assignment<&Variable::assign_sub>},
      {"StridedSliceAssign", convert_slice_assignment},
      {"ResourceStridedSliceAssign", convert_slice_assignment},
      {"ScatterAdd", convert_scatter_add},
      {"ScatterSub", convert_scatter_add},
      {"ScatterUpdate", convert_scatter_update},
      {"ResourceScatterAdd", convert_scatter_add},
      {"ResourceScatterSub", convert_scatter_add},
      {"ResourceScatterUpdate", convert_scatter_update},
  };
}

}  // namespace ebb::graph_def
