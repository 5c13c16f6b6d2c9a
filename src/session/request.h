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

struct Call;
class Subrequests;
struct TaskPart;

/// How much of a value is read. Of a list, this goes for its tensors.
enum class Need : uint8_t { kNothing, kShape, kValue };

struct RequestKey {
  /// The index of a fetch that only runs its operation.
  static constexpr int kNoOutput = -1;

  std::vector<Edge> feeds, fetches;
  bool commit = true;  ///< Whether assignments and random draws take effect.

  // For a request that an operation makes of its function:
  const detail::FunctionState* function = nullptr;
  std::vector<Need> needs = {};      ///< By fetch.
  std::vector<bool> invariant = {};  ///< By feed, in a loop: whether each call has the same value.
  bool repeats = false;              ///< Whether it is in a loop.

  /// For one rank's part of a run: it owns the nodes.
  std::shared_ptr<const TaskPart> part = {};

  bool operator==(const RequestKey&) const = default;
  uint64_t hash() const;
};

/// Whether the Session runs it between plans, rather than lowering it.
bool runs_on_host(const Node& node);
/// These cost nothing or have effects, so each stage lowers them again rather than being fed them.
bool is_replayed(const Node& node);

class Request {
 public:
  struct Step {
    Node* node;
    int64_t id;
    bool runs;  ///< False if it is here only because it is fed.
    int32_t first_slot = 0;
    int device = plan::kHost;

    bool on_host() const { return runs && runs_on_host(*node); }
  };

  /// Throws if a feed is not allowed or is missing, or if an operation cannot be placed.
  Request(RequestKey key, Devices& devices, Subrequests* subrequests = nullptr);
  ~Request();

  const RequestKey& key() const { return key_; }
  const RequestKey& asked() const;               ///< The caller's, of which this may be a part.
  const Node& in_graph(const Node& node) const;  ///< What a step of a part is a copy of.
  /// In a topological order: that of the graph, unless some run on the host. See order_in_phases().
  const std::vector<Step>& steps() const { return steps_; }
  int32_t step_count() const { return static_cast<int32_t>(steps_.size()); }
  int32_t position(const Node& node) const;  ///< Among the steps, or -1.
  bool has_host_steps() const { return has_host_steps_; }
  bool is_fed(Edge edge) const;

  const Call& call(const Node& control) const { return *calls_.at(&control); }
  Need need(const Node& node, int input) const;  ///< Of a step that runs.
  Need need(Edge feed) const;

  /// The outputs of all steps are numbered from 0. -1 for a feed that nothing reads.
  int32_t slot(Edge edge) const;
  int32_t slots() const { return static_cast<int32_t>(last_use_.size()); }
  /// The last step that reads a slot, or -1. kForever for a fetch, and for an operand of an
  /// assignment or of a variable's read.
  int32_t last_use(int32_t slot) const { return last_use_[slot]; }
  /// The same, of those that read more than its shape and cannot lower it again.
  int32_t last_value_use(int32_t slot) const { return last_value_use_[slot]; }
  static constexpr int32_t kForever = INT32_MAX;
  /// Whether it is the same in each iteration of the loop that makes this request.
  bool is_invariant(int32_t slot) const { return key_.repeats && invariant_[slot]; }

  /// The assignment whose value a read sees, or null if it sees the value at the start.
  const Node* seen_by(const Node& read) const;

  int device_of(const Node& node) const { return steps_[position(node)].device; }
  /// The one that does all the work, unless there are several.
  std::optional<int> only_device() const { return only_device_; }

  bool reads_state() const { return reads_state_; }
  bool writes_state() const { return writes_state_; }
  /// Whether other ranks take part in it, or in one of its steps.
  bool communicates() const { return communicates_; }
  bool communicates(const Node& step) const;

 private:
  class EarlierAssignments;

  void check_ends() const;
  void collect_steps(Subrequests& subrequests);
  void index_steps();
  void resolve_reads();
  void number_slots();
  void find_invariants();
  void place_steps(Devices& devices);
  bool runs(const Node& node) const;

  RequestKey key_;
  std::vector<Edge> sorted_feeds_;
  std::vector<Step> steps_;
  // Each step's position: by id from the oldest's, or else, if the ids are sparse, sorted by id.
  int64_t oldest_ = 0;
  std::vector<int32_t> positions_;
  std::vector<std::pair<int64_t, int32_t>> sparse_positions_;
  std::vector<int32_t> last_use_, last_value_use_;
  std::vector<bool> invariant_;
  std::unordered_map<const Node*, const Node*> seen_;
  std::unordered_map<const Node*, std::unique_ptr<const Call>> calls_;
  std::optional<int> only_device_;
  bool has_host_steps_ = false, reads_state_ = false, writes_state_ = false, communicates_ = false;
};

}  // namespace ebb
