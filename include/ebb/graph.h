// Graphs of typed operations. Graph, Operation and Output are cheap handles that keep what they
// name alive. Several threads may add to one graph, and run it meanwhile.
//
// A name must not start with "^" or hold ":" or a control character, and may be empty only where
// that picks a default.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <variant>
#include <vector>

#include "ebb/tensor.h"

namespace ebb {

class Graph;
class Operation;
struct SessionOptions;

namespace detail {
struct Access;
struct Context;
struct FunctionState;
struct GraphState;
struct Node;
}  // namespace detail

/// One result of an Operation.
class Output {
 public:
  Output() = default;  ///< Names nothing; using it throws.

  Graph graph() const;
  Operation op() const;
  int index() const;         ///< Among op().outputs().
  std::string name() const;  ///< "layer1/MatMul:0"
  DType dtype() const;
  Shape shape() const;  ///< As much as is known before running.
  /// Renames the operation, within the name scope it was added in, and returns this Output.
  /// A name that is taken gets a suffix: "_1".
  Output named(const std::string& name) const;
  Output operator[](int64_t index) const;  ///< One slice of axis 0; negative counts from the end.
  /// In an eager graph. Throws kFailedPrecondition in any other, or if it depends on a placeholder.
  Tensor value() const;
  /// Whether both name one result. To compare values, use equal().
  bool same_as(const Output& other) const { return node_ == other.node_ && index_ == other.index_; }

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::Node> node_;
  int index_ = 0;
};
using Outputs = std::vector<Output>;

std::string to_string(const Output& output);  ///< "\"hidden\" float32[?,128]"
std::ostream& operator<<(std::ostream& out, const Output& output);

/// A subgraph, as an attribute: a loop's body, or a branch. Only control_flow.h makes them.
class Function {
 private:
  friend struct detail::Access;
  std::shared_ptr<const detail::FunctionState> state_;
};

template <class... T>
using OneOrList = std::variant<T..., std::vector<T>...>;
/// A setting of an operation that is fixed when it is added, such as MatMul's "transpose_a".
using Attr = OneOrList<int64_t, double, bool, std::string, DType, Shape, Tensor, Function>;
using Attrs = std::map<std::string, Attr>;

/// A node of a Graph. Apart from its name, it never changes.
class Operation {
 public:
  Operation() = default;  ///< Names nothing; using it throws.

  Graph graph() const;
  std::string name() const;  ///< "layer1/MatMul". No other in its graph has it.
  std::string type() const;  ///< "MatMul"
  Outputs inputs() const;
  Outputs outputs() const;
  Output input(int index) const;                  ///< Throws if there is no such input.
  Output output(int index) const;                 ///< Throws if there is no such output.
  std::vector<Operation> control_inputs() const;  ///< See Graph::control_dependencies().

  /// Defaults included. T is one of Attr's alternatives, or int or float for int64_t or double.
  /// Throws kNotFound if there is no such attribute, and kInvalidArgument if it is not a T.
  template <class T>
  T attr(std::string_view name) const {
    using Stored = std::conditional_t<std::same_as<T, int>, int64_t,
                                      std::conditional_t<std::same_as<T, float>, double, T>>;
    return static_cast<T>(std::get<Stored>(find_attr(name, Attr(std::in_place_type<Stored>))));
  }
  Attrs attrs() const;

  std::string device() const;  ///< "/job:worker/task:1/device:GPU:0", or "" for anywhere.
  std::vector<std::string> colocation_groups() const;  ///< {"loc:@w"}; by default, its own.
  std::optional<Operation> original_op() const;        ///< For a backward node, its forward one.
  bool operator==(const Operation&) const = default;   ///< Whether both name one operation.

 private:
  friend struct detail::Access;
  explicit Operation(std::shared_ptr<detail::Node> node) : node_(std::move(node)) {}
  const Attr& find_attr(std::string_view name, const Attr& like) const;

  std::shared_ptr<detail::Node> node_;
};

/// Applies to the operations that the thread which made it adds to its graph, until it is
/// destroyed. Scopes nest.
class [[nodiscard]] Scope {
 public:
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  friend struct detail::Access;
  Scope(std::shared_ptr<detail::GraphState> graph, std::shared_ptr<const detail::Context> context);

  std::shared_ptr<detail::GraphState> graph_;
  std::shared_ptr<const detail::Context> context_;
  std::thread::id thread_;
};

/// Operations are checked as they are added. A function that throws leaves the graph as it was.
class Graph {
 public:
  Graph();                        ///< A new, empty graph.
  Graph(const Graph&) = default;  ///< Another handle to the same graph.
  Graph& operator=(const Graph&) = default;
  ~Graph() = default;

  /// A graph whose operations run as they are added, so that Output::value() gives their results.
  /// It keeps an operation while a handle, or a later operation that is kept, refers to it.
  /// A Session on it shares its variables, and can run its operations again with feeds.
  static Graph eager();
  static Graph eager(const SessionOptions& options);

  /// Adds any registered op by type name, checking its dtypes, shapes and attributes.
  /// Attributes that follow from the inputs (T, N) may be left out, and those that start with "_"
  /// are kept unchecked. An unknown type is kNotFound. The name defaults to the type; one that is
  /// taken gets a suffix.
  Operation add(std::string_view type, const Outputs& inputs, const Attrs& attrs = {},
                const std::string& name = "") const;
  Operation operation(std::string_view name) const;  ///< Throws kNotFound.
  Output output(std::string_view name) const;        ///< Likewise: "x:1", or "x" for "x:0".
  std::vector<Operation> operations() const;         ///< In the order they were added.
  /// The graph in Graphviz's language, with name scopes as clusters.
  std::string to_dot() const;

  /// Names become "outer/name/MatMul". Entering a name again adds to the same scope.
  Scope name_scope(const std::string& name) const;
  /// Any part of "/job:worker/replica:0/task:1/device:GPU:0". Parts that are left out come from
  /// the enclosing scope; "" clears them all. A malformed name throws now, and a device that is
  /// missing throws kUnavailable from a run that needs it.
  Scope device(const std::string& device) const;
  /// Operations join the colocation groups of `op`, and take its device.
  Scope colocate_with(const Operation& op) const;
  /// Running an operation also runs `ops`, and a Variable::read() sees what they assign.
  Scope control_dependencies(const std::vector<Operation>& ops) const;
  /// Operations of `type` are differentiated by the function registered as `registered_name`.
  /// Throws kNotFound if there is no such type.
  Scope override_gradient(const std::string& type, const std::string& registered_name) const;

  bool operator==(const Graph&) const = default;  ///< Whether both name one graph.

 private:
  friend struct detail::Access;
  explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::GraphState> state_;
};

}  // namespace ebb

template <>
struct fmt::formatter<ebb::Output> : ebb::detail::ToStringFormatter {};
