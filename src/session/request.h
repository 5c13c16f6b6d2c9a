// The part of a graph that some fetches need, given some feeds. It does not depend on shapes.
#pragma once

#include <climits>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ebb/session.h"
#include "graph/node.h"
#include "session/devices.h"

namespace ebb {

struct RequestKey {
  /// The index of a fetch that only runs its operation.
  static constexpr int kNoOutput = -1;

  std::vector<Edge> feeds, fetches;
  bool commit = true;  ///< Whether assignments and random draws take effect.

  bool operator==(const RequestKey&) const = default;
  uint64_t hash() const;
};

class Request {
 public:
  struct Step {
    Node* node;
    int64_t id;
    bool runs;  ///< False if it is here only because it is fed.
    int32_t first_slot = 0;
    int device = plan::kHost;
  };

  /// Throws if a feed is not allowed or is missing, or if an operation cannot be placed.
  Request(RequestKey key, Devices& devices);

  const RequestKey& key() const { return key_; }
  /// In the order they were added to the graph, which is a topological one.
  const std::vector<Step>& steps() const { return steps_; }
  int32_t position(const Node& node) const;  ///< Among the steps, or -1.

  /// The outputs of all steps are numbered from 0. -1 for a feed that nothing reads.
  int32_t slot(Edge edge) const;
  int32_t slots() const { return static_cast<int32_t>(last_use_.size()); }
  /// The last step that reads a slot, or -1. kForever for a fetch, and for an operand of an
  /// assignment or of a variable's read.
  int32_t last_use(int32_t slot) const { return last_use_[slot]; }
  static constexpr int32_t kForever = INT32_MAX;

  /// The assignment whose value a read sees, or null if it sees the value at the start.
  const Node* seen_by(const Node& read) const;

  int device_of(const Node& node) const { return steps_[position(node)].device; }
  /// The one that does all the work, unless there are several.
  std::optional<int> only_device() const { return only_device_; }

  bool reads_state() const { return reads_state_; }
  bool writes_state() const { return writes_state_; }

 private:
  class EarlierAssignments;

  void check_feeds() const;
  void collect_steps();
  void number_slots();
  void resolve_reads();
  void place_steps(Devices& devices);
  bool runs(const Node& node) const;
  bool is_fed(Edge edge) const;

  RequestKey key_;
  std::vector<Edge> sorted_feeds_;
  std::vector<Step> steps_;
  std::vector<int32_t> positions_;  // By id, from the first step's; empty if the steps are sparse.
  std::vector<int32_t> last_use_;
  std::unordered_map<const Node*, const Node*> seen_;
  std::optional<int> only_device_;
  bool reads_state_ = false, writes_state_ = false;
};

/// A run is cut into stages wherever the host has to look at a value: at a custom op, or where a
/// shape depends on computed data. Most runs have one stage.
struct Stage {
  std::shared_ptr<const Request> request;
  int32_t first_step = 0;
  /// The request's feeds, or else all that the earlier stages hand on. An Edge with a negative
  /// index i is not an output, but the operation's measurement number ~i: see Lowering::measure().
  std::vector<Edge> feeds;
  size_t number = 0;  ///< How many stages come before it.
};

}  // namespace ebb
