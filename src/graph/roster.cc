#include "graph/roster.h"

#include <algorithm>
#include <charconv>

#include "graph/executor.h"

namespace ebb::detail {
namespace {

struct NumberedName {
  std::string stem;
  int64_t number;
};

std::optional<NumberedName> as_numbered(const std::string& name) {
  constexpr size_t kMostDigits = 18;
  const size_t underscore = name.rfind('_');
  if (underscore == std::string::npos || name.size() - underscore > kMostDigits + 1) return {};
  int64_t number = 0;
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data() + underscore + 1, end, number).ptr != end) return {};
  return NumberedName{name.substr(0, underscore), number};
}

}  // namespace

CountedNode::~CountedNode() {
  if (!enrolled_) return;
  std::shared_ptr<GraphState> last;  // It may take the lock with it.
  const std::scoped_lock lock(graph->mutex);
  Roster& roster = graph->executor->roster;
  roster.withdraw(*this);
  last = roster.graph_if_unneeded();
}

void Roster::enroll(CountedNode& node) {
  if (!node.name.empty()) claim_name(node);
  if (!graph_) graph_ = node.graph->shared_from_this();
  node.id = next_id++;
  node.enrolled_ = true;
  node.older_ = std::exchange(newest_, &node);
  if (node.older_ != nullptr) node.older_->newer_ = &node;
  if (unvisited_ == nullptr) unvisited_ = &node;
  for (const Edge input : node.inputs) hold(counted(*input.node));
}

void Roster::withdraw(CountedNode& node) {
  if (node.named_) give_up_name(node);
  (node.newer_ != nullptr ? node.newer_->older_ : newest_) = node.older_;
  if (node.older_ != nullptr) node.older_->newer_ = node.newer_;
  if (unvisited_ == &node) unvisited_ = node.newer_;
  if (node.def->role == Role::kVariable) {
    std::erase_if(node.graph->variables,
                  [&](const VariableRecord& record) { return record.variable == &node; });
  }

  for (const Edge input : node.inputs) {
    CountedNode& held = counted(*input.node);
    if (--held.holds_ == 0) drop(std::move(held.while_held_));
  }
  for (Output& one : node.kept) drop(Access::take(std::move(one)));
  if (node.context.use_count() > 0) drop(std::move(node.context));
  keep_lists(node);
}

void Roster::release(CountedNode& node) {
  if (--node.holds_ == 0) drop(std::move(node.while_held_));
  graph_if_unneeded();
}

std::shared_ptr<GraphState> Roster::graph_if_unneeded() {
  return newest_ == nullptr && depth_ == 0 ? std::move(graph_) : nullptr;
}

// Past a few levels, destructors only add to a list, so a chain of any length takes little stack.
void Roster::drop(std::shared_ptr<const void> reference) {
  constexpr int kDeepest = 16;
  if (depth_ == kDeepest) return put_off_.push_back(std::move(reference));
  ++depth_;
  reference.reset();
  while (depth_ == 1 && !put_off_.empty()) {
    reference = std::move(put_off_.back());
    put_off_.pop_back();
    reference.reset();
  }
  --depth_;
}

void Roster::keep_lists(Node& node) {
  constexpr size_t kMostItems = 8;
  if (spares_.size() == spares_.capacity() ||
      node.inputs.capacity() + node.outputs.capacity() > kMostItems)
    return;
  node.inputs.clear();
  node.outputs.clear();
  node.attrs.clear();
  spares_.emplace_back(std::move(node.inputs), std::move(node.outputs), std::move(node.attrs));
}

void Roster::lend_lists(Node& node) {
  constexpr size_t kMostSpares = 64;
  if (spares_.empty()) return spares_.reserve(kMostSpares);  // A destructor must not have to.
  auto& [inputs, outputs, attrs] = spares_.back();
  node.inputs.swap(inputs);
  node.outputs.swap(outputs);
  node.attrs.swap(attrs);
  spares_.pop_back();
}

const std::string& Roster::name_of(CountedNode& node) {
  if (node.named_) return node.name;
  name_through(node.enrolled_ ? &node : newest_);
  if (!node.enrolled_) node.name = free_name(node);
  return node.name;
}

void Roster::rename(CountedNode& node, const std::string& wanted) {
  if (node.named_) give_up_name(node);
  node.name = wanted;
  claim_name(node);
}

std::shared_ptr<CountedNode> Roster::find(std::string_view name) {
  name_through(newest_);
  Node* node = names_.find(name);
  return node != nullptr ? counted(*node).weak_from_this().lock() : nullptr;
}

std::vector<std::shared_ptr<CountedNode>> Roster::all() const {
  std::vector<std::shared_ptr<CountedNode>> nodes;
  for (CountedNode* node = newest_; node != nullptr; node = node->older_) {
    if (auto alive = node->weak_from_this().lock()) nodes.push_back(std::move(alive));
  }
  std::reverse(nodes.begin(), nodes.end());
  return nodes;
}

// In order, so that a name does not depend on which was asked for first.
void Roster::name_through(const CountedNode* last) {
  for (; unvisited_ != nullptr && unvisited_->id <= last->id; unvisited_ = unvisited_->newer_) {
    if (!unvisited_->named_) claim_name(*unvisited_);
  }
}

// A family counts on until it has died out. Looking for gaps could take as long as it is large.
std::string Roster::free_name(const CountedNode& node) const {
  std::string wanted =
      node.name.empty() ? node.context->name_prefix + std::string(node.def->type) : node.name;
  if (names_.find(wanted) == nullptr) return wanted;
  const auto family = families_.find(wanted);
  for (int64_t number = family != families_.end() ? family->second.next : 1;; ++number) {
    std::string name = wanted + '_' + std::to_string(number);
    if (names_.find(name) == nullptr) return name;
  }
}

void Roster::claim_name(CountedNode& node) {
  node.name = free_name(node);
  // Whatever allocates comes before the node counts as named.
  const std::optional<NumberedName> numbered = as_numbered(node.name);
  Family* family = numbered ? &families_[numbered->stem] : nullptr;
  names_.insert(node);
  node.named_ = true;
  if (!numbered) return;
  ++family->members;
  family->next = std::max(family->next, numbered->number + 1);
}

void Roster::give_up_name(const CountedNode& node) {
  names_.erase(node);
  if (const std::optional<NumberedName> numbered = as_numbered(node.name)) {
    const auto family = families_.find(numbered->stem);
    if (--family->second.members == 0) families_.erase(family);
  }
}

}  // namespace ebb::detail
