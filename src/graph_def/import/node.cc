#include "graph_def/import/node.h"

#include <algorithm>
#include <span>

#include "graph/emit.h"
#include "graph/opaque.h"
#include "graph_def/import/conversion.h"
#include "graph_def/marks.h"
#include "graph_def/order.h"

namespace ebb::graph_def {
namespace {

constexpr const char* kGradientAttr = "_gradient_op_type";

// Gives `node` exactly this name, and another to any operation that has it.
void claim_name(Node& node, const std::string& name) {
  detail::NameTable& names = node.graph->names;
  Node* holder = names.find(name);
  if (holder == &node) return;
  if (holder != nullptr) names.erase(*holder);
  names.erase(node);
  node.name = name;
  names.insert(node);
  if (holder == nullptr) return;
  holder->name = names.unique(name);
  names.insert(*holder);
}

// Python's "w/read" shares the memory of the reference variable "w", and so stands for it.
Node* snapshot_of(const Node& node) {
  Node* source = node.def->type == "Identity" && !is_opaque(node) ? node.inputs[0].node : nullptr;
  const bool shares = source != nullptr && source->role() == Role::kVariable &&
                      !is_resource(*source) && node.name == source->name + "/read";
  return shares ? source : nullptr;
}

class NodeImport {
 public:
  NodeImport(ImportState& state, const proto::NodeDef& node, const Outputs& inputs,
             const DataTypes& types_as_used)
      : state_(state),
        graph_(Access::state(state.graph)),
        given_(node),
        inputs_(inputs),
        types_as_used_(types_as_used),
        first_id_(std::ssize(graph_.nodes)),
        prefix_(graph_.context()->name_prefix),
        name_(prefix_ + node.name()) {}

  Imported run(const std::vector<Operation>& controls) {
    detail::check_name(given_.name());
    if (given_.op().empty()) fail("it has no op.");
    if (state_.calls.empty() && state_.named.contains(graph_.names.find(name_))) {
      fail("the graph has a node of that name already.");
    }
    const Scope after = state_.graph.control_dependencies(controls);
    const Scope placed = Access::enter(state_.graph, context());
    Imported result = convert_or_stand_in();
    for (const Output& output : result.outputs)
      result.types.push_back(type_of(Access::edge(output)));

    Node& named = Access::node(result.op);
    Context own = *named.context;  // Output::named() renames within this prefix.
    own.name_prefix = prefix_;
    named.context = std::make_shared<const Context>(std::move(own));
    override_gradient(named);
    keep_attrs(named);
    claim_name(named, state_.calls.empty() ? name_ : graph_.names.unique(name_));
    if (state_.calls.empty()) state_.named.insert(&named);
    note_initializer(named);
    note_updates();
    return result;
  }

 private:
  std::span<const std::unique_ptr<Node>> added() const {
    return std::span(graph_.nodes).subspan(first_id_);
  }

  const proto::NodeDef& node() const { return completed_ ? *completed_ : given_; }

  Context context() const {
    Context context = Access::context(state_.graph);
    context.name_prefix = name_ + "/_/";
    if (const proto::AttrValue* groups = find_attr(given_, nullptr, kColocationAttr)) {
      for (const std::string& group : groups->list().s()) {
        Node* leader = graph_.names.find(prefix_ + group.substr(group.find('@') + 1));
        if (leader == nullptr || !state_.named.contains(leader)) continue;
        context.colocated.push_back(leader);
        context.device = leader->context->device.within(context.device);
      }
      sort_by_age(context.colocated);
    }
    context.device = DeviceName::parse(given_.device()).within(context.device);
    return context;
  }

  Imported convert_or_stand_in() {
    const Converter* converter = find_converter(&state_, given_.op());
    const int64_t opaque_before = state_.opaque_count;
    std::string reason;
    try {
      const Transaction attempt(graph_);
      complete_attrs();
      if (converter != nullptr) return convert(*converter);
    } catch (const Error& error) {
      const bool excused = error.code() == Error::Code::kUnimplemented ||
                           state_.opaque_count > opaque_before || has_unusual_input();
      if (!excused || state_.allowance_left < 0) throw;
      if (converter != nullptr) reason = error.what();
    }
    const Operation op = import_opaque(state_, node(), inputs_, types_as_used_, reason);
    return {op, op.outputs(), {}};
  }

