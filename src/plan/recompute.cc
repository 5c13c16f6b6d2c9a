// Computing a value again is often cheaper than keeping it. A forward pass leaves several cheap
// functions of one activation for the backward pass, such as x, x * x and a * x * x + b; the kernel
// that needs them can make them all from x.
#include <algorithm>
#include <map>

#include "plan/passes.h"

namespace ebb::plan {
namespace {

constexpr int64_t kLeastRecomputedBytes = 64 << 10;  // Smaller values cost little to keep.
constexpr int kMostRecomputedSteps = 4;              // For all the kernels that need a value.

bool is_cheap_map(const ir::Node& node) {
  using enum ir::Opcode;
  constexpr std::array kCheap{kNeg, kAbs, kAdd, kSub, kMul, kMulAdd, kMax, kMin};
  return std::any_of(kCheap.begin(), kCheap.end(),
                     [&](ir::Opcode opcode) { return node.is(opcode); });
}

class Recomputer {
 public:
  Recomputer(ir::Program& program, const std::vector<Group>& groups)
      : program_(program), facts_(program.nodes.size()) {
    for (int group = 0; group < static_cast<int>(groups.size()); ++group) {
      for (const ir::Id id : groups[group].nodes) {
        facts_[id].group = group;
        for (const ir::Id operand : program[id].operands) note_use(id, operand);
      }
    }
    for (const ir::Id id : program.results) facts_[id].needed_whole = true;
    for (const ir::Assignment& assignment : program.assignments)
      facts_[assignment.value].needed_whole = true;
  }

  bool run() {
    bool any = false;
    for (ir::Id id = 0; id < program_.size(); ++id) {
      Facts& facts = facts_[id];
      if (facts.needed_whole || !is_cheap_map(program_[id]) ||
          program_[id].bytes() < kLeastRecomputedBytes) {
        continue;
      }
      find_recipe(id);
      if (facts.steps * std::max(facts.other_groups, 1) > kMostRecomputedSteps) facts.steps = 0;
      any |= facts.steps > 0 && facts.other_groups > 0;
    }
    if (any) rebuild();
    return any;
  }

 private:
  struct Facts {
    int group = -1;
    int other_groups = 0, last_group = -1;  // Those that read it.
    bool needed_whole = false;              // In memory, by something that cannot compute it.
    int steps = 0;                          // To compute it from `source`; 0 if it will not be.
    ir::Id source = -1;
  };

  void note_use(ir::Id user, ir::Id operand) {
    Facts& facts = facts_[program_.base(operand)];
    const int group = facts_[user].group;
    if (facts.group == group) return;
    if (std::exchange(facts.last_group, group) != group) ++facts.other_groups;
    facts.needed_whole |= !program_[user].is<ir::Map>() || !program_.is_whole(operand);
  }

  // It may be made from broadcasts and from one value of its own size that is in memory anyway.
  void find_recipe(ir::Id id) {
    int steps = 1;
    ir::Id source = -1;
    std::vector<ir::Id> seen;
    for (const ir::Id operand : program_[id].operands) {
      const ir::Id base = program_.base(operand);
      if (program_[base].size() < program_[id].size()) continue;
      if (std::count(seen.begin(), seen.end(), base) > 0) continue;
      seen.push_back(base);
      const Facts& from = facts_[base];
      if (from.steps == 0 && !from.needed_whole && from.other_groups == 0) return;
      const ir::Id root = from.steps > 0 ? from.source : base;
      if (source >= 0 && root >= 0 && root != source) return;
      source = std::max(source, root);
      steps += from.steps;
    }
    facts_[id].steps = steps;
    facts_[id].source = source;
  }

  // `operand` as `group` should read it. The recursion is no deeper than a recipe.
  ir::Id for_group(ir::Id operand, int group) {
    const ir::Id base = program_.base(operand);
    if (facts_[base].steps == 0 || facts_[base].group == group) return moved_[operand];
    const auto [copy, added] = copies_.try_emplace({operand, group});
    if (added) copy->second = append(operand, group);
    return copy->second;
  }

  ir::Id append(ir::Id id, int group) {
    ir::Node node = program_[id];
    for (ir::Id& operand : node.operands)
      operand = group < 0 ? moved_[operand] : for_group(operand, group);
    nodes_.push_back(std::move(node));
    return static_cast<ir::Id>(nodes_.size()) - 1;
  }

  void rebuild() {
    moved_.resize(program_.nodes.size());
    for (ir::Id id = 0; id < program_.size(); ++id) moved_[id] = append(id, facts_[id].group);
    program_.replace_nodes(std::move(nodes_), moved_);
    ir::prune(program_);
  }

  ir::Program& program_;
  std::vector<Facts> facts_;
  std::vector<ir::Node> nodes_;
  std::vector<ir::Id> moved_;
  std::map<std::pair<ir::Id, int>, ir::Id> copies_;
};

}  // namespace

bool recompute(ir::Program& program, const std::vector<Group>& groups) {
  return Recomputer(program, groups).run();
}

}  // namespace ebb::plan
