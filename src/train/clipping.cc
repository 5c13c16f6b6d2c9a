// Limiting the size of gradients.
#include <cmath>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/optimizers.h"
#include "graph/emit.h"
#include "train/arguments.h"

namespace ebb {
namespace {

// The distinct rows of `slices`, each the sum of its repeats, and then rows of zeros. Sorting finds
// the repeats at the cost of the rows given, where the dense form would cost the whole table.
Output summed_rows(const IndexedSlices& slices) {
  const Output count = size(slices.indices);
  const TopK sorted = top_k(slices.indices, count);
  const Output previous = slice(pad(sorted.values, {{1, 0}}, -1), {0}, {count});
  const Output starts = cast(not_equal(sorted.values, previous), DType::kInt32);
  return unsorted_segment_sum(gather(slices.values, sorted.indices), cumsum(starts, 0) - 1, count);
}

// In float64, since it is when gradients explode that the norm matters.
Output sum_of_squares(const Output& gradient) {
  const std::optional<IndexedSlices> slices = as_indexed_slices(gradient);
  return reduce_sum(square(cast(slices ? summed_rows(*slices) : gradient, DType::kFloat64)));
}

Output scaled_by(const Output& gradient, const Output& wide_factor) {
  const Output factor = cast(wide_factor, gradient.dtype());
  const std::optional<IndexedSlices> slices = as_indexed_slices(gradient);
  if (!slices) return gradient * factor;
  return to_dense({slices->values * factor, slices->indices, slices->dense_shape});
}

}  // namespace

std::vector<GradientAndVariable> clip_by_global_norm(std::vector<GradientAndVariable> gradients,
                                                     const Input& limit) {
  constexpr const char* kName = "clip_by_global_norm";
  const Graph graph = train::expect_gradients(kName, gradients);
  const std::optional<double> number = train::literal_number(kName, "the limit", limit);
  if (number && (!std::isfinite(*number) || *number <= 0)) {
    train::reject(kName, fmt::format("the limit must be finite and above 0, but is {}.", *number));
  }
  const Transaction transaction(graph);
  const Scope scope = graph.name_scope(kName);
  const Output most = train::wide_scalar(kName, "the limit", graph, limit);

  Outputs squares;
  for (const GradientAndVariable& entry : gradients)
    squares.push_back(sum_of_squares(entry.gradient));
  const Output norm = sqrt(add_n(squares));
  // The last term is NaN once training has diverged, which a factor of 0 would hide.
  const Output factor = most / maximum(norm, most) + 0 * norm;
  for (GradientAndVariable& entry : gradients) entry.gradient = scaled_by(entry.gradient, factor);
  return gradients;
}

}  // namespace ebb
