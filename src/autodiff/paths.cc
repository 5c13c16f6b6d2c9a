#include "autodiff/paths.h"

#include <algorithm>
#include <limits>
#include <queue>

#include "autodiff/rules.h"

namespace ebb::autodiff {

Paths::Paths(const Outputs& ys, const Outputs& xs, const Outputs& stop_at, Follow follow)
    : follow_(follow) {
  for (const Output& held : stop_at) stopped_.push_back(Access::edge(held));
  std::sort(stopped_.begin(), stopped_.end());

  // Nothing older than every x can depend on one.
  int64_t oldest = std::numeric_limits<int64_t>::max();
  for (const Output& x : xs) oldest = std::min(oldest, Access::edge(x).node->id);
  collect(ys, oldest);
  keep_paths_to(xs);
}

// Taking the newest node first brings all its uses out of the heap together. So the steps come
// sorted, and no table indexed by node has to say which were seen.
void Paths::collect(const Outputs& ys, int64_t oldest) {
  struct Use {
    int64_t id;
    int32_t slot;  // In inputs_, or kNone for a y.
    Edge edge;
    bool operator<(const Use& other) const { return id < other.id; }
  };
  std::priority_queue<Use> uses;
  const auto use = [&](Edge edge, int32_t slot) {
    if (edge.node->id >= oldest && carries(edge)) uses.push({edge.node->id, slot, edge});
  };
  for (const Output& y : ys) use(Access::edge(y), kNone);

  while (!uses.empty()) {
    Node& node = *uses.top().edge.node;
    const Step step{&node, static_cast<int32_t>(on_path_.size()),
                    static_cast<int32_t>(inputs_.size())};
    steps_.push_back(step);
    on_path_.resize(on_path_.size() + node.outputs.size());
    inputs_.resize(inputs_.size() + node.inputs.size(), kNone);

    bool open = false;
    for (; !uses.empty() && uses.top().id == node.id; uses.pop()) {
      const Use& next = uses.top();
      if (next.slot != kNone) inputs_[next.slot] = step.first_output + next.edge.index;
      open |= !is_stopped(next.edge);
    }
    for (int i = 0; open && i < std::ssize(node.inputs); ++i) {
      if (passes(node, i)) use(node.inputs[i], step.first_input + i);
    }
  }
}

void Paths::keep_paths_to(const Outputs& xs) {
  for (const Output& x : xs) {
    const int32_t found = number(Access::edge(x));
    if (found != kNone && carries(Access::edge(x))) on_path_[found] = true;
  }
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    for (int32_t& input :
         std::span(inputs_).subspan(step->first_input, step->node->inputs.size())) {
      if (input != kNone && !on_path_[input]) input = kNone;
      step->reaches_x |= input != kNone;
    }
    for (int i = 0; step->reaches_x && i < std::ssize(step->node->outputs); ++i) {
      const Edge output{step->node, i};
      if (carries(output) && !is_stopped(output)) on_path_[step->first_output + i] = true;
    }
  }
}

bool Paths::carries(Edge edge) const {
  return follow_ == Follow::kData || is_floating(edge.type().dtype);
}

bool Paths::passes(const Node& node, int input) const {
  return follow_ == Follow::kData || may_pass_gradient(node, input);
}

int32_t Paths::number(Edge edge) const {
  const auto newer = [&](const Step& step) { return step.node->id > edge.node->id; };
  const auto step = std::partition_point(steps_.begin(), steps_.end(), newer);
  return step != steps_.end() && step->node == edge.node ? step->first_output + edge.index : kNone;
}

int32_t Paths::value(Edge edge) const {
  const int32_t found = number(edge);
  return found != kNone && on_path_[found] ? found : kNone;
}

std::span<const int32_t> Paths::inputs(const Step& step) const {
  return std::span(inputs_).subspan(step.first_input, step.node->inputs.size());
}

bool Paths::is_stopped(Edge edge) const {
  return std::binary_search(stopped_.begin(), stopped_.end(), edge);
}

}  // namespace ebb::autodiff
