// Turning one of TensorFlow's nodes into Ebb's operations. A file for each family has the rules.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/attributes.h"
#include "graph_def/import/state.h"
#include "graph_def/signatures.h"
#include "tensor/fail.h"

namespace ebb::graph_def {

/// A node, whose inputs are known to fit its signature.
class Conversion {
 public:
  Conversion(ImportState& state, const proto::NodeDef& node, Outputs inputs)
      : state_(state),
        node_(node),
        signature_(find_signature(node.op())),
        inputs_(std::move(inputs)) {}

  ImportState& state() const { return state_; }
  const Graph& graph() const { return state_.graph; }
  const proto::NodeDef& node() const { return node_; }
  const Outputs& inputs() const { return inputs_; }
  Output input(int i) const { return inputs_.at(i); }
  Outputs inputs_from(int first) const { return {inputs_.begin() + first, inputs_.end()}; }

  bool has_attr(const std::string& name) const { return find_attr(node_, signature_, name); }
  const proto::AttrValue& raw_attr(const std::string& name) const;  ///< Or its default.
  /// Throws kUnimplemented for a dtype that Ebb lacks.
  template <class T>
  T attr(const std::string& name) const {
    return std::get<T>(attr_like(name, Attr(std::in_place_type<T>)));
  }

  /// The value of an integer input. Throws kUnimplemented unless the graph knows it.
  Dims constant_input(int i) const;
  /// Throws kUnimplemented unless the graph knows it.
  int rank_of_input(int i) const;

  /// Ebb's op of `type`, with those of the node's attributes that it takes, unless `attrs` has
  /// them.
  Operation add_as(std::string_view type, const Outputs& inputs, Attrs attrs = {}) const;
  /// Output 0 of any op, with no attributes but these.
  Output add(std::string_view type, const Outputs& inputs, const Attrs& attrs = {}) const;
  /// Running the node is to run `op` too.
  void add_effect(const Operation& op) { effects_.push_back(op); }
  /// Running the node fails unless `ok`, with `message`, in which "{value}" stands for `value`.
  void add_check(const Output& ok, const Output& value, const std::string& message);
  const std::vector<Operation>& effects() const { return effects_; }

 private:
  Attr attr_like(const std::string& name, const Attr& like) const;

  ImportState& state_;
  const proto::NodeDef& node_;
  const proto::OpDef* signature_;
  Outputs inputs_;
  std::vector<Operation> effects_;
};

/// For what is valid but beyond Ebb: the node then becomes opaque.
template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> format, Args&&... args) {
  fail(Error::Code::kUnimplemented, format, std::forward<Args>(args)...);
}

/// Gives the node's outputs, or only one, from a function or a lambda.
struct Converter {
  Converter(std::string_view op_type, std::convertible_to<Outputs (*)(Conversion&)> auto f)
      : type(op_type), several(f) {}
  Converter(std::string_view op_type, std::convertible_to<Output (*)(Conversion&)> auto f)
      : type(op_type), single(f) {}
  Outputs operator()(Conversion& c) const { return single ? Outputs{single(c)} : several(c); }

  std::string_view type;
  Outputs (*several)(Conversion&) = nullptr;
  Output (*single)(Conversion&) = nullptr;
};
using Converters = std::vector<Converter>;

namespace converters {
Converters arithmetic();
Converters arrays();
Converters calls();
Converters control_flow();
Converters derivatives();
Converters images();
Converters indexing();
Converters lists();
Converters updates();
Converters variables();
}  // namespace converters

/// Null if there is none.
const Converter* find_converter(const ImportState* state, std::string_view type);

/// The rule for a node whose op Ebb has under the same name.
Outputs convert_directly(Conversion& c);
/// The rule for a node whose op is a function of the library.
Outputs convert_direct_call(Conversion& c);

// ---- What several families use ------------------------------------------------------------------

/// The variable that input `i` is a handle of or refers to. The node then waits for what that did.
class VariableInput {
 public:
  VariableInput(const Conversion& c, int i);
  const Variable& variable() const { return variable_; }
  /// After every assignment of the run that comes earlier in the graph.
  Output latest() const;

 private:
  VariableInput(const Conversion& c, std::pair<Variable, std::vector<Operation>> found);

  Variable variable_;
  Scope waiting_;
};
/// The node's outputs, given the assignment to its input 0: a reference's new value, or nothing.
Outputs updated(Conversion& c, const Output& assignment);

/// `x`, which a run checks to have the shape `shape`.
Output with_shape(const Output& x, const Shape& shape);
/// `list`, with this type for its elements, and no length that the graph counts on.
Output as_list(const Output& list, DType dtype, const Shape& element = Shape::unknown());
/// `rows`, with row `indices[i]` replaced by `updates[i]`. The last of a repeated index wins.
Output with_rows_replaced(const Output& rows, const Output& indices, const Output& updates);

/// For lists, the rules of two ops that tensors have too.
Output add_lists(const Outputs& lists);
Output zeros_like_list(const Output& list);

}  // namespace ebb::graph_def
