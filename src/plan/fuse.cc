// Fusion. From the last node to the first, each joins the groups that use it, nearest first, so
// that a value is computed where it is first needed. Products join last, as the heads of groups;
// but one that is only added to something joins first, so that a sum of many accumulates in place
// rather than keeping all its terms for one kernel.
#include <algorithm>

#include "plan/dag.h"
#include "plan/passes.h"

namespace ebb::plan {
namespace {

// How one node reads another: element for element, not in a way that fuses, or else broadcast
// along rows of so many columns.
constexpr int64_t kAligned = 0, kApart = -1;

class Fuser {
 public:
  explicit Fuser(const ir::Program& program)
      : program_(program),
        dag_(program.size()),
        groups_(program.nodes.size()),
        links_(program.nodes.size()) {
    ir::Id last_to_fail = -1;
    for (ir::Id id = 0; id < program.size(); ++id) {
      const ir::Node& node = program[id];
      if (!needs_kernel(node)) continue;
      groups_[id] = group_of(id);
      for (const ir::Id operand : node.operands) {
        const ir::Id source = program.base(operand);
        if (!needs_kernel(program[source])) continue;
        dag_.add_edge(source, id);
        links_[id].push_back({source, reading(node, operand)});
      }
      if (!node.can_fail()) continue;
      if (last_to_fail >= 0) dag_.add_edge(last_to_fail, id);  // Failures keep their order.
      last_to_fail = id;
    }
  }

  std::vector<Group> run() && {
    join_each([&](ir::Id id) { return is_product(id) && is_only_added(id); });
    join_each([&](ir::Id id) {
      const Fusion fusion = fusion_of(program_[id]);
      return fusion == Fusion::kMap || fusion == Fusion::kRowReduce;
    });
    join_each([&](ir::Id id) { return is_product(id); });

    std::vector<ir::Id> leaders;
    for (ir::Id id = 0; id < program_.size(); ++id) {
      if (!groups_[id].nodes.empty()) leaders.push_back(id);
    }
    sort_by_position(leaders);
    std::vector<Group> groups;
    groups.reserve(leaders.size());
    for (const ir::Id leader : leaders) {
      Group& group = groups.emplace_back(std::move(groups_[leader]));
      std::sort(group.nodes.begin(), group.nodes.end());
    }
    return groups;
  }

 private:
  // An operand that comes from outside the group.
  struct Link {
    ir::Id source;
    int64_t reading;
  };

  Group group_of(ir::Id id) const {
    const ir::Node& node = program_[id];
    Group group{{id}, node.size()};
    const Fusion fusion = fusion_of(node);
    if (fusion == Fusion::kProduct) group.product = id;
    if (fusion == Fusion::kRowReduce || fusion == Fusion::kColumnSum) {
      const ir::Axis axis = node.as<ir::Reduce>()->axis;
      group.size *= axis.size;
      group.columns = fusion == Fusion::kRowReduce ? axis.size : axis.inner > 1 ? axis.inner : 0;
    }
    return group;
  }

  int64_t reading(const ir::Node& user, ir::Id operand) const {
    const ir::Node& source = program_[program_.base(operand)];
    const Fusion from = fusion_of(source), to = fusion_of(user);
    if (from == Fusion::kNone || from == Fusion::kColumnSum) return kApart;
    if (to == Fusion::kNone || to == Fusion::kProduct) return kApart;
    if (program_.is_whole(operand)) return kAligned;
    const ir::Strided window = program_.window(operand).coalesced();
    const bool along_rows = window.strides == ir::Dims{1, 0} && window.dims[0] == source.size();
    return along_rows && window.dims[1] <= kLongestFusedRow ? window.dims[1] : kApart;
  }

  void sort_by_position(std::vector<ir::Id>& leaders) const {
    std::sort(leaders.begin(), leaders.end(),
              [&](ir::Id a, ir::Id b) { return dag_.position(a) < dag_.position(b); });
  }

  bool is_product(ir::Id id) const { return groups_[id].product == id; }