  void complete_attrs() {
    const proto::OpDef* signature = find_signature(given_.op());
    if (signature == nullptr || (inputs_.empty() && signature->input_arg().empty())) return;
    DataTypes types;
    for (const Output& input : inputs_) types.push_back(type_of(Access::edge(input)));
    infer_attrs(completed_.emplace(given_), *signature, types);
  }

  // Ebb's ops refuse some dtypes that TensorFlow's take, and an opaque output's type is a guess.
  bool has_unusual_input() const {
    return std::ranges::any_of(inputs_, [](const Output& input) {
      const DType dtype = input.dtype();
      return is_opaque(*Access::edge(input).node) ||
             (!is_floating(dtype) && dtype != DType::kInt32 && dtype != DType::kInt64 &&
              dtype != DType::kBool);
    });
  }

  Imported convert(const Converter& converter) {
    Conversion conversion(state_, node(), usable_inputs());
    const Outputs outputs = converter(conversion);
    return under_one_name(outputs, conversion.effects());
  }

  // A reference that is read as a value sees the assignments that the node waits for.
  Outputs usable_inputs() const {
    const proto::OpDef* signature = find_signature(given_.op());
    const bool calls = signature == nullptr || std::ranges::any_of(signature->attr(), [](auto& a) {
                         return a.type().find("func") != std::string::npos;
                       });
    const bool waits = !graph_.context()->controls.empty();
    Outputs usable = inputs_;
    for (Output& input : usable) {
      const Edge edge = Access::edge(input);
      const proto::DataType type = type_of(edge);
      const bool stands_in = input.dtype() == DType::kString && type != proto::DT_STRING;
      if (stands_in && !calls && given_.op() != "Identity" && given_.op() != "IdentityN") {
        unsupported("its input {} is a {} that Ebb cannot hold.", quoted_name(edge),
                    type_name(type));
      }
      const bool direct = edge.node->role() == Role::kVariable && !is_resource(*edge.node);
      Node* variable = direct ? edge.node : snapshot_of(*edge.node);
      const auto i = static_cast<int>(&input - usable.data());
      const bool by_reference = signature != nullptr && i < signature->input_arg_size() &&
                                signature->input_arg(i).is_ref();
      if (variable == nullptr || by_reference) continue;
      const std::vector<Operation> assignments = awaited_assignments(*variable);
      if (assignments.empty() && !(direct && waits)) continue;
      const Scope after = state_.graph.control_dependencies(assignments);
      input = Access::variable(*variable).read();
    }
    return usable;
  }

  // Through its inputs too: Python leaves out a control edge that an operand already has.
  std::vector<Operation> awaited_assignments(const Node& variable) const {
    std::vector<Node*> pending = graph_.context()->controls;
    for (const Output& input : inputs_) pending.push_back(Access::edge(input).node);
    std::vector<Operation> assignments;
    std::unordered_set<const Node*> seen;
    while (!pending.empty()) {
      Node* next = pending.back();
      pending.pop_back();
      if (!state_.after_updates.contains(next) || !seen.insert(next).second) continue;
      if (next->role() == Role::kAssign && next->inputs[0].node == &variable) {
        assignments.push_back(Access::operation(*next));
        continue;
      }
      for (const Edge input : next->inputs) pending.push_back(input.node);
      pending.insert(pending.end(), next->context->controls.begin(), next->context->controls.end());
    }
    return assignments;
  }

  void note_updates() const {
    const auto is_after = [&](const Node* one) { return state_.after_updates.contains(one); };
    for (const std::unique_ptr<Node>& one : added()) {
      if (one->role() == Role::kAssign || std::ranges::any_of(one->inputs, is_after, &Edge::node) ||
          std::ranges::any_of(one->context->controls, is_after)) {
        state_.after_updates.insert(one.get());
      }
    }
  }

  // Whether a gradient function that was written for the node fits this operation.
  bool takes_same_inputs(const Node& named) const {
    const std::span<const Edge> own = named.given_inputs();
    if (named.role() == Role::kControl || own.size() != inputs_.size()) return false;
    return named.def->type == given_.op() ||
           std::ranges::equal(own, inputs_, {}, {},
                              [](const Output& x) { return Access::edge(x); });
  }

