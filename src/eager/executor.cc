// Graph::eager(): running each operation as it is added.
#include "graph/executor.h"

#include <array>
#include <cmath>

#include "eager/sparse_update.h"
#include "graph/registry.h"
#include "session/custom_call.h"
#include "session/peers.h"
#include "tensor/fail.h"

namespace ebb::eager {
namespace {

using detail::CountedNode;

// Why `node` can have no value, or null if it can.
const Node* cause_of_no_value(const Node& node) {
  for (const Edge input : node.inputs) {
    if (const Node* cause = eager_node(*input.node).lacking) return cause;
  }
  for (const Node* control : node.context->controls) {
    if (const Node* cause = eager_node(*control).lacking) return cause;
  }
  const Role role = node.def->role;
  if (role == Role::kRead || (role == Role::kAssign && node.def->type != "Assign")) {
    if (!eager_node(*node.inputs[0].node).version) return node.inputs[0].node;
  }
  const bool runs = role == Role::kCustom || (node.def->lower && role != Role::kList);
  return runs ? nullptr : &node;
}

bool may_vary(const Node& node) {
  for (const Edge input : node.inputs) {
    if (eager_node(*input.node).varies) return true;
  }
  return node.def->type == "PlaceholderWithDefault";
}

// The dense form of a sparse gradient, which an optimizer may never look at.
bool stands_for_rows(const Node& node) {
  return node.def->type == "UnsortedSegmentSum" &&
         std::get<bool>(*node.find_attr("_indexed_slices"));
}

// A gradient rule adds the gradients of all its op's inputs, wanted or not.
bool may_be_unwanted(const Node& node) {
  return node.context->original != nullptr && !is_stateful(node.def->role) && !node.outputs.empty();
}

void expect_finite(const Node& node, const Tensor& output) {
  if (!is_floating(output.dtype())) return;
  const Tensor wide = output.cast(DType::kFloat64);
  for (const double x : wide.values<double>()) {
    if (!std::isfinite(x)) refuse(node, "it gave {}, which check_numerics forbids.", x);
  }
}

class EagerExecutor final : public detail::Executor {
 public:
  explicit EagerExecutor(const SessionOptions& options)
      : workspace_(options), kernels_(workspace_) {}

  void finish(const Output& gradient) override {
    EagerNode& node = eager_node(*Access::edge(gradient).node);
    if (!node.pending) return;
    if (stands_for_rows(node)) {
      finish_rows(node);
    } else {
      compute(node);
    }
  }

  Output snapshot(const Output& input) override {
    Node& variable = *Access::edge(input).node;
    const std::shared_ptr<Version>& version = eager_node(variable).version;
    std::shared_ptr<CountedNode> read = version ? version->snapshot.lock() : nullptr;
    if (!read) {
      static const OpDef& def = find_op("ReadVariableOp");
      const std::array inputs{&input};
      read = add(*variable.graph, {def, inputs, {}}, variable.context);
      if (version) version->snapshot = read;
    }
    return Access::first_output(std::move(read));
  }

  bool has_value(const Node& node) const override {
    const EagerNode& eager = eager_node(node);
    return node.def->role == Role::kVariable ? eager.version != nullptr : eager.lacking == nullptr;
  }

  Tensor value(Edge edge) override {
    if (has_value(*edge.node)) return tensor_of(edge);
    const Node* lacking = eager_node(*edge.node).lacking;
    const Node& cause = lacking != nullptr ? *lacking : *edge.node;
    const std::string link = &cause == edge.node ? "it is" : "it depends on " + cause.label() + ',';
    fail(Error::Code::kFailedPrecondition, "{} has no value(): {} {}", to_string(edge), link,
         cause.def->role == Role::kPlaceholder
             ? "a placeholder. Use constant() in its place, or feed it to a Session."
         : cause.def->role == Role::kVariable
             ? "a variable that had no value yet. Assign it one, or call Session::initialize()."
             : "an operation that only a Session can run.");
  }

  int64_t& draws() override { return workspace_.draws; }

  size_t changes() const override { return changes_.size(); }

