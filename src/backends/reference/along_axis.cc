// The primitives that work along the middle axis of [outer, size, inner].
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "backends/reference/tensors.h"

namespace ebb::reference {
namespace {

using ir::Reduction;

// Calls `f(o, j)` for each line along the middle axis.
template <class F>
void for_each_line(const ir::Axis& axis, const F& f) {
  for (int64_t o = 0; o < axis.outer; ++o) {
    for (int64_t j = 0; j < axis.inner; ++j) f(o, j);
  }
}

// Whether `a` is strictly further toward the top, or the bottom, than `b`. NaN is furthest of all.
template <class T>
bool beats(T a, T b, bool top = true) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  return top ? a > b : a < b;
}

template <class T>
Wide<T> accumulate(Reduction reduction, Wide<T> total, T x) {
  return reduction == Reduction::kSum ? total + static_cast<Wide<T>>(x)
                                      : total * static_cast<Wide<T>>(x);
}

template <class T>
void reduce_totals(const ir::Reduce& reduce, const Tensor& operand, Tensor& result) {
  const ir::Axis& axis = reduce.axis;
  const auto x = reading<T>(operand, axis.outer, axis.size, axis.inner);
  auto out = writing<T>(result, axis.outer, axis.inner);
  for_each_line(axis, [&](int64_t o, int64_t j) {
    auto total = static_cast<Wide<T>>(x(o, 0, j));
    for (int64_t i = 1; i < axis.size; ++i) total = accumulate(reduce.reduction, total, x(o, i, j));
    out(o, j) = static_cast<T>(total);
  });
}

template <class T>
void reduce_extremes(const ir::Reduce& reduce, const Tensor& operand, Tensor& result) {
  const ir::Axis& axis = reduce.axis;
  const bool top = reduce.reduction == Reduction::kMax || reduce.reduction == Reduction::kArgMax;
  const bool gives_value =
      reduce.reduction == Reduction::kMax || reduce.reduction == Reduction::kMin;
  const auto x = reading<T>(operand, axis.outer, axis.size, axis.inner);
  for_each_line(axis, [&](int64_t o, int64_t j) {
    int64_t best = 0;
    for (int64_t i = 1; i < axis.size; ++i) {
      if (beats(x(o, i, j), x(o, best, j), top)) best = i;
    }
    if (gives_value) {
      write<T>(result)[o * axis.inner + j] = x(o, best, j);
    } else {
      write<int64_t>(result)[o * axis.inner + j] = best;
    }
  });
}

}  // namespace

Tensor value_of(const ir::Gather& gather, const ir::Node& node, Operands operands) {
  const ir::Axis& axis = gather.axis;
  const std::vector<int64_t> indices = operands[1].cast(DType::kInt64).to_vector<int64_t>();
  const int64_t row = axis.inner * size_of(node.dtype);
  Tensor result = Tensor::zeros(node.dtype, node.dims);
  const auto* in = read<std::byte>(operands[0]);
  auto* out = write<std::byte>(result);
  for (int64_t o = 0; o < axis.outer; ++o) {
    for (const int64_t i : indices) {
      if (i >= 0 && i < axis.size) std::copy_n(in + (o * axis.size + i) * row, row, out);
      out += row;
    }
  }
  return result;
}

Tensor value_of(const ir::Scatter& scatter, const ir::Node& node, Operands operands) {
  const ir::Axis& axis = scatter.axis;
  const std::vector<int64_t> indices = operands[1].cast(DType::kInt64).to_vector<int64_t>();
  const int64_t count = std::ssize(indices);
  std::map<int64_t, std::vector<int64_t>> updates_of_row;
  for (int64_t u = 0; u < count; ++u) {
    if (indices[u] >= 0 && indices[u] < axis.size) updates_of_row[indices[u]].push_back(u);
  }
  Tensor result = operands[0].reshape(node.dims);
  with_arithmetic_type(node.dtype, [&]<class T>(T) {
    const auto updates = reading<T>(operands[2], axis.outer, count, axis.inner);
    auto out = writing<T>(result, axis.outer, axis.size, axis.inner);
    for_each_line(axis, [&](int64_t o, int64_t j) {
      for (const auto& [i, its_updates] : updates_of_row) {
        auto total = static_cast<Wide<T>>(out(o, i, j));
        for (const int64_t u : its_updates) total += static_cast<Wide<T>>(updates(o, u, j));
        out(o, i, j) = static_cast<T>(total);
      }
    });
  });
  return result;
}

Tensor value_of(const ir::Reduce& reduce, const ir::Node& node, Operands operands) {
  Tensor result = uninitialized(node);
  with_arithmetic_type(operands[0].dtype(), [&]<class T>(T) {
    if (reduce.reduction == Reduction::kSum || reduce.reduction == Reduction::kProd) {
      reduce_totals<T>(reduce, operands[0], result);
    } else {
      reduce_extremes<T>(reduce, operands[0], result);
    }
  });
  return result;
}

Tensor value_of(const ir::Scan& scan, const ir::Node& node, Operands operands) {
  const ir::Axis& axis = scan.axis;
  Tensor result = operands[0].reshape(node.dims);
  with_arithmetic_type(node.dtype, [&]<class T>(T) {
    auto x = writing<T>(result, axis.outer, axis.size, axis.inner);
    for_each_line(axis, [&](int64_t o, int64_t j) {
      auto total = static_cast<Wide<T>>(x(o, 0, j));
      for (int64_t i = 1; i < axis.size; ++i) {
        total = accumulate(scan.reduction, total, x(o, i, j));
        x(o, i, j) = static_cast<T>(total);
      }
    });
  });
  return result;
}

Tensor value_of(const ir::Sort& /*sort*/, const ir::Node& node, Operands operands) {
  const int64_t n = operands[0].shape()[-1], k = node.dims.back();
  Tensor result = uninitialized(node);
  const auto sort_rows = [&]<class T>(T) {
    const Tensor x = operands[0].cast(kDTypeOf<T>);
    std::vector<int64_t> order(n);
    for (int64_t row = 0; row < x.size() / n; ++row) {
      const T* values = read<T>(x) + row * n;
      std::iota(order.begin(), order.end(), int64_t{0});
      std::stable_sort(order.begin(), order.end(),
                       [&](int64_t a, int64_t b) { return beats(values[a], values[b]); });
      std::copy_n(order.begin(), k, write<int64_t>(result) + row * k);
    }
  };
  if (is_floating(operands[0].dtype())) {
    sort_rows(double{});
  } else {
    sort_rows(int64_t{});
  }
  return result;
}

}  // namespace ebb::reference
