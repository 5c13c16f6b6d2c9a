// Merging common subexpressions.
#include <algorithm>
#include <functional>
#include <string_view>

#include "ir/random.h"
#include "plan/rewrite.h"
#include "tensor/access.h"

namespace ebb::plan {
namespace {

// It covers what tells apart the many nodes that can share their operands, or have none.
uint32_t hash_of(const ir::Node& node) {
  uint64_t hash = node.primitive.index() * 64 + static_cast<uint64_t>(node.dtype);
  const auto add = [&](auto value) { hash = ir::mix(hash * 31 + static_cast<uint64_t>(value)); };
  for (const ir::Id operand : node.operands) add(operand);
  for (const int64_t size : node.dims) add(size);
  if (const auto* map = node.as<ir::Map>()) add(map->opcode);
  if (const auto* input = node.as<ir::Input>()) add(input->index);
  if (const auto* random = node.as<ir::Random>()) add(random->key);
  if (const auto* view = node.as<ir::View>()) add(view->offset);
  if (const auto* copy = node.as<ir::Copy>()) add(copy->places[0].offset);
  if (const auto* constant = node.as<ir::Constant>()) {
    constexpr int64_t kMostHashedBytes = 65536;
    const auto* data = reinterpret_cast<const char*>(TensorAccess::data(constant->value));
    add(std::hash<std::string_view>()(
        {data, static_cast<size_t>(std::min(node.bytes(), kMostHashedBytes))}));
  }
  return static_cast<uint32_t>(hash);
}

bool same_value(const ir::Node& a, const ir::Node& b) {
  return a.operands == b.operands && a.dtype == b.dtype && a.dims == b.dims &&
         a.primitive == b.primitive;
}

}  // namespace

ir::Id Merger::find_or_append(ir::Program& program, ir::Node node) {
  if (2 * used_ >= slots_.size()) grow();
  const uint32_t hash = hash_of(node);
  const size_t mask = slots_.size() - 1;
  size_t at = hash & mask;
  for (; slots_[at].id >= 0; at = (at + 1) & mask) {
    if (slots_[at].hash == hash && same_value(program[slots_[at].id], node)) return slots_[at].id;
  }
  slots_[at] = {hash, program.size()};
  ++used_;
  program.nodes.push_back(std::move(node));
  return slots_[at].id;
}

void Merger::grow() {
  const std::vector<Slot> old =
      std::exchange(slots_, std::vector<Slot>(std::max<size_t>(64, 2 * slots_.size())));
  const size_t mask = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.id < 0) continue;
    size_t at = slot.hash & mask;
    while (slots_[at].id >= 0) at = (at + 1) & mask;
    slots_[at] = slot;
  }
}

}  // namespace ebb::plan
