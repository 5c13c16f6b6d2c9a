// A directed acyclic graph whose vertices can be merged, as long as it stays acyclic.
#pragma once

#include <cstdint>
#include <vector>

namespace ebb::plan {

/// It keeps a topological order up to date (as Pearce and Kelly, 2006), so the search for a cycle
/// looks only between the two vertices. That search is bounded, which keeps fusion linear in the
/// size of the program, at the price of refusing a few merges of distant vertices.
class Dag {
 public:
  using Vertex = int32_t;

  explicit Dag(Vertex count);
  void add_edge(Vertex from, Vertex to);  ///< `from` < `to`, before any merge.

  /// What `vertex` has been merged into. The functions below take only such vertices.
  Vertex find(Vertex vertex);
  int32_t position(Vertex vertex) const { return positions_[vertex]; }
  /// With repeats, and to be passed through find().
  const std::vector<Vertex>& successors(Vertex vertex) const { return successors_[vertex]; }

  /// Merges `first` into `second`, which comes later, unless a longer path may join them.
  bool merge(Vertex first, Vertex second);

 private:
  using Lists = std::vector<std::vector<Vertex>>;

  bool collect_between(const Lists& lists, Vertex from, Vertex to, std::vector<Vertex>& found);
  void reorder(Vertex first, Vertex second);
  void join(Lists& lists, Vertex first, Vertex second);

  std::vector<Vertex> parents_;
  std::vector<int32_t> positions_;
  Lists successors_, predecessors_;
  std::vector<Vertex> ancestors_, descendants_;  // Of the merge in progress.
  std::vector<int64_t> seen_;
  int64_t search_ = 0;
};

}  // namespace ebb::plan
