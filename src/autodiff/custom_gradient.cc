// A custom gradient is an IdentityN of y, the xs, and the stand-ins of the custom gradients in
// whose backward functions it was made. Its attributes point at the operations that its own
// backward function added on a stand-in for dy, which are copied for each real dy.
#include "autodiff/custom_gradient.h"

#include <utility>

#include "autodiff/conform.h"
#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "graph/emit.h"
#include "graph/roster.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

using autodiff::kGradientNodes;
using autodiff::kGradientOutputs;
using autodiff::kStandIns;

// The stand-in of a backward function that this thread is inside. They form a list on its stack,
// since a thread-local vector would be gone by the time that static objects are destroyed.
class OpenStandIn {
 public:
  explicit OpenStandIn(const Output& stand_in)
      : stand_in_(stand_in), outer_(std::exchange(innermost_, this)) {}
  OpenStandIn(const OpenStandIn&) = delete;
  OpenStandIn& operator=(const OpenStandIn&) = delete;
  ~OpenStandIn() { innermost_ = outer_; }

  static Outputs outermost_first() {
    Outputs all;
    for (const OpenStandIn* one = innermost_; one != nullptr; one = one->outer_) {
      all.insert(all.begin(), one->stand_in_);
    }
    return all;
  }

 private:
  static inline constinit thread_local const OpenStandIn* innermost_ = nullptr;
  const Output& stand_in_;
  const OpenStandIn* outer_;
};

const Dims& recorded_ids(const Node& node, std::string_view name) {
  static const Dims kNoIds;
  const Dims* ids = std::get_if<Dims>(node.find_attr(name));
  return ids != nullptr ? *ids : kNoIds;
}

// Attributes can be copied to another graph, where the ids mean nothing.
Output recorded_output(const Node& node, int64_t id, int64_t index) {
  if (node.graph->is_eager()) {
    for (const Output& kept : counted(node).kept) {
      if (Access::edge(kept).node->id == id) return kept.op().output(static_cast<int>(index));
    }
  } else if (id >= 0 && id < node.id) {
    return Access::operation(*node.graph->nodes[id]).output(static_cast<int>(index));
  }
  fail("Its custom gradient was recorded in another graph.");
}

Gradients record_backward(const Output& y, const Outputs& xs, const Output& stand_in,
                          const std::function<Gradients(Output dy)>& backward) {
  const OpenStandIn open(stand_in);
  Gradients dxs = backward(stand_in);
  if (dxs.size() != xs.size()) {
    fail("custom_gradient of {}: backward must give one entry for each of the {} xs, but gave {}.",
         y, xs.size(), dxs.size());
  }
  for (size_t i = 0; i < xs.size(); ++i) {
    if (!dxs[i]) continue;
    if (const std::optional<std::string> fault = autodiff::mismatch(*dxs[i], xs[i])) {
      fail("custom_gradient of {}: entry {} that backward gave {}.", y, i, *fault);
    }
    dxs[i] = as_operand(*dxs[i]);
  }
  return dxs;
}

}  // namespace

Output custom_gradient(const Output& y, const Outputs& xs,
                       const std::function<Gradients(Output dy)>& backward) {
  const Graph graph = y.graph();
  const Transaction transaction(graph);
  autodiff::expect_in_graph("custom_gradient", "xs", xs, graph);
  if (!is_floating(y.dtype())) fail("custom_gradient: {} is not a float, so it has none.", y);
  if (!backward) fail("custom_gradient of {}: the backward function is empty.", y);

  Outputs inputs{y};
  inputs.insert(inputs.end(), xs.begin(), xs.end());
  Dims stand_ins, nodes, outputs;
  Outputs recorded;
  const auto id_of = [&](const Output& one) {
    return Access::edge(recorded.emplace_back(one)).node->id;
  };
  for (const Output& outer : OpenStandIn::outermost_first()) {
    if (outer.graph() != graph) continue;
    inputs.push_back(outer);
    stand_ins.push_back(id_of(outer));
  }
  {
    const Scope scope = graph.name_scope("custom_gradient");
    const Output stand_in = placeholder(graph, y.dtype(), y.shape(), "dy");
    stand_ins.push_back(id_of(stand_in));
    for (const std::optional<Output>& dx : record_backward(y, xs, stand_in, backward)) {
      nodes.push_back(dx ? id_of(*dx) : -1);
      outputs.push_back(dx ? dx->index() : 0);
    }
  }
  const Attrs record{{std::string(kStandIns), stand_ins},
                     {std::string(kGradientNodes), nodes},
                     {std::string(kGradientOutputs), outputs}};
  const Operation op = graph.add("IdentityN", inputs, record, "custom_gradient");
  if (Access::state(graph).is_eager()) counted(Access::node(op)).kept = std::move(recorded);
  return op.output(0);
}

namespace autodiff {

bool has_custom_gradient(const Node& node) {
  if (node.def->type != "IdentityN") return false;
  const size_t stand_ins = recorded_ids(node, kStandIns).size();
  const size_t xs = recorded_ids(node, kGradientNodes).size();
  return stand_ins > 0 && stand_ins + xs == node.inputs.size() &&
         recorded_ids(node, kGradientOutputs).size() == xs;
}

bool custom_gradient_reaches(const Node& node, int input) {
  const Dims& nodes = recorded_ids(node, kGradientNodes);
  return input >= 1 && input <= std::ssize(nodes) && nodes[input - 1] != -1;
}

Gradients apply_custom_gradient(const Node& node, const Gradients& dys) {
  Gradients dxs(node.inputs.size());
  if (!dys[0]) return dxs;
  const Dims& stand_ins = recorded_ids(node, kStandIns);
  const Dims& nodes = recorded_ids(node, kGradientNodes);
  const Dims& outputs = recorded_ids(node, kGradientOutputs);

  // If this node is itself a copy, its last inputs are what the outer stand-ins became.
  std::vector<std::pair<Output, Output>> replacements;
  for (size_t i = 0; i < stand_ins.size(); ++i) {
    const bool own = i + 1 == stand_ins.size();
    const Output actual = own ? *dys[0] : Access::output(node.inputs[1 + nodes.size() + i]);
    replacements.emplace_back(recorded_output(node, stand_ins[i], 0), actual);
  }
  Outputs recorded;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i] != -1) recorded.push_back(recorded_output(node, nodes[i], outputs[i]));
  }
  const Outputs copies = rebuild(recorded, replacements);
  auto copy = copies.begin();
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i] != -1) dxs[1 + i] = *copy++;
  }
  return dxs;
}

}  // namespace autodiff
}  // namespace ebb
