#include "ops/passed_ints.h"

namespace ebb::ops {

SomeInts ints_in_region(const Signature& op, int i, const ir::Region& region) {
  const SomeInts& all = op.passed_ints(i);
  if (all.empty()) return {};
  const Dims strides = ir::dense_strides(op.input(i).shape.to_vector());
  SomeInts chosen(ir::product(region.count));
  for (int64_t flat = 0; flat < std::ssize(chosen); ++flat) {
    int64_t rest = flat, source = 0;
    for (size_t axis = strides.size(); axis-- > 0; rest /= region.count[axis]) {
      source +=
          (region.begin[axis] + rest % region.count[axis] * region.step[axis]) * strides[axis];
    }
    chosen[flat] = all[source];
  }
  return chosen;
}

SomeInts ints_along(const Signature& op, int i, int axis, int64_t begin, int64_t count) {
  if (op.passed_ints(i).empty() || begin < 0 || count < 0) return {};
  const Dims dims = op.input(i).shape.to_vector();
  ir::Region region{Dims(dims.size(), 0), dims, Dims(dims.size(), 1)};
  region.begin[axis] = begin;
  region.count[axis] = count;
  return ints_in_region(op, i, region);
}

SomeInts joined_ints(const Signature& op, int parts, int axis, const Shape& result) {
  if (!is_integer(op.input(0).dtype) || result.elements() <= 0) return {};
  if (result.elements() > kMostKnownInts) return {};
  const int64_t blocks = ir::product(result.dims().first(axis));
  SomeInts joined;
  for (int64_t block = 0; block < blocks; ++block) {
    for (int i = 0; i < parts; ++i) {
      if (!op.input(i).shape.is_known()) return {};
      const SomeInts& part = op.passed_ints(i);
      const int64_t length = op.input(i).shape.elements() / blocks;
      for (int64_t j = 0; j < length; ++j) {
        joined.push_back(part.empty() ? std::nullopt : part[block * length + j]);
      }
    }
  }
  return joined;
}

}  // namespace ebb::ops
