// What the nodes of an eager graph hold. Use all of it under the graph's lock.
#pragma once

#include <memory>
#include <vector>

#include "eager/version.h"
#include "graph/roster.h"

namespace ebb::eager {

class Kernel;

/// A Tensor for each output. Most operations have one, and allocate no list.
class Results {
 public:
  void resize(size_t count) {
    if (count > 1) others_.resize(count - 1);
  }
  Tensor& operator[](size_t i) { return i == 0 ? first_ : others_[i - 1]; }

 private:
  Tensor first_;
  std::vector<Tensor> others_;
};

struct EagerNode final : detail::CountedNode {
  explicit EagerNode(GraphState& its_graph) : CountedNode(its_graph) {}
  ~EagerNode();

  // Its values are in one of these three.
  Results results;
  std::shared_ptr<Version> version;  ///< For a variable, a read of one, or an assignment.
  std::shared_ptr<Kernel> pending;   ///< What will compute `results` once they are needed.

  /// If it has no value, the operation that is why: itself, or one that it depends on.
  const Node* lacking = nullptr;
  /// It follows from placeholder_with_default(), so its types say only what holds for any feed.
  bool varies = false;
};

inline EagerNode& eager_node(Node& node) { return static_cast<EagerNode&>(node); }
inline const EagerNode& eager_node(const Node& node) { return static_cast<const EagerNode&>(node); }

// For a node that has values:

/// Runs its pending Kernel, if it has one, after those whose results that reads.
void compute(EagerNode& node);

const Shape& varying_shape_of(Edge edge);
/// Fully known. It computes nothing.
inline const Shape& shape_of(Edge edge) {
  return eager_node(*edge.node).varies ? varying_shape_of(edge) : edge.type().shape;
}

inline const Tensor& tensor_of(Edge edge) {
  EagerNode& node = eager_node(*edge.node);
  if (node.version) return node.version->tensor();
  if (node.pending) compute(node);
  return node.results[edge.index];
}

/// The inputs of a node, as a Kernel reads them.
class Operands {
 public:
  /// `stand_ins` take the places of the first inputs.
  explicit Operands(const Node& node, std::span<const Tensor> stand_ins = {})
      : node_(node), stand_ins_(stand_ins) {}

  const Node& node() const { return node_; }
  size_t size() const { return node_.inputs.size(); }
  DType dtype(size_t i) const { return node_.inputs[i].type().dtype; }
  const Shape& shape(size_t i) const {
    return i < stand_ins_.size() ? stand_ins_[i].shape() : shape_of(node_.inputs[i]);
  }
  const Tensor& tensor(size_t i) const {
    return i < stand_ins_.size() ? stand_ins_[i] : tensor_of(node_.inputs[i]);
  }

 private:
  const Node& node_;
  std::span<const Tensor> stand_ins_;
};

}  // namespace ebb::eager
