#include "session/snapshot.h"

#include "eager/values.h"
#include "graph/executor.h"
#include "session/session_state.h"
#include "session/task_part.h"
#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

using detail::SessionState;

// An eager graph's variables are its own, and its lock comes before the Session's.
std::unique_lock<std::recursive_mutex> lock_if_eager(GraphState& graph) {
  return graph.is_eager() ? std::unique_lock(graph.mutex)
                          : std::unique_lock(graph.mutex, std::defer_lock);
}

std::vector<Operation> random_operations(const Graph& graph) {
  std::vector<Operation> found = graph.operations();
  std::erase_if(found,
                [](const Operation& op) { return Access::node(op).role() != Role::kRandom; });
  return found;
}

// A node's cell, with the back end whose memory that is.
struct PlacedCell {
  PlacedCell(SessionState& session, const Node& node)
      : home(session.devices().backend(session.devices().place(node))),
        cell(session.cells().cell(node, home)) {}

  Tensor read(DType dtype, const Shape& shape) const {
    Tensor value = TensorAccess::uninitialized(dtype, shape);
    home.read_state(cell.memory.get(), value.mutable_bytes());
    return value;
  }

  void write(const Tensor& value) const {
    home.write_state(cell.memory.get(), value.bytes());
    cell.initialized = true;
  }

  const plan::Backend& home;
  Cell& cell;
};

Tensor copy_of_variable(SessionState& session, const Variable& variable) {
  const Node& node = Access::node(variable.op());
  if (node.graph->is_eager()) {
    if (const auto& version = eager::eager_node(node).version) return version->tensor();
  } else if (session.cells().is_initialized(node)) {
    return PlacedCell(session, node).read(variable.dtype(), variable.shape());
  }
  fail(Error::Code::kFailedPrecondition,
       "the variable {} is not initialized. Call Session::initialize() first.", variable);
}

Tensor count_of_runs(SessionState& session, const Node& random) {
  if (!session.cells().is_initialized(random)) return int64_t{0};
  return PlacedCell(session, random).read(DType::kInt64, {});
}

// What `read` gives on the rank that has `node`. With `peers`, only rank 0 gets it.
Tensor gathered(SessionState& session, Peers* peers, const Node& node, DType dtype,
                const std::function<Tensor()>& read) {
  if (peers == nullptr) return read();
  const int task = session.devices().task_of(node).value_or(0);
  const Tensor own = task == peers->rank ? read() : Tensor();
  return task == 0 ? own
                   : peers->transfer({"the saving of " + node.label(), dtype, task, {0}}, own);
}

Snapshot take_snapshot(SessionState& session, Peers* peers) {
  GraphState& graph = Access::state(session.graph());
  const auto eager_lock = lock_if_eager(graph);
  const std::shared_lock between_runs(session.state_mutex());

  Snapshot snapshot{.seed = session.options().seed};
  for (const Variable& variable : global_variables(session.graph())) {
    snapshot.variables[variable.op().name()] =
        gathered(session, peers, Access::node(variable.op()), variable.dtype(),
                 [&] { return copy_of_variable(session, variable); });
  }
  for (const Operation& op : random_operations(session.graph())) {
    const Node& node = Access::node(op);
    const Tensor runs =
        gathered(session, peers, node, DType::kInt64, [&] { return count_of_runs(session, node); });
    if (runs.has_value() && runs.item<int64_t>() != 0) {
      snapshot.streams.runs[op.name()] = runs.item<int64_t>();
    }
  }
  if (graph.is_eager()) snapshot.streams.eager_draws = graph.executor->draws();
  return snapshot;
}

}  // namespace

void use_snapshot(SessionState& session, const std::function<void(const Snapshot&)>& use) {
  Peers* peers = session.devices().peers();
  if (peers == nullptr || !is_split_over_tasks(session.graph())) {
    return use(take_snapshot(session, nullptr));
  }
  try {
    const Snapshot snapshot = take_snapshot(session, peers);
    if (peers->rank == 0) use(snapshot);
    peers->transfer({"the end of a save", DType::kBool, 0, {}}, true);
  } catch (const std::exception& error) {
    peers->abandon(error.what());
    throw;
  }
}

void set_state(SessionState& session, const NewValues& values, const RandomStreams* streams) {
  GraphState& graph = Access::state(session.graph());
  const std::scoped_lock not_initializing(session.initializing());
  const auto eager_lock = lock_if_eager(graph);
  const std::scoped_lock between_runs(session.state_mutex());

  // Placing and allocating can fail, so all of that comes before the first write.
  std::vector<std::pair<PlacedCell, Tensor>> writes;
  std::vector<std::pair<Node*, std::shared_ptr<eager::Version>>> versions;
  std::vector<const Node*> elsewhere;
  for (const auto& [variable, value] : values) {
    Node& node = Access::node(variable.op());
    if (graph.is_eager()) {
      versions.emplace_back(&node, std::make_shared<eager::Version>(TensorAccess::owned(value)));
    } else if (session.devices().is_elsewhere(node)) {
      elsewhere.push_back(&node);
    } else {
      writes.emplace_back(PlacedCell(session, node), value);
    }
  }
  std::vector<Operation> drawing;  // Keeps an eager graph's nodes, and so their cells.
  if (streams != nullptr) drawing = random_operations(session.graph());
  for (const Operation& op : drawing) {
    const auto found = streams->runs.find(op.name());
    const int64_t runs = found != streams->runs.end() ? found->second : 0;
    const Node& node = Access::node(op);
    if (runs == 0 && !session.cells().is_initialized(node)) continue;
    writes.emplace_back(PlacedCell(session, node), runs);
  }

  for (const auto& [cell, value] : writes) cell.write(value);
  for (const Node* node : elsewhere) session.cells().initialized_elsewhere(*node);
  for (auto& [node, version] : versions) eager::eager_node(*node).version = std::move(version);
  if (streams != nullptr && graph.is_eager()) graph.executor->draws() = streams->eager_draws;
}

}  // namespace ebb
