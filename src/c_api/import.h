// Adding the nodes of a GraphDef to a TF_Graph.
#pragma once

#include "c_api/graph.h"

namespace ebb::c_api {

/// A node's name and the index of its output, or InputName::kControl.
using OutputName = std::pair<std::string, int>;

}  // namespace ebb::c_api

struct TF_ImportGraphDefOptions {
  std::string prefix, default_device;
  bool uniquify_names = false, uniquify_prefix = false;
  std::map<ebb::c_api::OutputName, TF_Output> replacements;
  std::vector<TF_Operation*> controls;
  std::vector<ebb::c_api::OutputName> returned_outputs;
  std::vector<std::string> returned_operations;
  std::exception_ptr mistake;  ///< The first in setting these, kept for the import.
};

struct TF_ImportGraphDefResults {
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> operations;
  std::vector<std::string> unused_names;
  std::vector<const char*> unused_name_pointers;
  std::vector<int> unused_indices;
};

namespace ebb::c_api {

/// Hold the table's lock.
std::unique_ptr<TF_ImportGraphDefResults> import_graph(NodeTable& table, proto::GraphDef graph,
                                                       const TF_ImportGraphDefOptions& options);

}  // namespace ebb::c_api
