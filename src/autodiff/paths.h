// The part of a graph that lies between some xs and some ys.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/node.h"

namespace ebb::autodiff {

/// Numbers the operations that `ys` depend on, and their outputs, so that a walk can keep its state
/// in flat arrays. It costs the ancestors of `ys` back to the oldest x, not the whole graph.
class Paths {
 public:
  enum class Follow { kGradients, kData };
  static constexpr int32_t kNone = -1;

  struct Step {
    Node* node;
    int32_t first_output;  ///< Its output i is value number `first_output + i`.
    int32_t first_input;
    bool reaches_x = false;  ///< A path goes on through one of its inputs.
  };

  /// A path may end at one of `stop_at`, but does not pass through it.
  Paths(const Outputs& ys, const Outputs& xs, const Outputs& stop_at, Follow follow);

  /// Newest first, so each comes before the steps that it reads.
  const std::vector<Step>& steps() const { return steps_; }
  size_t value_count() const { return on_path_.size(); }

  /// The number of a value that is on a path from a y to an x; kNone for any other.
  int32_t value(Edge edge) const;
  /// The same for each input of `step`, with kNone also where no path passes from the op to it.
  std::span<const int32_t> inputs(const Step& step) const;
  bool is_stopped(Edge edge) const;

 private:
  void collect(const Outputs& ys, int64_t oldest);
  void keep_paths_to(const Outputs& xs);
  bool carries(Edge edge) const;
  bool passes(const Node& node, int input) const;
  int32_t number(Edge edge) const;

  Follow follow_;
  std::vector<Edge> stopped_;  // Sorted.
  std::vector<Step> steps_;
  std::vector<int32_t> inputs_;
  std::vector<bool> on_path_;
};

}  // namespace ebb::autodiff
