// TensorFlow's GraphDef, binary or text. Link ebb::graph_def.
#pragma once

#include <filesystem>

#include "ebb/ebb.h"

namespace ebb {

/// A new graph in which each of the file's nodes and tensors can be found by its name.
///
///     const ebb::Graph g = ebb::read_graph_def("model.pb");
///     ebb::Tensor scores = ebb::Session(g).run("logits:0", {{g.output("x:0"), images}});
///
/// Tells binary from text by content. Ops that Ebb lacks import as opaque nodes; a run that needs
/// any of them gets kUnimplemented, which lists them all. Throws kNotFound if there is no such
/// file, kDataLoss if it is truncated or no GraphDef, and kInvalidArgument for a cycle, a missing
/// input, or a node whose inputs do not suit it.
Graph read_graph_def(const std::filesystem::path& path);

/// Text if the name ends in ".pbtxt". Ebb reads back all it writes, and TensorFlow runs it.
/// The values of variables are not part of a graph. Throws kUnimplemented for an operation that
/// TensorFlow has no way to express. If it throws, a file that was there is unchanged.
void write_graph_def(const std::filesystem::path& path, const Graph& graph);

}  // namespace ebb
