// Reading a GraphDef, then running it and writing it.
#include "ebb/graph_def.h"

#include <algorithm>
#include <set>

#include "fuzz/runs.h"
#include "fuzz/target.h"
#include "graph_def/encoding.h"
#include "graph_def/text_format.h"

namespace ebb::fuzz {
namespace {

namespace proto = graph_def::proto;

void run_last_operation(const Graph& graph) {
  Feeds feeds;
  const std::vector<Operation> all = graph.operations();
  for (const Operation& op : all) {
    if (op.type() == "While" || op.type() == "For") return;  // It may rightly never end.
    if (op.type() != "Placeholder") continue;
    const Shape shape = op.output(0).shape();
    std::vector<int64_t> dims(shape.dims().begin(), shape.dims().end());
    std::ranges::replace(dims, -1, 2);
    if (Shape(dims).elements() > kMemoryLimit) return;
    succeeds([&] { feeds.push_back({op.output(0), Tensor::zeros(op.output(0).dtype(), dims)}); });
  }
  if (!all.empty()) check_runs(graph, all.back().outputs(), feeds);
}

void consume_graph_def(std::string_view bytes) {
  const Graph graph = read_graph_def(file_of(bytes));
  succeeds([&] { run_last_operation(graph); });
  const std::filesystem::path copy = scratch_path("copy.pb");
  write_graph_def(copy, graph);
  must_succeed([&] { return read_graph_def(copy); });
}

// A node of `whole`, and the nodes and functions that it needs.
proto::GraphDef part_for(const proto::GraphDef& whole, const proto::NodeDef& last) {
  proto::GraphDef part;
  std::set<std::string> names{last.name()};
  for (int i = whole.node_size() - 1; i >= 0; --i) {
    const proto::NodeDef& node = whole.node(i);
    if (!names.contains(node.name())) continue;
    *part.add_node() = node;
    for (const std::string& input : node.input()) {
      const size_t start = input.starts_with('^') ? 1 : 0;
      names.insert(input.substr(start, input.find(':') - start));
    }
  }
  std::reverse(part.mutable_node()->begin(), part.mutable_node()->end());
  for (bool grew = true; grew;) {
    grew = false;
    const std::string bytes = part.SerializeAsString();
    for (const auto& function : whole.library().function()) {
      const std::string& name = function.signature().name();
      if (bytes.find(name) == std::string::npos || !names.insert(name).second) continue;
      *part.mutable_library()->add_function() = function;
      grew = true;
    }
  }
  return part;
}

// The fixtures are too large to mutate well, so each op type gets a small graph cut out of them.
Inputs graph_def_seeds() {
  constexpr size_t kLargest = 6000;
  Inputs seeds;
  std::set<std::string> types;
  for (const std::string& bytes : samples("graph_def/fixtures", ".pb")) {
    const proto::GraphDef whole = graph_def::parse_binary(bytes, "A fixture");
    for (const proto::NodeDef& node : whole.node()) {
      if (!types.insert(node.op()).second) continue;
      const proto::GraphDef part = part_for(whole, node);
      if (part.ByteSizeLong() > kLargest) continue;
      seeds.push_back(graph_def::to_binary(part));
      // In text, a number or a name can change its length.
      std::string text = graph_def::to_text(part);
      if (text.size() <= kLargest) seeds.push_back(std::move(text));
    }
  }
  return seeds;
}

}  // namespace

const Target kGraphDef{"graph_def", consume_graph_def, graph_def_seeds};

}  // namespace ebb::fuzz
