#include "eager/values.h"

#include "eager/kernel.h"

namespace ebb::eager {

EagerNode::~EagerNode() {
  if (!version && !pending) return;
  const std::scoped_lock lock(graph->mutex);
  version.reset();
  pending.reset();
}

const Shape& varying_shape_of(Edge edge) {
  EagerNode& node = eager_node(*edge.node);
  if (node.version) return edge.type().shape;
  return node.pending ? node.pending->types()[edge.index].shape : node.results[edge.index].shape();
}

void compute(EagerNode& node) {
  for (std::vector<EagerNode*> waiting{&node}; !waiting.empty();) {
    EagerNode& next = *waiting.back();
    if (next.pending) {
      const size_t before = waiting.size();
      for (const int i : next.pending->reads()) {
        EagerNode& input = eager_node(*next.inputs[i].node);
        if (input.pending) waiting.push_back(&input);
      }
      if (waiting.size() > before) continue;
      next.pending->run(Operands(next), next.results);
      next.pending.reset();
    }
    waiting.pop_back();
  }
}

}  // namespace ebb::eager
