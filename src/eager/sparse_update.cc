#include "eager/sparse_update.h"

#include <algorithm>
#include <array>

namespace ebb::eager {

// The op runs on a small table of the rows that it touches, so any back end can run it.
std::shared_ptr<Version> update_rows(const Node& node, KernelCache& kernels) {
  const Shape& table = node.inputs[0].type().shape;
  const Tensor& given = tensor_of(node.inputs[1]);
  if (given.size() == 0 || table.elements() == 0 || given.size() > table[0] / 4) return nullptr;

  const Tensor wide = given.cast(DType::kInt64);
  const std::span<const int64_t> indices = wide.values<int64_t>();
  std::vector<int64_t> numbers(indices.begin(), indices.end());
  std::sort(numbers.begin(), numbers.end());
  if (numbers.front() < 0 || numbers.back() >= table[0]) return nullptr;
  // The repeats stay at the end as spare rows, so that the shapes do not depend on how many.
  const auto end = std::unique(numbers.begin(), numbers.end());
  std::vector<int64_t> places;
  places.reserve(indices.size());
  for (const int64_t index : indices) {
    places.push_back(std::lower_bound(numbers.begin(), end, index) - numbers.begin());
  }

  Version& version = *eager_node(*node.inputs[0].node).version;
  const std::array small{version.rows(numbers), Tensor(given.shape(), places).cast(given.dtype())};
  const Operands operands(node, small);
  Results updated;
  kernels.kernel_for(operands, 0)->run(operands, updated);
  numbers.erase(end, numbers.end());
  return version.with_rows(std::move(numbers), small[0], updated[0]);
}

}  // namespace ebb::eager
