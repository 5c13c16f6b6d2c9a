// Writing operations as the nodes of a graph or of a function. A file for each family has the
// rules.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/node.h"
#include "graph_def/order.h"
#include "tensor/fail.h"

namespace ebb::graph_def {

/// An output of a node that has been written.
struct Ref {
  std::string node;
  int index = 0;
  proto::DataType type = proto::DT_INVALID;
  std::string in_function = {};  ///< ":values:0"; empty for an argument.
};
using Refs = std::vector<Ref>;
using AttrValues = std::map<std::string, proto::AttrValue>;

/// What a graph or a function has so far.
struct Written {
  std::set<std::string> names;
  std::map<Edge, Ref> values;
  std::map<const Node*, std::string> targets;  ///< The node that does all of each operation.
  std::map<const Node*, Ref> starts;           ///< Copies of variables from before any update.
};

class Writer {
 public:
  /// `function` is null for the graph itself.
  Writer(GraphState& graph, Written& written, NodeDefs& nodes, proto::FunctionDefLibrary& library,
         const detail::FunctionState* function)
      : graph_(graph), written_(written), nodes_(nodes), library_(library), function_(function) {}

  /// All that `values` and `targets` need and that is not there yet.
  void write(const std::vector<Edge>& values, const std::vector<Node*>& targets);

  // For the rules, which are about the operation being written.

  GraphState& graph() const { return graph_; }
  Written& written() const { return written_; }
  proto::FunctionDefLibrary& library() const { return library_; }
  const Node& node() const { return *node_; }
  bool is_used(Edge output) const { return used_.contains(output); }
  /// Whether the graph assigns it, other than to initialize it.
  bool is_updated(const Node& variable);
  std::string text_of(const Ref& ref) const;  ///< As an input.

  Ref value(Edge edge);  ///< A variable is read.
  Ref input(int i) { return value(node_->inputs[i]); }

  /// Output 0 of a node that only helps. Attributes that follow from the inputs are added, and
  /// integers are cast as the op requires.
  Ref add(std::string_view type, const Refs& inputs, const AttrValues& attrs = {},
          const std::vector<std::string>& controls = {});
  /// The outputs of the node that has the operation's name, controls and "_" attributes.
  Refs finish(std::string_view type, const Refs& inputs, AttrValues attrs = {},
              std::vector<std::string> controls = {});
  /// Likewise, for a node that needs no signature and is otherwise complete.
  Refs finish_as_given(proto::NodeDef node, const Refs& inputs, const DataTypes& outputs);

  Ref constant(const Tensor& value);
  Ref cast(const Ref& x, proto::DataType type);

 private:
  std::vector<Node*> missing_nodes(const std::vector<Edge>& values,
                                   const std::vector<Node*>& targets);
  std::vector<Node*> controls_of(const Node& node) const;
  std::string take_name(const std::string& wanted);
  Refs fitted(const proto::OpDef& signature, Refs inputs);
  Refs append(std::string_view type, const std::string& name, const Refs& inputs,
              const AttrValues& attrs, const std::vector<std::string>& controls);
  void connect(proto::NodeDef& def, const Refs& inputs,
               const std::vector<std::string>& controls) const;
  void add_context(AttrValues& attrs, std::vector<std::string>& controls) const;

  GraphState& graph_;
  Written& written_;
  NodeDefs& nodes_;
  proto::FunctionDefLibrary& library_;
  const detail::FunctionState* function_;
  const Node* node_ = nullptr;
  std::set<Edge> used_;
  std::optional<std::set<const Node*>> updated_;
};

template <class... Args>
[[noreturn]] void inexpressible(fmt::format_string<Args...> format, Args&&... args) {
  fail(Error::Code::kUnimplemented, format, std::forward<Args>(args)...);
}

proto::AttrValue type_attr(proto::DataType type);

// The rules. Each gives a Ref for every output of the operation; an unused one's may be empty.

Refs write_ordinary_op(Writer& w);
Refs write_custom_op(Writer& w);
Refs write_opaque_op(Writer& w);
Refs write_variable_op(Writer& w);
Refs write_list_op(Writer& w);
Refs write_control_op(Writer& w);

/// A variable's value at the start of the run. `handle` may also be an identity of its handle.
Ref start_value(Writer& w, Edge handle);
/// What these rules read in place of the operation's inputs.
std::vector<Edge> variable_op_needs(const Node& node);
std::vector<Edge> list_op_needs(const Node& node);

// Lists in TensorFlow's terms, for loops too. `like` is the type of an element.

Ref empty_list(Writer& w, const Type& like);
Ref list_item(Writer& w, const Ref& list, const Ref& index, const Type& like);
Ref with_list_item(Writer& w, const Ref& list, const Ref& index, const Ref& item);

}  // namespace ebb::graph_def
