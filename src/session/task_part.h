// One rank's part of a run whose operations are placed on several tasks.
//
// Every rank works out the same division. Its part is made of copies of the nodes that it runs,
// which belong to no graph's list, and of a custom operation for each value that passes between
// ranks. Those are chained by control edges, so all ranks come to them in one order and none can
// deadlock.
#pragma once

#include <deque>
#include <unordered_map>

#include "ebb/custom_op.h"
#include "session/request.h"

namespace ebb {

struct TaskPart {
  /// The node of the graph that `node` is a copy of, or else `node`.
  const Node& original(const Node& node) const;

  RequestKey whole;
  std::vector<const Node*> assigned_elsewhere;  ///< Variables of other tasks.

  std::deque<Node> nodes;
  std::unordered_map<const Node*, const Node*> originals;
  std::deque<CustomOp> transfers;
  std::deque<OpDef> transfer_defs;
};

/// What this rank has to run of `whole`; nothing if no operation of it is placed on a task.
std::optional<RequestKey> own_part(const Request& whole, Devices& devices);

/// Whether such a run has a collective or a task in it. For one that no Request could be made of.
bool needs_other_ranks(const RequestKey& key);

/// Whether the Session belongs to a job of several ranks, and some operation is placed on a task.
bool is_split_over_tasks(const Graph& graph);

}  // namespace ebb