  void undo_changes(size_t keep) noexcept override {
    for (; changes_.size() > keep; changes_.pop_back()) {
      Change& change = changes_.back();
      if (change.variable) {
        eager_node(*change.variable).version = std::move(change.before);
      } else {
        --workspace_.draws;
      }
    }
  }

  void forget_changes() noexcept override { changes_.clear(); }

 private:
  struct Change {
    std::shared_ptr<CountedNode> variable;  // Null for a draw.
    std::shared_ptr<Version> before;
  };

  std::shared_ptr<CountedNode> make_node(GraphState& graph) override {
    return std::make_shared<EagerNode>(graph);
  }

  void run(CountedNode& added, size_t declared) override {
    EagerNode& node = eager_node(added);
    const Role role = node.def->role;
    if (role == Role::kVariable) return infer_types(node);
    node.lacking = cause_of_no_value(node);
    if (node.lacking != nullptr) return infer_types(node);
    node.varies = may_vary(node);

    if (role == Role::kConstant) {
      infer_types(node);
      node.results[0] = std::get<Tensor>(*node.find_attr("value"));
    } else if (role == Role::kRead) {
      node.outputs = node.inputs[0].node->outputs;
      node.version = eager_node(*node.inputs[0].node).version;
    } else if (role == Role::kCustom) {
      run_custom(node);
    } else {
      run_kernel(node, declared);
    }
  }

  void run_kernel(EagerNode& node, size_t declared) {
    if (node.varies) infer_types(node);
    const Operands operands(node);
    const std::shared_ptr<Kernel>& kernel = kernels_.kernel_for(operands, declared);
    if (!node.varies) node.outputs = kernel->types();
    for (const int i : kernel->builds_on()) {
      if (!node.inputs[i].type().ints.empty()) pin(*node.inputs[i].node);
    }

    if (node.def->role == Role::kAssign) return assign(node, kernel);
    if (may_be_unwanted(node)) {
      node.pending = kernel;
    } else if (stands_for_rows(node)) {
      node.pending = kernel;
      finish_rows(node);
    } else {
      kernel->run(operands, node.results);
    }
    if (node.def->role == Role::kRandom) {
      changes_.emplace_back();
      ++workspace_.draws;
    }
  }

  static void finish_rows(EagerNode& node) {
    for (const Edge input : node.inputs) tensor_of(input);
    node.pending->check(Operands(node));
  }

  // It holds the Kernel, since update_rows() uses the cache again.
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  void assign(EagerNode& node, std::shared_ptr<Kernel> kernel) {
    EagerNode& variable = eager_node(*node.inputs[0].node);
    changes_.push_back({variable.shared_from_this(), variable.version});
    // check_numerics has to see the whole result.
    if (node.def->type == "ScatterAdd" && !workspace_.options.check_numerics) {
      node.version = update_rows(node, kernels_);
    }
    if (!node.version) {
      Results results;
      kernel->run(Operands(node), results);
      node.version = std::make_shared<Version>(std::move(results[0]));
    }
    variable.version = node.version;
  }

  void run_custom(EagerNode& node) const {
    infer_types(node);
    std::vector<Tensor> inputs;
    inputs.reserve(node.inputs.size());
    for (const Edge input : node.inputs) inputs.push_back(tensor_of(input));
    std::vector<Tensor> outputs = call_custom_op(node, inputs);
    node.results.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (workspace_.options.check_numerics) expect_finite(node, outputs[i]);
      if (!node.varies) node.outputs[i].shape = outputs[i].shape();
      node.results[i] = std::move(outputs[i]);
    }
  }

  Workspace workspace_;
  KernelCache kernels_;
  std::vector<Change> changes_;
};

}  // namespace
}  // namespace ebb::eager

namespace ebb {

Graph Graph::eager() { return eager({}); }

Graph Graph::eager(const SessionOptions& options) {
  Graph graph;
  graph.state_->executor =
      std::make_shared<ebb::eager::EagerExecutor>(for_this_rank(options, /*own_draws=*/true));
  return graph;
}

}  // namespace ebb