  // The name is looked up, and missed, only by a gradient that passes through the node.
  void override_gradient(Node& named) const {
    const proto::AttrValue* attr = find_attr(given_, nullptr, kGradientAttr);
    // A tf.function marks its calls so, for their ordinary gradients.
    if (attr == nullptr || attr->s().starts_with("PartitionedCall") || attr->s() == given_.op()) {
      return;
    }
    const bool fits = takes_same_inputs(named);
    const std::string rule =
        fits ? attr->s()
             : fmt::format("{} (which cannot apply: this {} is other operations in Ebb)", attr->s(),
                           given_.op());
    for (const std::unique_ptr<Node>& one : added()) {
      if (fits && one.get() != &named) continue;
      Context own = *one->context;
      own.gradient_overrides[std::string(one->def->type)] = rule;
      one->context = std::make_shared<const Context>(std::move(own));
    }
    if (named.find_attr(kGradientAttr) == nullptr) named.attrs.emplace_back(kGradientAttr, rule);
  }

  Imported under_one_name(const Outputs& outputs, const std::vector<Operation>& effects) const {
    if (!outputs.empty() || !effects.empty()) {
      const Operation only = outputs.empty() ? effects[0] : outputs[0].op();
      bool fits = Access::node(only).id >= first_id_ &&
                  std::ranges::count(effects, only) == std::ssize(effects);
      for (int i = 0; i < std::ssize(outputs); ++i) {
        fits = fits && outputs[i].op() == only && outputs[i].index() == i;
      }
      if (fits) return {only, outputs, {}};
    }

    // A list cannot be fed or fetched, so among several outputs a constant only keeps its place.
    const auto is_left_out = [&](const Output& x) {
      return outputs.size() > 1 && x.dtype() == DType::kList;
    };
    Outputs gathered = outputs;
    for (Output& x : gathered) x = is_left_out(x) ? constant(state_.graph, 0) : x;
    const Scope after = state_.graph.control_dependencies(effects);
    const char* type = outputs.empty() ? "NoOp" : outputs.size() == 1 ? "Identity" : "IdentityN";
    const Operation op = state_.graph.add(type, gathered);
    for (int i = 0; i < std::ssize(outputs); ++i) {
      gathered[i] = !is_left_out(outputs[i]) ? op.output(i)
                    : effects.empty()        ? outputs[i]
                                             : identity(outputs[i]);
    }
    return {op, gathered, {}};
  }

  void keep_attrs(Node& named) const {
    std::map<std::string, Attr> kept;  // A message's map has no fixed order.
    for (const auto& [name, value] : given_.attr()) {
      if (!is_kept_attr(name) || name == kGradientAttr || named.find_attr(name) != nullptr)
        continue;
      if (std::optional<Attr> attr = state_.read_attr(value)) kept.emplace(name, std::move(*attr));
    }
    named.attrs.insert(named.attrs.end(), kept.begin(), kept.end());
  }

  void note_initializer(Node& named) const {
    if (named.role() != Role::kAssign || named.def->type != "Assign") return;
    const Node* variable = named.inputs[0].node;
    if (name_ != variable->name + "/Assign" && given_.attr().count(kInitializerAttr) == 0) return;
    for (auto record = graph_.variables.rbegin(); record != graph_.variables.rend(); ++record) {
      if (record->variable != variable) continue;
      if (record->initializer != nullptr) return;
      record->initializer = &named;
      named.attrs.emplace_back(kInitializerAttr, true);
      return;
    }
  }

  ImportState& state_;
  GraphState& graph_;
  const proto::NodeDef& given_;
  std::optional<proto::NodeDef> completed_;
  const Outputs& inputs_;
  const DataTypes& types_as_used_;
  int64_t first_id_;
  std::string prefix_, name_;
};

}  // namespace

// An error from the operation that was to get the node's name is about the node itself.
std::string about_node(const proto::NodeDef& node, std::string_view message) {
  const size_t end = message.find("\": ");
  if (message.starts_with(node.op() + " \"") && end != std::string_view::npos &&
      message.substr(0, end).ends_with(node.name() + "/_/" + node.op())) {
    message.remove_prefix(end + 3);
  }
  return fmt::format("{} \"{}\": {}", node.op(), node.name(), message);
}

Imported import_node(ImportState& state, const proto::NodeDef& node, const Outputs& inputs,
                     const std::vector<Operation>& controls, const DataTypes& types_as_used) {
  const Transaction transaction(state.graph);
  try {
    return NodeImport(state, node, inputs, types_as_used).run(controls);
  } catch (const Error& error) {
    throw Error(error.code(), about_node(node, error.what()));
  }
}

}  // namespace ebb::graph_def
