// read_graph_def() and write_graph_def().
#include "ebb/graph_def.h"
#include "graph/node.h"
#include "graph_def/encoding.h"
#include "graph_def/exporter.h"
#include "graph_def/importer.h"
#include "graph_def/text_format.h"
#include "io/errors.h"
#include "io/input_file.h"
#include "io/replace_file.h"

namespace ebb {
namespace {

graph_def::proto::GraphDef parse_file(const io::InputFile& file) {
  const std::string content = file.text(0, file.size());
  // A binary file starts with a newline, and if it is cut short may have no other control.
  const bool text = graph_def::is_text(content) &&
                    (!content.starts_with('\n') || content.find(':') != std::string::npos);
  auto graph = text ? graph_def::parse_text(content, "it") : graph_def::parse_binary(content, "it");
  if (graph.node().empty() && (!graph.has_versions() || graph.has_library())) {
    fail(Error::Code::kDataLoss,
         "it is truncated, or is not a GraphDef: it has no nodes. A SavedModel must be frozen "
         "first.");
  }
  return graph;
}

}  // namespace

Graph read_graph_def(const std::filesystem::path& path) {
  return io::naming_file("read", path, [&] {
    Graph graph;
    graph_def::Importer(graph).add_graph(parse_file(io::InputFile(path)));
    return graph;
  });
}

void write_graph_def(const std::filesystem::path& path, const Graph& graph) {
  io::naming_file("write", path, [&] {
    std::vector<Operation> outermost = graph.operations();
    std::erase_if(outermost, [](const Operation& op) { return Access::node(op).function(); });
    const graph_def::proto::GraphDef message = graph_def::Exporter(graph).add(outermost);
    const std::string content = path.string().ends_with(".pbtxt") ? graph_def::to_text(message)
                                                                  : graph_def::to_binary(message);
    io::replace_file(path, {std::as_bytes(std::span(content))});
  });
}

}  // namespace ebb
