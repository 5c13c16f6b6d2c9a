// Building the primitives other than Map, View and Copy.
#include <algorithm>
#include <limits>

#include "ir/builder.h"
#include "tensor/elements.h"

namespace ebb::ir {
namespace {

// Axes `first` to `last` as the middle one.
Axis around(const Dims& dims, size_t first, size_t last) {
  const std::span<const int64_t> all(dims);
  return {product(all.first(first)), product(all.subspan(first, last - first + 1)),
          product(all.subspan(last + 1))};
}

Operand neutral(Reduction reduction, DType dtype) {
  if (reduction == Reduction::kProd) return 1;
  if (reduction != Reduction::kMax && reduction != Reduction::kMin) return 0;
  if (dtype == DType::kBool) return reduction == Reduction::kMin;
  // For an integer dtype, this saturates to its limit.
  return (reduction == Reduction::kMin ? 1 : -1) * std::numeric_limits<double>::infinity();
}

Dims with_matrix(Dims batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

Dims batch_of(Value x) {
  Dims dims = x.dims();
  dims.resize(dims.size() - 2);
  return dims;
}

Value as_indices(Value x) { return x.dtype() == DType::kInt64 ? x : cast(x, DType::kInt32); }

// A primitive that is linear in its operands, so zero if one of them is empty.
Value add_linear(Primitive primitive, const std::vector<Value>& operands, const Dims& dims) {
  Builder& builder = *operands[0].builder;
  if (std::any_of(operands.begin(), operands.end(), [](Value x) { return x.size() == 0; })) {
    return builder.full(operands[0].dtype(), dims, 0);
  }
  return builder.add(std::move(primitive), operands, operands[0].dtype(), dims);
}

}  // namespace

Value gather(Value x, Value indices, int axis) {
  const Dims picked = indices.dims();
  Dims dims = x.dims();
  dims.insert(dims.erase(dims.begin() + axis), picked.begin(), picked.end());
  return add_linear(Gather{around(x.dims(), axis, axis)}, {x, as_indices(indices)}, dims);
}

Value scatter_add(Value base, Value indices, Value updates, int axis) {
  if (updates.size() == 0) return base;
  return add_linear(Scatter{around(base.dims(), axis, axis)}, {base, as_indices(indices), updates},
                    base.dims());
}

Value reduce(Reduction reduction, Value x, const Dims& axes, bool keep_dims) {
  const bool gives_index = reduction == Reduction::kArgMax || reduction == Reduction::kArgMin;
  const DType dtype = gives_index ? DType::kInt64 : x.dtype();
  Dims dims = x.dims(), result;
  std::vector<bool> reduced(dims.size());
  for (const int64_t axis : axes) reduced[axis] = true;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!reduced[axis] || keep_dims) result.push_back(reduced[axis] ? 1 : dims[axis]);
  }
  if (x.size() == 0 || (gives_index && dims[axes[0]] == 1)) {
    return x.builder->full(dtype, result, neutral(reduction, dtype));
  }

  // One Reduce for each run of reduced axes, from the last. An axis of size 1 does not end a run.
  for (size_t last = dims.size(); last-- > 0;) {
    if (!reduced[last] || dims[last] == 1) continue;
    size_t first = last;
    while (first > 0 && (reduced[first - 1] || dims[first - 1] == 1)) --first;
    const Axis axis = around(dims, first, last);
    std::fill(&dims[first], &dims[last] + 1, 1);
    x = x.builder->add(Reduce{reduction, axis}, {x}, dtype, dims);
  }
  return reshape(x, result);
}

Value scan(Reduction reduction, Value x, int axis) {
  return x.builder->add(Scan{reduction, around(x.dims(), axis, axis)}, {x}, x.dtype(), x.dims());
}

Value top_indices(Value x, int64_t k) {
  Dims dims = x.dims();
  dims.back() = k;
  return x.builder->add(Sort{}, {x}, DType::kInt64, dims);
}

Value matmul(Value a, Value b) {
  const Dims batch = broadcast_dims(batch_of(a), batch_of(b));
  const int64_t m = a.dim(-2), k = a.dim(-1), n = b.dim(-1);
  const Dims dims = with_matrix(batch, m, n);
  if (!is_floating(a.dtype())) {
    Dims left = a.dims(), right = b.dims();
    left.push_back(1);
    right.insert(right.end() - 2, 1);
    return reduce(Reduction::kSum, reshape(a, left) * reshape(b, right),
                  {static_cast<int64_t>(batch.size()) + 1});
  }
  if (!batch.empty() && product(batch_of(b)) == 1) {  // One b for all: a single, taller product.
    const int64_t rows = product(batch) * m;
    return reshape(matmul(reshape(a, {rows, k}), reshape(b, {k, n})), dims);
  }
  return add_linear(
      MatMul{}, {broadcast(a, with_matrix(batch, m, k)), broadcast(b, with_matrix(batch, k, n))},
      dims);
}

Value conv(const Conv& conv, Value a, Value b, const Dims& dims) {
  return add_linear(conv, {a, b}, dims);
}

Value pool(const Pool& pool, const std::vector<Value>& operands, const Dims& dims) {
  return add_linear(pool, operands, dims);
}

Value factorize(Factorize::Mode mode, Value a, std::optional<Value> b) {
  Builder& builder = *a.builder;
  if (mode == Factorize::Mode::kDeterminant) {
    if (a.size() == 0) return builder.full(a.dtype(), batch_of(a), 1);
    return builder.add(Factorize{mode}, {a}, a.dtype(), batch_of(a));
  }
  if (!b) return builder.add(Factorize{mode}, {a}, a.dtype(), a.dims());
  const Dims batch = broadcast_dims(batch_of(a), batch_of(*b));
  const Dims dims = with_matrix(batch, b->dim(-2), b->dim(-1));
  const Value matrices = broadcast(a, with_matrix(batch, a.dim(-1), a.dim(-1)));
  return builder.add(Factorize{mode}, {matrices, broadcast(*b, dims)}, a.dtype(), dims);
}

Value random(uint64_t key, Value draw, DType dtype, const Dims& dims) {
  return draw.builder->add(Random{key}, {draw}, dtype, dims);
}

void check(Value ok, Value x, std::string message) {
  if (ok.size() == 0) return;
  ok.builder->add(Check{std::move(message)}, {ok, broadcast(x, ok.dims())}, DType::kBool, {});
}

void check_range(Value indices, int64_t limit, const std::string& what) {
  // A limit beyond int32 would wrap beside int32 indices.
  const Value x = limit > std::numeric_limits<int32_t>::max() ? cast(indices, DType::kInt64)
                                                              : as_indices(indices);
  check((x >= 0) & (x < limit), indices,
        fmt::format("{} {{value}}{} is not in [0, {}).", what,
                    indices.rank() == 0 ? "" : " at {index}", limit));
}

}  // namespace ebb::ir
