// Cluster::average().
#include <algorithm>
#include <numeric>

#include "ebb/distributed.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/emit.h"
#include "graph/node.h"
#include "mpi/collectives.h"
#include "tensor/elements.h"
#include "tensor/fail.h"
#include "train/arguments.h"

namespace ebb {
namespace {

struct Bucket {
  std::vector<GradientAndVariable*> members;  // Of one dtype.
  int64_t bytes = 0;
};

// In the order in which the backward pass finishes them.
std::vector<Bucket> fill_buckets(std::vector<GradientAndVariable*> dense, int64_t bucket_bytes) {
  std::ranges::stable_sort(dense, {}, [](const GradientAndVariable* one) {
    return Access::edge(one->gradient).node->id;
  });
  std::vector<Bucket> buckets;
  for (GradientAndVariable* one : dense) {
    const DType dtype = one->variable.dtype();
    if (buckets.empty() || buckets.back().bytes >= bucket_bytes ||
        buckets.back().members[0]->variable.dtype() != dtype) {
      buckets.emplace_back();
    }
    buckets.back().members.push_back(one);
    buckets.back().bytes += one->variable.shape().elements() * size_of(dtype);
  }
  return buckets;
}

Output start_bucket(const Bucket& bucket) {
  Outputs parts;
  std::string contents;
  for (const GradientAndVariable* one : bucket.members) {
    parts.push_back(reshape(one->gradient, {one->variable.shape().elements()}));
    contents += fmt::format("{}the gradient of {}", contents.empty() ? "" : "; ", one->variable);
  }
  return mpi::start_sum(concat(parts, 0), contents);
}

void average_dense(const std::vector<Bucket>& buckets, int ranks) {
  Outputs tickets;
  for (const Bucket& bucket : buckets) {
    // A Session puts work off until a host step needs it. So if a bucket is packed only after the
    // one before has started, its part of the backward pass comes after that too.
    std::vector<Operation> earlier;
    if (!tickets.empty()) earlier.push_back(tickets.back().op());
    const Scope after = bucket.members[0]->gradient.graph().control_dependencies(earlier);
    tickets.push_back(start_bucket(bucket));
  }
  const Outputs sums = mpi::finish_sums(tickets);
  for (size_t i = 0; i < buckets.size(); ++i) {
    int64_t at = 0;
    for (GradientAndVariable* one : buckets[i].members) {
      const Shape shape = one->variable.shape();
      one->gradient = reshape(slice(sums[i], {at}, {shape.elements()}), shape) / ranks;
      at += shape.elements();
    }
  }
}

Output average_sparse(const IndexedSlices& rows, const Variable& variable, int ranks) {
  if (ranks == 1) return to_dense({stop_gradient(rows.values), rows.indices, rows.dense_shape});
  const Output values = rows.values.shape().has_rank()
                            ? rows.values
                            : reshape(rows.values, variable.shape().with_size(0, -1).to_vector());
  const Scope named = variable.graph().name_scope(variable.op().name());
  return to_dense({mpi::all_gather(stop_gradient(values)) / ranks,
                   mpi::all_gather(reshape(rows.indices, {-1})), rows.dense_shape});
}

}  // namespace

std::vector<GradientAndVariable> Cluster::average(const std::vector<GradientAndVariable>& gradients,
                                                  const AverageOptions& options) const {
  if (options.bucket_bytes < 1) {
    fail("average: bucket_bytes is {}, but must be at least 1.", options.bucket_bytes);
  }
  for (size_t i = 0; i < gradients.size(); ++i) train::expect_gradient("average", i, gradients[i]);
  std::vector<GradientAndVariable> averaged = gradients;
  if (averaged.empty()) return averaged;

  const Graph graph = averaged[0].gradient.graph();
  const Transaction transaction(graph);
  const Scope scope = graph.name_scope("average");
  std::vector<GradientAndVariable*> dense;
  for (GradientAndVariable& one : averaged) {
    if (const std::optional<IndexedSlices> rows = as_indexed_slices(one.gradient)) {
      one.gradient = average_sparse(*rows, one.variable, size_);
    } else if (size_ == 1) {
      one.gradient = stop_gradient(one.gradient);
    } else {
      dense.push_back(&one);
    }
  }
  if (!dense.empty()) average_dense(fill_buckets(dense, options.bucket_bytes), size_);
  return averaged;
}

}  // namespace ebb
