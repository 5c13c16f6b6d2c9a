#include <algorithm>
#include <mutex>

#include "ebb/distributed.h"
#include "ebb/ops/array.h"
#include "graph/emit.h"
#include "mpi/collectives.h"
#include "mpi/job.h"
#include "session/devices.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

// What a Session needs to know that task 0 is this process, and that there is no other.
class Alone final : public Peers {
 public:
  Alone() : Peers(0, 1, 1) {}
  Tensor transfer(const Transfer& /*transfer*/, const Tensor& /*value*/) override { return {}; }
  void abandon(const std::string& /*why*/) override {}
};

Peers& joined_peers() {
  static Peers& peers = []() -> Peers& {
    mpi::Job* job = mpi::Job::join();
    if (job != nullptr && job->size > 1) mpi::register_collectives(*job);
    Peers* made = job != nullptr ? static_cast<Peers*>(job) : new Alone;
    set_current_peers(*made);
    return *made;
  }();
  return peers;
}

void expect_no_strings(std::string_view function, const Output& x) {
  if (x.dtype() == DType::kString) fail("{}: {} is of strings, which cannot be sent.", function, x);
}

void expect_rank(std::string_view function, int root, int size) {
  if (root >= 0 && root < size) return;
  fail("{}: the root is {}, but the ranks are 0 to {}.", function, root, size - 1);
}

}  // namespace

Cluster::Cluster() : rank_(joined_peers().rank), size_(joined_peers().size) {}

Output Cluster::all_reduce_sum(const Output& x) const {
  constexpr DType kSummable[] = {DType::kFloat32, DType::kFloat64, DType::kInt32, DType::kInt64};
  if (std::ranges::count(kSummable, x.dtype()) == 0) {
    fail("all_reduce_sum: {} must be float32, float64, int32 or int64.", x);
  }
  return size_ == 1 ? identity(x) : mpi::all_reduce_sum(x);
}

Output Cluster::all_gather(const Output& x) const {
  expect_no_strings("all_gather", x);
  if (!x.shape().has_rank() || x.shape().rank() == 0) {
    fail("all_gather: {} must have a known rank of at least 1. Use expand_dims() or reshape().", x);
  }
  return size_ == 1 ? identity(x) : mpi::all_gather(x);
}

Output Cluster::broadcast(const Output& x, int root) const {
  expect_no_strings("broadcast", x);
  expect_rank("broadcast", root, size_);
  return size_ == 1 ? identity(x) : mpi::broadcast(x, root);
}

Operation Cluster::broadcast_variables(const Graph& graph, int root) const {
  expect_rank("broadcast_variables", root, size_);
  const Transaction transaction(graph);
  const Scope scope = graph.name_scope("broadcast");
  std::vector<Operation> assignments;
  for (const Variable& variable : global_variables(graph)) {
    if (size_ == 1 || placed_on_task(Access::node(variable.op())) != nullptr) continue;
    const Scope named = graph.name_scope(variable.op().name());
    assignments.push_back(variable.assign(mpi::broadcast(variable, root)).op());
  }
  return assignments.empty() ? graph.add("NoOp", {}) : group_ops(assignments);
}

}  // namespace ebb
