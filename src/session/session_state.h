// What a Session and its Callables share.
#pragma once

#include <memory>
#include <mutex>

#include "eager/session_link.h"
#include "session/lru_cache.h"
#include "session/plan.h"
#include "session/staged/heap.h"
#include "session/state_mutex.h"

namespace ebb::detail {

class SessionState : public std::enable_shared_from_this<SessionState> {
 public:
  SessionState(const Graph& graph, const SessionOptions& options);

  /// The first stage of such a run. Throws if one of them is not of this Session's graph.
  std::shared_ptr<const Stage> stage_for(const Outputs& feeds, std::span<const Fetch> fetches,
                                         bool commit = true);
  std::shared_ptr<const Plan> plan_for(const std::shared_ptr<const Stage>& stage,
                                       std::span<const Tensor> feeds);
  Callable prepare(const Outputs& feeds, std::span<const Fetch> fetches, bool commit = true);
  std::vector<Fetch> missing_initializers();  ///< Of a static graph.
  /// What has to go with the stage of such a run if the graph is eager; else null.
  std::unique_ptr<EagerRequest> eager_request(const Outputs& feeds, std::span<const Fetch> fetches,
                                              bool commit = true);

  const Graph& graph() const { return graph_; }
  const SessionOptions& options() const { return options_; }
  Devices& devices() { return devices_; }
  CellStore& cells() { return cells_; }
  ArenaPool& arenas() { return arenas_; }
  staged::HeapPool& heaps() { return heaps_; }
  std::atomic<uint64_t>& cancels() { return cancels_; }  ///< How many have been asked for.
  /// Runs that assign or draw hold it exclusively; those that only read variables share it.
  StateMutex& state_mutex() { return state_mutex_; }
  /// Held from asking for missing_initializers() until they have run, so that none runs twice.
  std::mutex& initializing() { return initializing_; }

 private:
  Edge find(const Fetch& fetch) const;
  Edge own(Edge edge) const;

  Graph graph_;
  SessionOptions options_;
  Devices devices_;  // Outlives the cells and the plans.
  CellStore cells_;
  VariableMirror mirror_{devices_, cells_};
  ArenaPool arenas_;
  staged::HeapPool heaps_;
  std::atomic<uint64_t> cancels_ = 0;
  StateMutex state_mutex_;
  std::mutex initializing_;
  LruCache<Stage> stages_;
  LruCache<Plan> plans_;
};

}  // namespace ebb::detail
