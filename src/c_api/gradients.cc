// TF_AddGradients. Ebb differentiates its own operations; those that it adds are written as nodes
// and imported like any others, so what runs is what the caller sees and exports.
#include "ebb/gradients.h"

#include "c_api/import.h"
#include "graph/emit.h"
#include "graph_def/exporter.h"
#include "graph_def/order.h"

namespace ebb::c_api {
namespace {

struct Backward {
  proto::GraphDef graph;
  std::vector<std::string> results;  // As inputs name them.
};

std::string choose_prefix(const NodeTable& table, const char* wanted) {
  if (wanted == nullptr) {
    return first_free("gradients", [&](const std::string& name) { return table.uses(name); });
  }
  expect_valid_prefix(wanted);
  if (table.uses(wanted)) {
    refuse(TF_INVALID_ARGUMENT, "The prefix \"{}\" is in use in the graph. Choose another.",
           wanted);
  }
  return wanted;
}

// As later nodes read them.
Outputs shaped_members(const NodeTable& table, std::span<const TF_Output> outputs,
                       std::string_view what) {
  Outputs result;
  for (const TF_Output output : outputs) {
    table.member(output, what);
    result.push_back(output.oper->shaped[output.index]);
  }
  return result;
}

// The inner values of a loop, a branch or a call are not outputs of its node, so the backward nodes
// compute them again. That must give the same values, and change nothing.
void expect_repeatable(const graph_def::NodeDefs& nodes) {
  for (const proto::NodeDef& node : nodes) {
    const std::string& type = node.op();
    if (type.starts_with("Random") || type == "TruncatedNormal" || type.starts_with("Assign") ||
        type == "ScatterAdd" || type == "ResourceScatterAdd") {
      refuse(TF_UNIMPLEMENTED,
             "This gradient would run a loop, a branch or a call again, and with it {} \"{}\". Add "
             "the gradient in Python, before exporting the graph.",
             type, node.name());
    }
  }
}

Backward differentiate(const NodeTable& table, const Outputs& ys, std::span<const TF_Output> x,
                       const GradientOptions& options) {
  Outputs xs;
  for (const TF_Output one : x) xs.push_back(table.member(one, "An x"));
  const Transaction transaction(table.graph());
  const Gradients found = gradients(ys, xs, options);
  std::vector<Operation> ends;
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i]) {
      refuse(TF_INVALID_ARGUMENT,
             "No gradient reaches \"{}\": y does not depend on it, or only through integers or ops "
             "that pass none.",
             name_of(x[i]));
    }
    ends.push_back(found[i]->op());
  }

  graph_def::Exporter exporter(table.graph());
  for (const auto& oper : table.operations()) exporter.declare(oper->def.name(), oper->imported);
  Backward backward{exporter.add(ends), {}};
  expect_repeatable(backward.graph.node());
  for (const proto::FunctionDef& function : backward.graph.library().function()) {
    expect_repeatable(function.node_def());
  }
  for (const std::optional<Output>& one : found) backward.results.push_back(exporter.name_of(*one));
  return backward;
}

// Beside the backward nodes, the exporter writes the inner values of forward ones, under their
// names. This moves all into the prefix.
void confine(Backward& backward, const std::string& prefix) {
  std::set<std::string> taken;
  for (const proto::NodeDef& node : backward.graph.node()) taken.insert(node.name());
  std::map<std::string, std::string, std::less<>> moved;
  for (proto::NodeDef& node : *backward.graph.mutable_node()) {
    if (node.name().starts_with(prefix + '/')) continue;
    const std::string name = first_free(prefix + '/' + node.name(),
                                        [&](const auto& one) { return taken.contains(one); });
    taken.insert(name);
    moved[node.name()] = name;
    node.set_name(name);
  }
  const auto follow = [&](std::string& text) {
    const std::string_view node = graph_def::InputName(text).node;
    const auto found = moved.find(node);
    if (found != moved.end()) text.replace(node.data() - text.data(), node.size(), found->second);
  };
  for (proto::NodeDef& node : *backward.graph.mutable_node()) {
    for (std::string& input : *node.mutable_input()) follow(input);
  }
  for (std::string& result : backward.results) follow(result);
}

std::vector<TF_Output> attach(NodeTable& table, Backward backward) {
  TF_ImportGraphDefOptions options;
  const auto map_if_present = [&](const graph_def::InputName& name) {
    if (TF_Operation* oper = table.find(name.node)) {
      options.replacements[{std::string(name.node), name.index}] = {oper, name.index};
    }
  };
  for (const proto::NodeDef& node : backward.graph.node()) {
    for (const std::string& input : node.input()) map_if_present(graph_def::InputName(input));
  }
  for (const std::string& result : backward.results) {
    const graph_def::InputName name(result);
    map_if_present(name);
    options.returned_outputs.emplace_back(name.node, name.index);
  }
  *backward.graph.mutable_versions() = table.versions();
  return import_graph(table, std::move(backward.graph), options)->outputs;
}

}  // namespace
}  // namespace ebb::c_api

using namespace ebb::c_api;

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy) {
  TF_AddGradientsWithPrefix(graph, nullptr, y, ny, x, nx, dx, status, dy);
}

void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy) {
  guarded(status, [&] {
    NodeTable& table = *given(graph, "The graph").table;
    const std::span results = given_array(dy, nx, "dy");
    const std::scoped_lock lock(table.mutex);
    const ebb::Outputs ys = shaped_members(table, given_array(y, ny, "y"), "A y");
    ebb::GradientOptions options{.name = choose_prefix(table, prefix)};
    if (dx != nullptr) options.grad_ys = shaped_members(table, {dx, ys.size()}, "A dx");
    Backward backward = differentiate(table, ys, given_array(x, nx, "x"), options);
    confine(backward, options.name);
    std::ranges::copy(attach(table, std::move(backward)), results.begin());
  });
}
