// Adding TensorFlow's nodes to a graph, one at a time, as Ebb's operations.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "graph_def/values.h"

namespace ebb::graph_def {

struct ImportState;

/// What a node became.
struct Imported {
  /// It has the node's name, and running it does all that the node does: for control edges and
  /// targets.
  Operation op;
  /// One for each of the node's: to feed, fetch, differentiate, and give to later nodes. The handle
  /// of a resource variable is the variable itself.
  Outputs outputs;
  DataTypes types;  ///< What TensorFlow calls their dtypes, without _REF.
};

/// Whether Ebb runs ops of this type, at least for some dtypes and attributes.
bool is_supported(std::string_view type);

/// For one thread at a time. A call that throws leaves the graph as it was.
class Importer {
 public:
  explicit Importer(const Graph& graph);
  ~Importer();

  /// For the nodes that follow, which count as a new file toward the limit on a file's growth.
  /// Throws if a name already stands for a different function.
  void add_functions(const proto::FunctionDefLibrary& library);
  const proto::FunctionDefLibrary& functions() const;

  /// Takes the node's name, op, device and attributes from `node`, and ignores its `input`.
  /// Attributes that follow from the inputs may be left out. The operations that it needs besides
  /// go under "name/_/". An operation that has the name, but not from add(), is renamed.
  ///
  /// What Ebb cannot run becomes an opaque operation, which fails only a run that needs it. If its
  /// type has no signature, its outputs are taken from its attributes and from `types_as_used`.
  /// Throws if the name was given before, or if the inputs or attributes do not suit the op.
  Imported add(const proto::NodeDef& node, const Outputs& inputs,
               const std::vector<Operation>& controls = {}, const DataTypes& types_as_used = {});

  /// All of its functions and nodes, which must need no others.
  void add_graph(const proto::GraphDef& graph);

 private:
  std::unique_ptr<ImportState> state_;
};

}  // namespace ebb::graph_def
