// read_graph_def() and write_graph_def().
#include <fstream>
#include <random>

#include "ebb/graph_def.h"
#include "graph/node.h"
#include "graph_def/encoding.h"
#include "graph_def/exporter.h"
#include "graph_def/importer.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

std::string content_of(const std::filesystem::path& path, const std::string& source) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) {
    fail("{} is a directory, not a GraphDef. A SavedModel has to be frozen first.", source);
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    fail(Error::Code::kNotFound, "Cannot open {}: {}.", source,
         std::generic_category().message(errno));
  }
  std::string content, block(size_t{1} << 16, '\0');
  if (const auto size = std::filesystem::file_size(path, error); !error) content.reserve(size);
  while (file.read(block.data(), std::ssize(block)) || file.gcount() > 0) {
    content.append(block, 0, file.gcount());
  }
  if (file.bad()) fail(Error::Code::kDataLoss, "Cannot read all of {}.", source);
  return content;
}

graph_def::proto::GraphDef parse_file(const std::filesystem::path& path,
                                      const std::string& source) {
  const std::string content = content_of(path, source);
  // Text starts like the length of a node only by chance, and then has a colon.
  const bool text = graph_def::is_text(content) &&
                    (!content.starts_with('\n') || content.find(':') != std::string::npos);
  auto graph =
      text ? graph_def::parse_text(content, source) : graph_def::parse_binary(content, source);
  if (graph.node().empty() && (!graph.has_versions() || graph.has_library())) {
    fail(Error::Code::kDataLoss, "{} is truncated, or is not a GraphDef: it has no nodes.", source);
  }
  return graph;
}

void replace_file(const std::filesystem::path& path, const std::string& content) {
  std::filesystem::path partial = path;
  partial += fmt::format(".{:08x}.tmp", std::random_device()());
  std::ofstream file(partial, std::ios::binary);
  file.write(content.data(), std::ssize(content));
  if (file) file.close();
  std::error_code error(file ? 0 : errno, std::generic_category());
  if (file) std::filesystem::rename(partial, path, error);
  if (file && !error) return;
  std::error_code ignored;
  std::filesystem::remove(partial, ignored);
  fail(error == std::errc::no_such_file_or_directory ? Error::Code::kNotFound
       : error == std::errc::no_space_on_device      ? Error::Code::kResourceExhausted
                                                     : Error::Code::kInvalidArgument,
       "Cannot write \"{}\": {}.", path.string(), error.message());
}

}  // namespace

Graph read_graph_def(const std::filesystem::path& path) {
  const std::string source = fmt::format("\"{}\"", path.string());
  const graph_def::proto::GraphDef message = parse_file(path, source);
  Graph graph;
  try {
    graph_def::Importer(graph).add_graph(message);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", source, error.what());
  }
  return graph;
}

void write_graph_def(const std::filesystem::path& path, const Graph& graph) {
  std::vector<Operation> outermost = graph.operations();
  std::erase_if(outermost, [](const Operation& op) { return Access::node(op).function(); });
  const graph_def::proto::GraphDef message = graph_def::Exporter(graph).add(outermost);
  const bool text = path.string().ends_with(".pbtxt");
  replace_file(path, text ? graph_def::to_text(message) : graph_def::to_binary(message));
}

}  // namespace ebb
