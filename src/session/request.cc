#include "session/request.h"

#include <algorithm>
#include <optional>
#include <queue>
#include <unordered_set>

#include "ir/random.h"
#include "tensor/fail.h"

namespace ebb {

// Visits nodes from the newest to the oldest. Since a node is older than its users, each comes up
// once, after all of them, with no need for a set of those seen.
class NewestFirst {
 public:
  void add(Node* node, bool runs = true) { heap_.push({node, node->id, runs}); }
  bool empty() const { return heap_.empty(); }
  int64_t next_id() const { return heap_.top().id; }

  // All the operations of a scope have the same controls, which need adding only once.
  void add_controls(const Node& node) {
    const std::vector<Node*>& controls = node.context->controls;
    if (controls.empty() || !scopes_.insert(node.context.get()).second) return;
    for (Node* control : controls) add(control);
  }

  Request::Step next() {
    Request::Step step = heap_.top();
    for (; !heap_.empty() && heap_.top().id == step.id; heap_.pop()) step.runs |= heap_.top().runs;
    return step;
  }

 private:
  struct Older {
    bool operator()(const Request::Step& a, const Request::Step& b) const { return a.id < b.id; }
  };
  std::priority_queue<Request::Step, std::vector<Request::Step>, Older> heap_;
  std::unordered_set<const Context*> scopes_;
};

// The assignments that a read depends on. Reads with the same controls share one walk, which goes
// back only as far as they need.
class Request::EarlierAssignments {
 public:
  EarlierAssignments(const Request& request, const Node& read)
      : request_(request), scope_(*read.context) {
    pending_.add_controls(read);
  }

  bool serves(const Node& read) const {
    return read.context.get() == &scope_ || read.context->controls == scope_.controls;
  }

  // Null if there is none. No assignment to `variable` is older than `earliest`.
  const Node* latest(const Node* variable, int64_t earliest) {
    const Node*& found = latest_[variable];
    while (found == nullptr && !pending_.empty() && pending_.next_id() >= earliest) {
      visit(*pending_.next().node);
    }
    return found;
  }

 private:
  void visit(const Node& node) {
    if (!request_.runs(node)) return;
    if (node.role() == Role::kAssign) {
      const Node*& found = latest_[node.inputs[0].node];
      if (found == nullptr) found = &node;
    }
    for (const Edge input : node.inputs) {
      if (!request_.is_fed(input)) pending_.add(input.node);
    }
    pending_.add_controls(node);
  }

