#include "session/request.h"

#include <algorithm>
#include <optional>
#include <queue>
#include <unordered_set>

#include "graph/function.h"
#include "graph/opaque.h"
#include "ir/random.h"
#include "session/calls.h"
#include "session/phases.h"
#include "session/task_part.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

Need need_of_fetch(const RequestKey& key, size_t i) {
  return key.needs.empty() ? Need::kValue : key.needs[i];
}

}  // namespace

// Visits nodes from the newest to the oldest. Since a node is older than its users, each comes up
// once, after all of them, with no need for a set of those seen.
class NewestFirst {
 public:
  void add(Node* node, bool runs = true) { heap_.push({node, node->id, runs}); }
  bool empty() const { return heap_.empty(); }
  int64_t next_id() const { return heap_.top().id; }

  // All the operations of a scope have the same controls, which need adding only once. Those
  // outside `function` have run before it is called.
  void add_controls(const Node& node, const FunctionState* function = nullptr) {
    const std::vector<Node*>& controls = node.context->controls;
    if (controls.empty() || !scopes_.insert(node.context.get()).second) return;
    for (Node* control : controls) {
      if (function == nullptr || control->function() == function) add(control);
    }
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

bool runs_on_host(const Node& node) {
  const Role role = node.role();
  return role == Role::kCustom || role == Role::kList || role == Role::kControl ||
         (node.def->passes_lists && node.outputs[0].list);
}

bool is_replayed(const Node& node) {
  const Role role = node.role();
  return role == Role::kConstant || role == Role::kVariable || role == Role::kRead ||
         role == Role::kAssign;
}

Request::Request(RequestKey key, Devices& devices, Subrequests* subrequests)
    : key_(std::move(key)), sorted_feeds_(key_.feeds) {
  std::sort(sorted_feeds_.begin(), sorted_feeds_.end());
  if (key_.function == nullptr) check_ends();
  communicates_ = key_.part != nullptr;
  Subrequests own(devices);
  collect_steps(subrequests != nullptr ? *subrequests : own);
  index_steps();
  resolve_reads();
  if (has_host_steps_) {
    steps_ = order_in_phases(*this);
    index_steps();
  }
  number_slots();
  if (key_.repeats) find_invariants();
  place_steps(devices);
  for (const Step& step : steps_) {
    if (!step.runs) continue;
    const Role role = step.node->role();
    reads_state_ |= role == Role::kVariable || is_stateful(role);
    writes_state_ |= key_.commit && (role == Role::kAssign || role == Role::kRandom);
    communicates_ |= communicates(*step.node);
  }
  for (const auto& [node, call] : calls_) {
    for (const Call::Body& body : call->bodies) reads_state_ |= body.request->reads_state();
  }
}

Request::~Request() = default;

const RequestKey& Request::asked() const { return key_.part ? key_.part->whole : key_; }

const Node& Request::in_graph(const Node& node) const {
  return key_.part ? key_.part->original(node) : node;
}

bool Request::communicates(const Node& step) const {
  if (step.role() == Role::kCustom) return step.find_attr(kCollectiveAttr) != nullptr;
  return step.role() == Role::kControl &&
         std::ranges::any_of(call(step).bodies,
                             [](const Call::Body& body) { return body.request->communicates(); });
}

void Request::place_steps(Devices& devices) {
  std::optional<int> first;
  bool several = false;
  for (Step& step : steps_) {
    // A variable that is fed in one place may still be assigned in another.
    if (!step.runs && step.node->role() != Role::kVariable) continue;
    step.device = devices.place(*step.node);
    if (step.node->role() == Role::kConstant || step.on_host()) continue;
    if (!first) first = step.device;
    several |= step.device != *first;
  }
  if (!several) only_device_ = first.value_or(plan::kHost);
}

void Request::check_ends() const {
  for (const auto& [verb, edges] : {std::pair("feed", &key_.feeds), {"fetch", &key_.fetches}}) {
    for (const Edge edge : *edges) {
      if (edge.node->function() != nullptr) {
        expect_visible(fmt::format("Cannot {} it", verb), *edge.node, nullptr);
      }
      if (edge.index != RequestKey::kNoOutput && edge.type().list) {
        fail("Cannot {} {}, which is not a tensor. Use TensorArray's read() or stack().", verb,
             to_string(edge));
      }
    }
  }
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

Need Request::need(const Node& node, int input) const {
  switch (node.role()) {
    case Role::kShapeOnly:
      return Need::kShape;
    case Role::kControl:
      return call(node).needs[input];
    default:
      return input == node.def->shape_input ? Need::kShape : Need::kValue;
  }
}

Need Request::need(Edge feed) const {
  const int32_t at = slot(feed);
  if (at < 0 || last_use_[at] < 0) return Need::kNothing;
  return last_value_use_[at] < 0 ? Need::kShape : Need::kValue;
}

void Request::collect_steps(Subrequests& subrequests) {
  NewestFirst pending;
  std::unordered_map<const Node*, std::vector<Need>> wanted;  // Of control operations' outputs.
  const auto wanted_of = [&](const Node& node) -> std::vector<Need>& {
    return wanted.try_emplace(&node, node.outputs.size()).first->second;
  };
  const auto want = [&](Edge edge, Need need) {
    if (need == Need::kNothing) return;
    const bool fed = is_fed(edge);
    pending.add(edge.node, !fed);
    if (fed || edge.node->role() != Role::kControl || edge.index == RequestKey::kNoOutput) return;
    Need& so_far = wanted_of(*edge.node)[edge.index];
    so_far = std::max(so_far, need);
  };

  for (size_t i = 0; i < key_.fetches.size(); ++i) want(key_.fetches[i], need_of_fetch(key_, i));
  std::string unfed;
  while (!pending.empty()) {
    Step& step = steps_.emplace_back(pending.next());
    const Node& node = *step.node;
    if (node.role() == Role::kPlaceholder || node.role() == Role::kArgument) {
      if (!is_fed({step.node, 0})) unfed.insert(0, ", " + to_string(Edge{step.node, 0}));
      step.runs = false;
    }
    if (!step.runs) continue;
    has_host_steps_ |= step.on_host();
    if (is_opaque(node)) subrequests.opaque().push_back(&node);
    if (node.role() == Role::kControl) {
      calls_[&node] =
          std::make_unique<const Call>(plan_call(node, wanted_of(node), *this, subrequests));
    }
    for (int i = 0; i < std::ssize(node.inputs); ++i) want(node.inputs[i], need(node, i));
    pending.add_controls(node, key_.function);
  }
  if (key_.function == nullptr && !subrequests.opaque().empty()) fail_opaque(subrequests.opaque());
  if (!unfed.empty()) {
    fail("This run needs a value for the placeholder {}. Add it to the feeds.", unfed.substr(2));
  }
  std::reverse(steps_.begin(), steps_.end());
}

void Request::index_steps() {
  constexpr int64_t kSparsest = 8;
  if (steps_.empty()) return;
  const auto [oldest, newest] = std::ranges::minmax(steps_, {}, &Step::id);
  oldest_ = oldest.id;
  const int64_t span = newest.id - oldest.id + 1;
  if (span <= kSparsest * std::ssize(steps_)) positions_.assign(span, -1);
  sparse_positions_.clear();
  for (int32_t at = 0; at < step_count(); ++at) {
    if (positions_.empty()) {
      sparse_positions_.emplace_back(steps_[at].id, at);
    } else {
      positions_[steps_[at].id - oldest_] = at;
    }
  }
  std::ranges::sort(sparse_positions_);
}

void Request::number_slots() {
  int32_t count = 0;
  for (Step& step : steps_) {
    step.first_slot = count;
    count += static_cast<int32_t>(step.node->outputs.size());
  }
  last_use_.assign(count, -1);
  last_value_use_.assign(count, -1);
  const auto use = [&](Edge edge, int32_t at, Need need, bool lowers) {
    if (need == Need::kNothing) return;
    const int32_t used = slot(edge);
    last_use_[used] = std::max(last_use_[used], at);
    if (need == Need::kShape || (lowers && is_replayed(*edge.node) && !is_fed(edge))) return;
    last_value_use_[used] = std::max(last_value_use_[used], at);
  };
  for (int32_t at = 0; at < step_count(); ++at) {
    if (!steps_[at].runs) continue;
    const Node& node = *steps_[at].node;
    // Later stages lower assignments and reads again, so they need the operands.
    const int32_t until = is_replayed(node) ? kForever : at;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      use(node.inputs[i], until, need(node, i), !steps_[at].on_host());
    }
  }
  for (size_t i = 0; i < key_.fetches.size(); ++i) {
    if (key_.fetches[i].index == RequestKey::kNoOutput) continue;
    use(key_.fetches[i], kForever, need_of_fetch(key_, i), key_.function == nullptr);
  }
}

void Request::find_invariants() {
  invariant_.resize(slots());
  for (size_t i = 0; i < key_.feeds.size(); ++i) {
    if (const int32_t fed = slot(key_.feeds[i]); fed >= 0) invariant_[fed] = key_.invariant[i];
  }
  for (const Step& step : steps_) {
    if (!step.runs || step.on_host()) continue;
    const bool fixed =
        std::ranges::all_of(step.node->inputs, [&](Edge input) { return invariant_[slot(input)]; });
    for (int i = 0; i < std::ssize(step.node->outputs); ++i) {
      if (!is_fed({step.node, i})) invariant_[step.first_slot + i] = fixed;
    }
  }
}

int32_t Request::position(const Node& node) const {
  if (!positions_.empty()) {
    const auto index = static_cast<size_t>(node.id - oldest_);
    return index < positions_.size() ? positions_[index] : -1;
  }
  const auto found = std::ranges::lower_bound(sparse_positions_, std::pair(node.id, int32_t{0}));
  return found != sparse_positions_.end() && found->first == node.id ? found->second : -1;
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
  struct Assignments {
    const Node *first, *last;
  };
  std::unordered_map<const Node*, Assignments> so_far;  // By variable.
  std::optional<EarlierAssignments> earlier;
  for (const Step& step : steps_) {
    const Node& node = *step.node;
    if (!step.runs || (node.role() != Role::kAssign && node.role() != Role::kRead)) continue;
    const Node* variable = node.inputs[0].node;
    if (node.role() == Role::kAssign) {
      so_far.try_emplace(variable, Assignments{&node}).first->second.last = &node;
      continue;
    }
    const auto found = so_far.find(variable);
    if (found == so_far.end()) continue;
    const auto [first, last] = found->second;
    if (std::get<bool>(*node.find_attr("latest"))) {
      seen_[&node] = last;
    } else if (!std::get<bool>(*node.find_attr("initial"))) {
      if (!earlier || !earlier->serves(node)) earlier.emplace(*this, node);
      seen_[&node] = earlier->latest(variable, first->id);
    } else if (in_graph(*first).id == in_graph(*variable).id + 1 ||
               first->find_attr("_initializer") != nullptr) {
      seen_[&node] = first;  // variable() adds the initializer right after it; a file's is marked.
    }
  }
}

const Node* Request::seen_by(const Node& read) const {
  const auto found = seen_.find(&read);
  return found == seen_.end() ? nullptr : found->second;
}

}  // namespace ebb
