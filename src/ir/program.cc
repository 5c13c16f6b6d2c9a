#include "ir/program.h"

#include <array>

#include "tensor/access.h"
#include "tensor/elements.h"

namespace ebb::ir {

bool Constant::operator==(const Constant& other) const {
  return TensorAccess::identical(value, other.value);
}

bool Node::can_fail() const {
  return is<Check>() || (is<Factorize>() && as<Factorize>()->mode != Factorize::Mode::kDeterminant);
}

int64_t Node::bytes() const { return is<Check>() ? 0 : size() * size_of(dtype); }

std::string Node::name() const {
  constexpr std::array kReductions{"sum", "prod", "max", "min", "argmax", "argmin"};
  constexpr std::array kPrimitives{"input",  "constant", "iota",    "random",    "map",  "view",
                                   "copy",   "gather",   "scatter", "reduce",    "scan", "sort",
                                   "matmul", "conv",     "pool",    "factorize", "check"};
  static_assert(kPrimitives.size() == std::variant_size_v<Primitive>);
  if (const auto* map = as<Map>()) return std::string(info(map->opcode).name);
  if (const auto* reduce = as<Reduce>()) {
    return std::string("reduce_") + kReductions[static_cast<size_t>(reduce->reduction)];
  }
  return kPrimitives[primitive.index()];
}

Strided Program::window(Id id) const {
  const Node& node = nodes[id];
  const auto* view = node.as<View>();
  return view != nullptr ? Strided{node.dims, view->strides, view->offset}
                         : Strided::dense(node.dims);
}

bool Program::is_whole(Id id) const {
  return !nodes[id].is<View>() ||
         (nodes[id].size() == nodes[base(id)].size() && window(id).is_dense());
}

void Program::replace_nodes(std::vector<Node> rebuilt, const std::vector<Id>& moved) {
  nodes = std::move(rebuilt);
  for (Id& id : results) id = moved[id];
  for (Assignment& assignment : assignments) assignment.value = moved[assignment.value];
}

std::vector<int> count_uses(const Program& program) {
  std::vector<int> uses(program.nodes.size());
  for (const Node& node : program.nodes) {
    for (const Id operand : node.operands) ++uses[operand];
  }
  for (const Id id : program.results) ++uses[id];
  for (const Assignment& assignment : program.assignments) ++uses[assignment.value];
  return uses;
}

void prune(Program& program) {
  std::vector<bool> needed(program.nodes.size());
  for (const Id id : program.results) needed[id] = true;
  for (const Assignment& assignment : program.assignments) needed[assignment.value] = true;
  for (Id id = program.size(); id-- > 0;) {
    if (program[id].is<Check>()) needed[id] = true;
    if (!needed[id]) continue;
    for (const Id operand : program[id].operands) needed[operand] = true;
  }

  std::vector<Id> moved(program.nodes.size());
  Id kept = 0;
  for (Id id = 0; id < program.size(); ++id) {
    if (!needed[id]) continue;
    for (Id& operand : program.nodes[id].operands) operand = moved[operand];
    if (kept != id) program.nodes[kept] = std::move(program.nodes[id]);
    moved[id] = kept++;
  }
  program.nodes.resize(kept);
  program.replace_nodes(std::move(program.nodes), moved);
}

}  // namespace ebb::ir
