#include "session/session_state.h"

#include "session/caller.h"
#include "session/task_part.h"
#include "tensor/fail.h"

namespace ebb::detail {
namespace {

// In a job, it is this rank's part.
std::shared_ptr<const Request> make_request(const RequestKey& key, Devices& devices) {
  try {
    auto whole = std::make_shared<const Request>(key, devices);
    std::optional<RequestKey> part = own_part(*whole, devices);
    return part ? std::make_shared<const Request>(std::move(*part), devices) : whole;
  } catch (const Error& error) {
    Peers* peers = current_peers();
    if (peers != nullptr && needs_other_ranks(key)) peers->abandon(error.what());
    throw;
  }
}

}  // namespace

SessionState::SessionState(const Graph& graph, const SessionOptions& options)
    : graph_(graph),
      options_(for_this_rank(options, /*own_draws=*/!is_split_over_tasks(graph))),
      devices_(options_) {}

Edge SessionState::own(Edge edge) const {
  if (edge.node->graph != &Access::state(graph_)) {
    fail("{} is not in the graph that this Session was made for.", edge.node->label());
  }
  return edge;
}

Edge SessionState::find(const Fetch& fetch) const {
  if (const auto* output = std::get_if<Output>(&fetch.what_)) return own(Access::edge(*output));
  if (const auto* op = std::get_if<Operation>(&fetch.what_)) {
    return own({&Access::node(*op), RequestKey::kNoOutput});
  }
  const auto& name = std::get<std::string>(fetch.what_);
  if (name.find(':') != std::string::npos) return Access::edge(graph_.output(name));
  Node& node = Access::node(graph_.operation(name));
  return {&node, node.outputs.empty() ? RequestKey::kNoOutput : 0};
}

std::shared_ptr<const Stage> SessionState::stage_for(const Outputs& feeds,
                                                     std::span<const Fetch> fetches, bool commit) {
  RequestKey key{.commit = commit};
  for (const Output& feed : feeds) key.feeds.push_back(own(Access::edge(feed)));
  for (const Fetch& fetch : fetches) key.fetches.push_back(find(fetch));
  // It has the nodes' ids, so a stage whose nodes an eager graph has forgotten is never found.
  const uint64_t hash = key.hash();
  if (auto cached =
          stages_.find(hash, [&](const Stage& one) { return one.request->asked() == key; })) {
    return cached;
  }

  const std::shared_ptr<const Request> request = make_request(key, devices_);
  auto stage = std::make_shared<const Stage>(Stage{request, 0, request->key().feeds});
  stages_.insert(hash, stage,
                 static_cast<int64_t>(request->steps().size() * 2 * sizeof(Request::Step)));
  return stage;
}

std::shared_ptr<const Plan> SessionState::plan_for(const std::shared_ptr<const Stage>& stage,
                                                   std::span<const Tensor> feeds) {
  const uint64_t hash = Plan::hash(*stage, feeds);
  if (auto cached =
          plans_.find(hash, [&](const Plan& one) { return one.accepts(*stage, feeds); })) {
    return cached;
  }
  auto plan = std::make_shared<const Plan>(stage, feeds, options_, devices_, cells_);
  // A run of many stages would otherwise evict its own plans, and make them all anew each time.
  plans_.widen(LruCache<Plan>::kLeastEntries * (stage->number + 1));
  plans_.insert(hash, plan, plan->estimated_bytes());
  return plan;
}

Callable SessionState::prepare(const Outputs& feeds, std::span<const Fetch> fetches, bool commit) {
  std::unique_ptr<EagerRequest> eager = eager_request(feeds, fetches, commit);
  return {std::make_unique<Caller>(shared_from_this(), stage_for(feeds, fetches, commit)),
          std::move(eager)};
}

std::unique_ptr<EagerRequest> SessionState::eager_request(const Outputs& feeds,
                                                          std::span<const Fetch> fetches,
                                                          bool commit) {
  if (!Access::state(graph_).is_eager()) return nullptr;
  const std::scoped_lock lock(Access::state(graph_).mutex);
  std::vector<Operation> named;
  for (const Fetch& fetch : fetches) {
    const auto* name = std::get_if<std::string>(&fetch.what_);
    named.push_back(name != nullptr ? graph_.operation(name->substr(0, name->find(':')))
                                    : Access::operation(*find(fetch).node));
  }
  for (const Output& feed : feeds) named.push_back(feed.op());
  return std::make_unique<EagerRequest>(std::move(named), fetches.size(), commit, mirror_);
}

std::vector<Fetch> SessionState::missing_initializers() {
  GraphState& graph = Access::state(graph_);
  const std::scoped_lock lock(graph.mutex);
  std::vector<Fetch> initializers;
  for (const VariableRecord& record : graph.variables) {
    if (record.initializer == nullptr || cells_.is_initialized(*record.variable)) continue;
    initializers.emplace_back(Access::operation(*record.initializer));
  }
  return initializers;
}

}  // namespace ebb::detail
