#include "plan/dag.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ebb::plan {
namespace {

constexpr size_t kMostSearchedEdges = 1024;

}  // namespace

Dag::Dag(Vertex count)
    : parents_(count), positions_(count), successors_(count), predecessors_(count), seen_(count) {
  std::iota(parents_.begin(), parents_.end(), 0);
  std::iota(positions_.begin(), positions_.end(), 0);
}

void Dag::add_edge(Vertex from, Vertex to) {
  successors_[from].push_back(to);
  predecessors_[to].push_back(from);
}

Dag::Vertex Dag::find(Vertex vertex) {
  while (parents_[vertex] != vertex) vertex = parents_[vertex] = parents_[parents_[vertex]];
  return vertex;
}

// Finds what `from` reaches that lies between it and `to`. False if one of those reaches `to`, or
// if there are too many to tell.
bool Dag::collect_between(const Lists& lists, Vertex from, Vertex to, std::vector<Vertex>& found) {
  const int32_t low = std::min(positions_[from], positions_[to]);
  const int32_t high = std::max(positions_[from], positions_[to]);
  ++search_;
  found.clear();
  size_t searched = 0;
  for (size_t next = 0; next <= found.size(); ++next) {
    const Vertex vertex = next == 0 ? from : found[next - 1];
    searched += lists[vertex].size();
    if (searched > kMostSearchedEdges) return false;
    for (const Vertex neighbour : lists[vertex]) {
      const Vertex reached = find(neighbour);
      if (reached == to && vertex != from) return false;
      if (positions_[reached] <= low || positions_[reached] >= high) continue;
      if (std::exchange(seen_[reached], search_) != search_) found.push_back(reached);
    }
  }
  return true;
}

bool Dag::merge(Vertex first, Vertex second) {
  const bool few_ancestors = collect_between(predecessors_, second, first, ancestors_);
  if (few_ancestors && ancestors_.empty()) {
    positions_[second] = positions_[first];
  } else if (!collect_between(successors_, first, second, descendants_)) {
    return false;
  } else if (!descendants_.empty()) {
    if (!few_ancestors) return false;
    reorder(first, second);
  }
  parents_[first] = second;
  join(successors_, first, second);
  join(predecessors_, first, second);
  return true;
}

// Deals the positions that all those involved hold out again: the ancestors of `second`, then the
// merged vertex, then the descendants of `first`.
void Dag::reorder(Vertex first, Vertex second) {
  std::vector<int32_t> pool{positions_[first], positions_[second]};
  for (std::vector<Vertex>* vertices : {&ancestors_, &descendants_}) {
    std::sort(vertices->begin(), vertices->end(),
              [&](Vertex a, Vertex b) { return positions_[a] < positions_[b]; });
    for (const Vertex vertex : *vertices) pool.push_back(positions_[vertex]);
  }
  std::sort(pool.begin(), pool.end());
  auto next = pool.begin();
  for (const Vertex vertex : ancestors_) positions_[vertex] = *next++;
  positions_[second] = *next;
  next += 2;
  for (const Vertex vertex : descendants_) positions_[vertex] = *next++;
}

void Dag::join(Lists& lists, Vertex first, Vertex second) {
  std::vector<Vertex> other = std::exchange(lists[first], {});
  std::vector<Vertex>& joined = lists[second];
  if (joined.size() < other.size()) joined.swap(other);
  joined.insert(joined.end(), other.begin(), other.end());
  if (joined.size() > kMostSearchedEdges) return;
  for (Vertex& vertex : joined) vertex = find(vertex);
  std::erase(joined, second);
  std::sort(joined.begin(), joined.end());
  joined.erase(std::unique(joined.begin(), joined.end()), joined.end());
}

}  // namespace ebb::plan
