#include "plan/passes.h"

namespace ebb::plan {
namespace {

// The places of `inner`'s parts in a Copy that puts it in `place`. Empty if strides cannot say.
std::vector<ir::View> places_within(const ir::Program& program, const ir::Node& inner,
                                    const ir::Strided& place) {
  const std::vector<ir::View>& places = inner.as<ir::Copy>()->places;
  if (inner.operands.size() > places.size()) return {};  // It has a fill.
  std::vector<ir::View> found;
  for (size_t i = 0; i < places.size(); ++i) {
    const std::optional<ir::Strided> both =
        compose({program[inner.operands[i]].dims, places[i].strides, places[i].offset}, place);
    if (!both) return {};
    found.push_back({both->strides, both->offset});
  }
  return found;
}

}  // namespace

void flatten_copies(ir::Program& program) {
  const std::vector<int> uses = count_uses(program);
  // From the last to the first, so that a long chain of concats is taken apart only once.
  std::vector<bool> absorbed(program.nodes.size());
  for (ir::Id id = program.size(); id-- > 0;) {
    ir::Node& node = program.nodes[id];
    auto* copy = std::get_if<ir::Copy>(&node.primitive);
    for (size_t i = 0; copy != nullptr && !absorbed[id] && i < copy->places.size();) {
      const ir::Id part = node.operands[i];
      const ir::Node& inner = program[part];
      const ir::Strided place{inner.dims, copy->places[i].strides, copy->places[i].offset};
      std::vector<ir::View> places;
      if (inner.is<ir::Copy>() && uses[part] == 1) places = places_within(program, inner, place);
      if (places.empty()) {
        ++i;
        continue;
      }
      absorbed[part] = true;
      node.operands[i] = inner.operands[0];
      copy->places[i] = places[0];
      node.operands.insert(node.operands.begin() + std::ssize(copy->places),
                           inner.operands.begin() + 1, inner.operands.end());
      copy->places.insert(copy->places.end(), places.begin() + 1, places.end());
    }
  }
  ir::prune(program);
}

}  // namespace ebb::plan
