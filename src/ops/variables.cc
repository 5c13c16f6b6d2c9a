// Variables: their reads, assignments and initializers.
#include <unordered_set>

#include "ebb/variable.h"
#include "graph/function.h"
#include "graph/roster.h"
#include "ops/op.h"

namespace ebb {
namespace {

constexpr OpDef kVariable{
    .type = "VariableV2",
    .inputs = 0,
    .role = Role::kVariable,
    .attrs =
        [] {
          return AttrDefs{required<DType>("dtype"), required<Shape>("shape")};
        },
    .infer =
        [](const Signature& op) {
          const Type type{op.attr<DType>("dtype"), op.attr<Shape>("shape")};
          if (type.dtype == DType::kString) op.fail("a variable cannot hold strings.");
          if (!type.shape.is_known()) {
            op.fail(
                "a variable needs a fully known shape, not {}. reshape() its initial value to one.",
                type.shape);
          }
          return type;
        },
    .lower = [](Lowering& op) { return op.variable(); },
    .gradient = no_gradient,
};

// With `initial`, it sees the variable's initializer if the run has that, and no other assignment.
// With `latest`, it sees every assignment of the run that was added before it.
constexpr OpDef kReadVariable{
    .type = "ReadVariableOp",
    .role = Role::kRead,
    .attrs =
        [] {
          return AttrDefs{{"initial", false}, {"latest", false}};
        },
    .infer = [](const Signature& op) { return op.input(0); },
    .lower = [](Lowering& op) { return op.variable(); },
    .gradient = [](const Operation& /*op*/, const Output& dy) -> Gradients { return {dy}; },
};

Types infer_assignment(const Signature& op) {
  op.expect_same_dtype(0, 1);
  if (!op.input(0).shape.compatible_with(op.input(1).shape)) {
    op.fail("the variable {} cannot take {}: their shapes differ.", op.input(0), op.input(1));
  }
  return op.input(0);
}

Types infer_update(const Signature& op) {
  op.input(0, Allow::kNumbers);
  return infer_assignment(op);
}

// As in TensorFlow, no gradient flows through an assignment.
constexpr OpDef kAssign{
    .type = "Assign",
    .inputs = 2,
    .role = Role::kAssign,
    .infer = infer_assignment,
    .lower = [](Lowering& op) { return op.input(1); },
    .gradient = no_gradient,
};

constexpr OpDef kAssignAdd{
    .type = "AssignAdd",
    .inputs = 2,
    .role = Role::kAssign,
    .infer = infer_update,
    .lower = [](Lowering& op) { return op.variable() + op.input(1); },
    .gradient = no_gradient,
};

constexpr OpDef kAssignSub{
    .type = "AssignSub",
    .inputs = 2,
    .role = Role::kAssign,
    .infer = infer_update,
    .lower = [](Lowering& op) { return op.variable() - op.input(1); },
    .gradient = no_gradient,
};

Shape shape_of_rows(const Shape& table, const Shape& indices) {
  if (!indices.has_rank()) return Shape::unknown();
  Dims dims = indices.to_vector();
  dims.insert(dims.end(), table.dims().begin() + 1, table.dims().end());
  return dims;
}

constexpr OpDef kScatterAdd{
    .type = "ScatterAdd",
    .inputs = 3,
    .role = Role::kAssign,
    .infer =
        [](const Signature& op) {
          const InputType& table = op.input(0, Allow::kNumbers, 1, Shape::kMaxRank);
          const Shape rows = shape_of_rows(table.shape, op.input(1, Allow::kIndices).shape);
          op.expect_same_dtype(0, 2);
          if (op.input(2).shape != Shape() && !op.input(2).shape.compatible_with(rows)) {
            op.fail("the updates {} must be a scalar or have the shape {}.", op.input(2), rows);
          }
          return table;
        },
    .lower =
        [](Lowering& op) {
          const Value table = op.variable(), indices = op.input(1);
          check_range(indices, table.dim(0), "index");
          const Dims rows = shape_of_rows(table.dims(), indices.dims()).to_vector();
          return scatter_add(table, indices, broadcast(op.input(2), rows));
        },
    .gradient = no_gradient,
};

constexpr OpDef kNoOp{
    .type = "NoOp",
    .inputs = 0,
    .infer = [](const Signature& /*op*/) { return Types(); },
    .lower = [](Lowering& /*op*/) { return Values(); },
    .gradient = no_gradient,
};

// `value`, with each variable behind it standing for its initial value where a run initializes
// both.
Output with_initial_reads(const Output& value) {
  std::vector<std::pair<Output, Output>> replacements;
  std::unordered_set<const Node*> seen;
  for (std::vector<Node*> pending{Access::edge(value).node}; !pending.empty();) {
    Node* node = pending.back();
    pending.pop_back();
    if (!node->depends_on_variable || !seen.insert(node).second) continue;
    if (node->role() == Role::kVariable || node->role() == Role::kRead) {
      const Output read = Access::output({node, 0});
      const Output source = node->role() == Role::kRead ? read.op().input(0) : read;
      replacements.emplace_back(read, emit(kReadVariable, {source}, {{"initial", true}}));
    } else {
      for (const Edge input : node->inputs) pending.push_back(input.node);
    }
  }
  return rebuild({value}, replacements)[0];
}

// What an eager variable keeps for as long as it lives, so without the history if possible.
Output lasting_form(const Output& value) {
  return has_value(value) ? constant(value.graph(), value.value()) : value;
}

std::vector<Variable> variables_of(const Graph& graph, bool trainable_only) {
  GraphState& state = Access::state(graph);
  const std::scoped_lock lock(state.mutex);
  std::vector<Variable> found;
  for (const detail::VariableRecord& record : state.variables) {
    if (trainable_only && !record.trainable) continue;
    // Another thread may just have dropped the last handle to an eager one.
    const auto alive =
        state.is_eager() ? counted(*record.variable).weak_from_this().lock() : nullptr;
    if (alive || !state.is_eager()) found.push_back(Access::variable(*record.variable));
  }
  return found;
}

Operation group_named(const Graph& graph, const std::vector<Operation>& ops,
                      const std::string& name) {
  const Scope after = graph.control_dependencies(ops);
  return add_op(graph, kNoOp, {}, {}, name);
}

}  // namespace

OpDefs ops::variables() {
  return {&kVariable, &kReadVariable, &kAssign, &kAssignAdd, &kAssignSub, &kScatterAdd, &kNoOp};
}

Output Variable::read() const { return emit(kReadVariable, {*this}); }
Output Variable::assign(const Input& value) const { return emit(kAssign, {*this, value}); }
Output Variable::assign_add(const Input& delta) const { return emit(kAssignAdd, {*this, delta}); }
Output Variable::assign_sub(const Input& delta) const { return emit(kAssignSub, {*this, delta}); }

Output Variable::scatter_add(const Input& indices, const Input& updates) const {
  return emit(kScatterAdd, {*this, as_indices(indices), updates});
}

Variable variable(const Graph& graph, const std::string& name, const Input& initial_value,
                  VariableOptions options) {
  const std::string wanted = name.empty() ? "Variable" : name;
  detail::check_name(wanted);
  const Transaction transaction(graph);
  Context context = Access::context(graph);
  context.controls.clear();
  const Scope uncontrolled = Access::enter(graph, context);

  // The initial value goes in a scope of its own, where it cannot take the variable's name.
  const auto in_own_scope = [&](const auto& make) {
    const Scope scope = graph.name_scope(wanted + "/initial");
    return make();
  };
  const Output given = in_own_scope([&] {
    return outside_functions(constant(graph, initial_value), "variable \"" + wanted + '"');
  });
  context.function = nullptr;
  const Scope outside = Access::enter(graph, context);
  const bool eager = Access::state(graph).is_eager();
  const Output value =
      in_own_scope([&] { return eager ? lasting_form(given) : with_initial_reads(given); });
  const Attrs type{{"dtype", value.dtype()}, {"shape", value.shape()}};
  const Operation op = add_op(graph, kVariable, {}, type, wanted);
  Node& node = Access::node(op);
  const Variable result = Access::variable(node);

  context.name_prefix = name_of(node) + '/';
  const Scope inside = Access::enter(graph, context);
  const Operation initializer = result.assign(value).op();
  if (eager) counted(node).kept = {value};
  node.graph->variables.push_back({&node, eager ? nullptr : &Access::node(initializer),
                                   options.trainable && is_floating(value.dtype())});
  return result;
}

std::vector<Variable> global_variables(const Graph& graph) { return variables_of(graph, false); }
std::vector<Variable> trainable_variables(const Graph& graph) { return variables_of(graph, true); }

Operation global_variables_initializer(const Graph& graph) {
  const Transaction transaction(graph);
  std::vector<Operation> initializers;
  if (Access::state(graph).is_eager()) {
    for (const Variable& one : global_variables(graph)) {
      initializers.push_back(one.assign(counted(Access::node(one.op())).kept[0]).op());
    }
  } else {
    for (const detail::VariableRecord& record : Access::state(graph).variables) {
      if (record.initializer == nullptr) continue;  // A file may give a variable none.
      initializers.push_back(Access::operation(*record.initializer));
    }
  }
  return group_named(graph, initializers, "init");
}

Operation group_ops(const std::vector<Operation>& ops) {
  if (ops.empty()) fail("group_ops: the list is empty, so there is no graph to add the group to.");
  return group_named(ops[0].graph(), ops, "group");
}

}  // namespace ebb