  bool is_only_added(ir::Id id) const {
    const std::vector<ir::Id>& users = dag_.successors(id);
    return users.size() == 1 && program_[users[0]].is(ir::Opcode::kAdd);
  }

  template <class Predicate>
  void join_each(const Predicate& chosen) {
    for (ir::Id id = program_.size(); id-- > 0;) {
      if (chosen(id)) join_users(id);
    }
  }

  void join_users(ir::Id id) {
    users_.clear();
    for (const ir::Id user : dag_.successors(id)) users_.push_back(dag_.find(user));
    sort_by_position(users_);
    users_.erase(std::unique(users_.begin(), users_.end()), users_.end());
    for (const ir::Id user : users_) try_merge(dag_.find(id), dag_.find(user));
  }

  // The size and columns of the two groups as one, if there are any that suit both.
  std::optional<Group> common_space(ir::Id first, ir::Id second) {
    const Group &a = groups_[first], &b = groups_[second];
    Group both{{},
               std::max(a.size, b.size),
               std::max(a.columns, b.columns),
               std::max(a.product, b.product)};
    for (const Link& link : links_[second]) {
      if (dag_.find(link.source) != first || link.reading == kAligned) continue;
      if (link.reading == kApart || (both.columns != 0 && both.columns != link.reading))
        return std::nullopt;
      both.columns = link.reading;
      if (program_[link.source].size() * link.reading != both.size) return std::nullopt;
    }
    for (const Group* part : {&a, &b}) {
      const bool full =
          part->size == both.size && (part->columns == 0 || part->columns == both.columns);
      const bool per_row =
          part->columns == 0 && part->product < 0 && part->size * both.columns == both.size;
      if (!full && !per_row) return std::nullopt;
    }
    if (a.product >= 0 && b.product >= 0) return std::nullopt;
    if (both.product >= 0 && both.columns != 0 &&
        both.columns != program_[both.product].dims.back()) {
      return std::nullopt;
    }
    return both;
  }

  void try_merge(ir::Id first, ir::Id second) {
    if (first == second || fusion_of(program_[second]) == Fusion::kNone) return;
    if (groups_[first].nodes.size() + groups_[second].nodes.size() > kMostFusedNodes) return;
    std::optional<Group> both = common_space(first, second);
    if (!both || !dag_.merge(first, second)) return;

    const Group absorbed = std::exchange(groups_[first], {});
    both->nodes = std::move(groups_[second].nodes);
    both->nodes.insert(both->nodes.end(), absorbed.nodes.begin(), absorbed.nodes.end());
    groups_[second] = std::move(*both);

    std::vector<Link>& links = links_[second];
    std::erase_if(links, [&](const Link& link) { return dag_.find(link.source) == second; });
    const std::vector<Link> more = std::exchange(links_[first], {});
    links.insert(links.end(), more.begin(), more.end());
  }

  const ir::Program& program_;
  Dag dag_;
  std::vector<Group> groups_;  // By the vertex that stands for each.
  std::vector<std::vector<Link>> links_;
  std::vector<ir::Id> users_;
};

}  // namespace

Fusion fusion_of(const ir::Node& node) {
  if (node.is<ir::Map>()) return Fusion::kMap;
  if (node.is<ir::MatMul>()) return Fusion::kProduct;
  const auto* reduce = node.as<ir::Reduce>();
  if (reduce == nullptr) return Fusion::kNone;
  const ir::Reduction how = reduce->reduction;
  if (how != ir::Reduction::kSum && how != ir::Reduction::kMax && how != ir::Reduction::kMin) {
    return Fusion::kNone;
  }
  if (!is_floating(node.dtype)) return Fusion::kNone;
  if (reduce->axis.outer == 1) {
    const bool fits = how == ir::Reduction::kSum && reduce->axis.inner <= kLongestFusedRow;
    return fits ? Fusion::kColumnSum : Fusion::kNone;
  }
  const bool fits = reduce->axis.inner == 1 && reduce->axis.size <= kLongestFusedRow;
  return fits ? Fusion::kRowReduce : Fusion::kNone;
}

std::vector<Group> fuse(const ir::Program& program) { return Fuser(program).run(); }

}  // namespace ebb::plan
