// Limiting the size of gradients.
#include <cmath>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/optimizers.h"
#include "graph/emit.h"
#include "train/arguments.h"
#include "train/summed_rows.h"

namespace ebb {
namespace {

Output wide_limit(std::string_view who, const Graph& graph, const Input& limit) {
  const std::optional<double> number = train::literal_number(who, "the limit", limit);
  if (number && (!std::isfinite(*number) || *number <= 0)) {
    train::reject(who, fmt::format("the limit must be finite and above 0, but is {}.", *number));
  }
  return train::wide_scalar(who, "the limit", graph, limit);
}

// In float64, since it is when gradients explode that the norm matters.
Output sum_of_squares(Output gradient) {
  if (const std::optional<IndexedSlices> slices = as_indexed_slices(gradient)) {
    const train::SummedRows rows(*slices);
    gradient = rows.once(rows.sums());
  }
  return reduce_sum(square(cast(gradient, DType::kFloat64)));
}

Output scaled_by(const Output& gradient, const Output& wide_factor) {
  const Output factor = cast(wide_factor, gradient.dtype());
  const std::optional<IndexedSlices> slices = as_indexed_slices(gradient);
  if (!slices) return gradient * factor;
  return to_dense({slices->values * factor, slices->indices, slices->dense_shape});
}

Output clipped_to(const Output& gradient, const Output& wide_most) {
  const Output most = cast(wide_most, gradient.dtype());
  const std::optional<IndexedSlices> slices = as_indexed_slices(gradient);
  if (!slices) return clip(gradient, -most, most);
  const train::SummedRows rows(*slices);
  return to_dense({rows.once(clip(rows.sums(), -most, most)), rows.indices(), slices->dense_shape});
}

}  // namespace

Output global_norm(const std::vector<GradientAndVariable>& gradients) {
  const Graph graph = train::expect_gradients("global_norm", gradients);
  const Transaction transaction(graph);
  const Scope scope = graph.name_scope("global_norm");
  Outputs squares;
  for (const GradientAndVariable& one : gradients) squares.push_back(sum_of_squares(one.gradient));
  return sqrt(add_n(squares));
}

std::vector<GradientAndVariable> clip_by_global_norm(std::vector<GradientAndVariable> gradients,
                                                     const Input& limit) {
  constexpr const char* kName = "clip_by_global_norm";
  const Graph graph = train::expect_gradients(kName, gradients);
  const Transaction transaction(graph);
  const Scope scope = graph.name_scope(kName);
  const Output most = wide_limit(kName, graph, limit), norm = global_norm(gradients);
  // The last term is NaN once training has diverged, which a factor of 0 would hide.
  const Output factor = most / maximum(norm, most) + 0 * norm;
  for (GradientAndVariable& one : gradients) one.gradient = scaled_by(one.gradient, factor);
  return gradients;
}

std::vector<GradientAndVariable> clip_by_value(std::vector<GradientAndVariable> gradients,
                                               const Input& limit) {
  constexpr const char* kName = "clip_by_value";
  const Graph graph = train::expect_gradients(kName, gradients);
  const Transaction transaction(graph);
  const Scope scope = graph.name_scope(kName);
  const Output most = wide_limit(kName, graph, limit);
  for (GradientAndVariable& one : gradients) one.gradient = clipped_to(one.gradient, most);
  return gradients;
}

}  // namespace ebb
