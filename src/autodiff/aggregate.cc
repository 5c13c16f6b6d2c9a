#include "autodiff/aggregate.h"

#include <algorithm>
#include <numeric>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ops/lists.h"

namespace ebb::autodiff {
namespace {

Output join_slices(const std::vector<IndexedSlices>& terms) {
  const auto is_wide = [](const IndexedSlices& one) {
    return one.indices.dtype() == DType::kInt64;
  };
  const bool wide = std::any_of(terms.begin(), terms.end(), is_wide);
  Outputs values, indices;
  for (const IndexedSlices& term : terms) {
    values.push_back(term.values);
    indices.push_back(wide && !is_wide(term) ? cast(term.indices, DType::kInt64) : term.indices);
  }
  return to_dense({concat(values, 0), concat(indices, 0), terms[0].dense_shape});
}

Output add_as_tree(Outputs terms) {
  while (terms.size() > 1) {
    Outputs sums;
    for (size_t i = 0; i + 1 < terms.size(); i += 2)
      sums.push_back(add_n({terms[i], terms[i + 1]}));
    if (terms.size() % 2 == 1) sums.push_back(terms.back());
    terms = std::move(sums);
  }
  return terms[0];
}

Output add_in_turn(const Outputs& terms) {
  Output total = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) total = add_n({total, terms[i]});
  return total;
}

}  // namespace

Output aggregate(const Outputs& terms, Aggregation method) {
  if (ops::is_list(terms[0])) {
    return std::accumulate(terms.begin() + 1, terms.end(), terms[0], ops::list_add);
  }
  Outputs dense;
  std::vector<IndexedSlices> sparse;
  Output last_sparse;
  for (const Output& term : terms) {
    if (const std::optional<IndexedSlices> slices = as_indexed_slices(term)) {
      sparse.push_back(*slices);
      last_sparse = term;
    } else {
      dense.push_back(term);
    }
  }
  // However many sparse terms there are, at most one dense form of them is computed.
  if (!sparse.empty()) dense.push_back(sparse.size() == 1 ? last_sparse : join_slices(sparse));
  if (dense.size() == 1) return dense[0];
  if (method == Aggregation::kTree) return add_as_tree(std::move(dense));
  return method == Aggregation::kAccumulate ? add_in_turn(dense) : add_n(dense);
}

}  // namespace ebb::autodiff
