// Writing Ebb's operations as TensorFlow's nodes, some at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph_def/importer.h"

namespace ebb::graph_def {

struct ExportState;

/// For one thread at a time, and one graph.
class Exporter {
 public:
  explicit Exporter(const Graph& graph);
  ~Exporter();

  /// Says that the node `name` exists already and became `imported`. It is not written, later nodes
  /// read from it, and none takes its name. A name may be declared again.
  void declare(const std::string& name, const Imported& imported);

  /// The nodes for `ops` and all that they depend on, except what was declared or written before,
  /// each after its inputs; and the functions that those call. An operation may become several
  /// nodes. Its name goes to the one that has its outputs, changed only if it is taken or
  /// TensorFlow would refuse it. Importer::add() takes every node written.
  /// Throws kUnimplemented for what TensorFlow cannot express, and then has written nothing.
  proto::GraphDef add(const std::vector<Operation>& ops);

  /// As a node's input: "x" or "x:1". Throws unless it was declared or written.
  std::string name_of(const Output& output) const;

 private:
  std::unique_ptr<ExportState> state_;
};

}  // namespace ebb::graph_def
