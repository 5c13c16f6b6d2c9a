// The order of a group's nodes. A chain saves a store and a load wherever a link uses the one
// before, and ends at whatever is not a link.
#include <algorithm>

#include "backends/cpu/tile_steps.h"

namespace ebb::cpu {

std::vector<ir::Id> order_for_chains(const ir::Program& program, const plan::Group& group) {
  std::vector<ir::Id> waiting = group.nodes, order;
  std::erase(waiting, group.product);
  const auto has_source = [&](ir::Id id, const auto& chosen) {
    const std::vector<ir::Id>& operands = program[id].operands;
    return std::any_of(operands.begin(), operands.end(),
                       [&](ir::Id operand) { return chosen(program.base(operand)); });
  };
  const auto is_waiting = [&](ir::Id id) {
    return std::binary_search(waiting.begin(), waiting.end(), id);
  };
  const auto first_ready = [&](const auto& chosen) {
    return std::find_if(waiting.begin(), waiting.end(),
                        [&](ir::Id id) { return chosen(id) && !has_source(id, is_waiting); });
  };
  const auto continues_chain = [&](ir::Id id) {
    return can_link(program[id]) && program[id].size() == program[order.back()].size() &&
           has_source(id, [&](ir::Id source) { return source == order.back(); });
  };
  const auto breaks_chains = [&](ir::Id id) {
    return !can_link(program[id]) || program[id].size() != group.size;
  };

  while (!waiting.empty()) {
    auto next = waiting.end();
    if (!order.empty() && can_link(program[order.back()])) next = first_ready(continues_chain);
    if (next == waiting.end() && (order.empty() || breaks_chains(order.back()))) {
      next = first_ready(breaks_chains);
    }
    if (next == waiting.end()) next = waiting.begin();
    order.push_back(*next);
    waiting.erase(next);
  }
  return order;
}

}  // namespace ebb::cpu