  const Request& request_;
  const Context& scope_;
  NewestFirst pending_;
  std::unordered_map<const Node*, const Node*> latest_;  // By variable.
};

uint64_t RequestKey::hash() const {
  uint64_t hash = feeds.size();
  for (const std::vector<Edge>* edges : {&feeds, &fetches}) {
    for (const Edge edge : *edges) hash = ir::mix(hash + edge.node->id) + edge.index;
  }
  return hash;
}

Request::Request(RequestKey key, Devices& devices)
    : key_(std::move(key)), sorted_feeds_(key_.feeds) {
  std::sort(sorted_feeds_.begin(), sorted_feeds_.end());
  check_feeds();
  collect_steps();
  number_slots();
  resolve_reads();
  place_steps(devices);
  for (const Step& step : steps_) {
    if (!step.runs) continue;
    const Role role = step.node->role();
    reads_state_ |= role == Role::kVariable || role == Role::kAssign || role == Role::kRead ||
                    role == Role::kRandom;
    writes_state_ |= key_.commit && (role == Role::kAssign || role == Role::kRandom);
  }
}

void Request::place_steps(Devices& devices) {
  std::optional<int> first;
  bool several = false;
  for (Step& step : steps_) {
    // A variable that is fed in one place may still be assigned in another.
    if (!step.runs && step.node->role() != Role::kVariable) continue;
    step.device = devices.place(*step.node);
    if (step.node->role() == Role::kConstant) continue;
    if (!first) first = step.device;
    several |= step.device != *first;
  }
  if (!several) only_device_ = first.value_or(plan::kHost);
}

void Request::check_feeds() const {
  const auto twice = std::adjacent_find(sorted_feeds_.begin(), sorted_feeds_.end());
  if (twice != sorted_feeds_.end()) fail("{} is fed twice.", to_string(*twice));
  for (const Edge feed : key_.feeds) {
    const std::scoped_lock lock(feed.node->graph->mutex);
    if (feed.node->pinned) {
      fail(
          "{} cannot be fed, since a shape was inferred from its value. Make it a placeholder, or "
          "pass it through placeholder_with_default().",
          to_string(feed));
    }
  }
}

bool Request::is_fed(Edge edge) const {
  return std::binary_search(sorted_feeds_.begin(), sorted_feeds_.end(), edge);
}

void Request::collect_steps() {
  NewestFirst pending;
  for (const Edge fetch : key_.fetches) pending.add(fetch.node, !is_fed(fetch));
  std::string unfed;
  while (!pending.empty()) {
    Step& step = steps_.emplace_back(pending.next());
    if (step.node->role() == Role::kPlaceholder) {
      if (!is_fed({step.node, 0})) unfed.insert(0, ", " + to_string(Edge{step.node, 0}));
      step.runs = false;
    }
    if (!step.runs) continue;
    for (const Edge input : step.node->inputs) pending.add(input.node, !is_fed(input));
    pending.add_controls(*step.node);
  }
  if (!unfed.empty()) {
    fail("This run needs a value for the placeholder {}. Add it to the feeds.", unfed.substr(2));
  }
  std::reverse(steps_.begin(), steps_.end());
}

void Request::number_slots() {
  constexpr int64_t kSparsest = 8;
  const int64_t span = steps_.empty() ? 0 : steps_.back().id - steps_[0].id + 1;
  if (span <= kSparsest * std::ssize(steps_)) positions_.assign(span, -1);
  int32_t count = 0;
  for (Step& step : steps_) {
    if (!positions_.empty())
      positions_[step.id - steps_[0].id] = static_cast<int32_t>(&step - steps_.data());
    step.first_slot = count;
    count += static_cast<int32_t>(step.node->outputs.size());
  }
  last_use_.assign(count, -1);
  for (int32_t at = 0; at < static_cast<int32_t>(steps_.size()); ++at) {
    if (!steps_[at].runs) continue;
    // Later stages lower assignments and reads again, so they need the operands.
    const Role role = steps_[at].node->role();
    const int32_t use = role == Role::kAssign || role == Role::kRead ? kForever : at;
    for (const Edge input : steps_[at].node->inputs) {
      int32_t& last = last_use_[slot(input)];
      last = std::max(last, use);
    }
  }
  for (const Edge fetch : key_.fetches) {
    if (fetch.index != RequestKey::kNoOutput) last_use_[slot(fetch)] = kForever;
  }
}

int32_t Request::position(const Node& node) const {
  if (!positions_.empty()) {
    const auto index = static_cast<size_t>(node.id - steps_[0].id);
    return index < positions_.size() ? positions_[index] : -1;
  }
  const auto found = std::lower_bound(steps_.begin(), steps_.end(), node.id,
                                      [](const Step& step, int64_t id) { return step.id < id; });
  if (found == steps_.end() || found->id != node.id) return -1;
  return static_cast<int32_t>(found - steps_.begin());
}

int32_t Request::slot(Edge edge) const {
  const int32_t at = position(*edge.node);
  return at < 0 ? -1 : steps_[at].first_slot + edge.index;
}

bool Request::runs(const Node& node) const {
  const int32_t at = position(node);
  return at >= 0 && steps_[at].runs;
}

void Request::resolve_reads() {
  std::unordered_map<const Node*, const Node*> first_assignment;  // By variable.
  std::optional<EarlierAssignments> earlier;
  for (const Step& step : steps_) {
    const Node& node = *step.node;
    if (!step.runs || (node.role() != Role::kAssign && node.role() != Role::kRead)) continue;
    const Node* variable = node.inputs[0].node;
    if (node.role() == Role::kAssign) {
      first_assignment.try_emplace(variable, &node);
    } else if (const auto first = first_assignment.find(variable);
               first != first_assignment.end()) {
      // variable() adds the initializer right after the variable.
      const bool initializes = first->second->id == variable->id + 1;
      if (!std::get<bool>(*node.find_attr("initial"))) {
        if (!earlier || !earlier->serves(node)) earlier.emplace(*this, node);
        seen_[&node] = earlier->latest(variable, first->second->id);
      } else if (initializes) {
        seen_[&node] = first->second;
      }
    }
  }
}

const Node* Request::seen_by(const Node& read) const {
  const auto found = seen_.find(&read);
  return found == seen_.end() ? nullptr : found->second;
}

}  // namespace ebb
