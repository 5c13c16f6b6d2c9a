// Fusion computes a value where it is first needed. But if it is made only from several values of
// an earlier kernel, as an activation's slope is, that kernel can store it in their place.
#include <algorithm>
#include <map>

#include "plan/passes.h"

namespace ebb::plan {
namespace {

constexpr int64_t kLeastPrecomputedElements = 4096;

class Precomputer {
 public:
  Precomputer(const ir::Program& program, std::vector<Group>& groups)
      : program_(program),
        groups_(groups),
        group_of_(program.nodes.size(), -1),
        home_(program.nodes.size(), -1),
        users_(program.nodes.size()),
        is_end_(program.nodes.size()) {
    for (int group = 0; group < std::ssize(groups); ++group) {
      for (const ir::Id id : groups[group].nodes) {
        home_[id] = group_of_[id] = group;
        for (const ir::Id operand : program[id].operands)
          users_[program.base(operand)].push_back(id);
      }
    }
    for (const ir::Id id : program.results) is_end_[id] = true;
    for (const ir::Assignment& assignment : program.assignments) is_end_[assignment.value] = true;
  }

  void run() {
    for (int group = 0; group < std::ssize(groups_); ++group) {
      std::map<int, std::vector<ir::Id>> movable;
      for (const ir::Id id : groups_[group].nodes) {
        home_[id] = earliest_group(id);
        if (home_[id] != group) movable[home_[id]].push_back(id);
      }
      for (const auto& [home, nodes] : movable) {
        if (pays(home, nodes)) move(nodes, groups_[group], home);
        for (const ir::Id id : nodes) home_[id] = group_of_[id];
      }
    }
    std::erase_if(groups_, [](const Group& group) { return group.nodes.empty(); });
  }

 private:
  // The one fused group that has, element for element, all that `id` reads apart from constants.
  int earliest_group(ir::Id id) const {
    const ir::Node& node = program_[id];
    const int own = group_of_[id];
    if (!node.is<ir::Map>() || is_end_[id] || node.size() < kLeastPrecomputedElements) return own;
    int home = -1;
    for (const ir::Id operand : node.operands) {
      const ir::Id source = program_.base(operand);
      if (program_[source].is<ir::Constant>()) continue;
      const Fusion fusion = fusion_of(program_[source]);
      if (fusion != Fusion::kMap && fusion != Fusion::kProduct) return own;
      if (!program_.is_whole(operand) || (home >= 0 && home != home_[source])) return own;
      home = home_[source];
    }
    return home >= 0 && groups_[home].size == node.size() ? home : own;
  }

  // Whether `home` would store fewer bytes with `nodes`, which are sorted.
  bool pays(int home, const std::vector<ir::Id>& nodes) const {
    if (groups_[home].nodes.size() + nodes.size() > kMostFusedNodes) return false;
    const auto stored = [&](ir::Id id, bool moved) {
      return is_end_[id] || std::any_of(users_[id].begin(), users_[id].end(), [&](ir::Id user) {
               return group_of_[user] != home &&
                      !(moved && std::binary_search(nodes.begin(), nodes.end(), user));
             });
    };
    int64_t saved = 0;
    for (const ir::Id id : groups_[home].nodes) {
      if (stored(id, false) && !stored(id, true)) saved += program_[id].bytes();
    }
    // Counting a mask as wide as the others keeps it from being stored for a small saving.
    for (const ir::Id id : nodes) {
      if (stored(id, true)) saved -= std::max(program_[id].bytes(), 4 * program_[id].size());
    }
    return saved > 0;
  }

  void move(const std::vector<ir::Id>& nodes, Group& from, int home) {
    for (const ir::Id id : nodes) group_of_[id] = home;
    std::erase_if(from.nodes, [&](ir::Id id) { return group_of_[id] == home; });
    std::vector<ir::Id>& to = groups_[home].nodes;
    to.insert(to.end(), nodes.begin(), nodes.end());
    std::sort(to.begin(), to.end());
  }

  const ir::Program& program_;
  std::vector<Group>& groups_;
  std::vector<int> group_of_;
  std::vector<int> home_;  // Where each node could be. It differs only in the group in hand.
  std::vector<std::vector<ir::Id>> users_;
  std::vector<bool> is_end_;  // A result or an assigned value.
};

}  // namespace

void precompute(const ir::Program& program, std::vector<Group>& groups) {
  const auto large = [](const Group& group) { return group.size >= kLeastPrecomputedElements; };
  if (std::any_of(groups.begin(), groups.end(), large)) Precomputer(program, groups).run();
}

}  // namespace ebb::plan
