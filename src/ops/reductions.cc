// Reductions over any set of axes.
#include <algorithm>
#include <numeric>

#include "ops/axes.h"
#include "ops/elementwise.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

using ir::Reduction;

AttrDefs reduction_attrs() { return {{"keep_dims", false}}; }

// The shape of a reduction of `x` over `count` axes (-1 if unknown) that are not known themselves.
Shape reduced_somewhere(const Signature& op, const InputType& x, int64_t count) {
  const int rank = x.shape.rank();
  if (count > rank) op.fail("{} does not have {} distinct axes.", x, count);
  if (!op.attr<bool>("keep_dims")) {
    if (rank == 0) return {};
    return ops::unknown_sizes(count < 0 ? -1 : rank - count);
  }
  Dims dims = x.shape.to_vector();
  for (int64_t& size : dims) size = size == 1 || count == rank ? 1 : -1;
  return dims;
}

template <Allow kAllowed>
Type infer_reduction(const Signature& op) {
  const InputType& x = op.input(0, kAllowed);
  const int64_t count = op.input(1, Allow::kIndices, 0, 1).shape.elements();
  if (!x.shape.has_rank() || count == 0) return x;
  const std::optional<Dims> given = op.ints(1);
  if (!given) return {x.dtype, reduced_somewhere(op, x, count)};

  const Dims axes = op.axes(*given, x.shape.rank());
  Dims dims;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    const bool reduced = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (!reduced || op.attr<bool>("keep_dims")) dims.push_back(reduced ? 1 : x.shape[axis]);
  }
  return {x.dtype, dims};
}

Value reduce_as_asked(const Lowering& op, Reduction reduction, Value x) {
  const Dims axes = op.signature().axes(op.ints(1), x.rank());
  return ir::reduce(reduction, x, axes, op.attr<bool>("keep_dims"));
}

template <Reduction kReduction>
Value lower_reduction(Lowering& op) {
  return reduce_as_asked(op, kReduction, op.input(0));
}

// `like_y`, which has the shape of the result of `op`, made to broadcast against its input.
Output aligned_with_input(const Operation& op, const Output& like_y) {
  if (op.attr<bool>("keep_dims")) return like_y;
  return ops::with_axes_restored(like_y, op.input(0), op.input(1));
}

Gradients sum_gradient(const Operation& op, const Output& dy) {
  return {broadcast_to(aligned_with_input(op, dy), ops::sizes_of(op.input(0)))};
}

// Tied extremes share the gradient equally.
Gradients extreme_gradient(const Operation& op, const Output& dy) {
  const Output x = op.input(0), axes = op.input(1);
  const Output is_extreme = cast(equal(x, aligned_with_input(op, op.output(0))), x.dtype());
  const Output ties = reduce_sum(is_extreme, axes, {.keep_dims = true});
  const Output whole = aligned_with_input(op, dy);
  // Nothing equals an extreme of NaN, but a zero gradient must stay zero.
  const Output share = is_floating(x.dtype()) ? xdivy(whole, ties) : whole / ties;
  return {ops::with_shape_of(is_extreme * share, x)};
}

// For each element, the product of the others along `axis`. Nothing is divided, so zeros are safe.
Output product_of_others(const Output& x, const Input& axis) {
  const Output before = cumprod(x, axis, {.exclusive = true});
  return before * cumprod(x, axis, {.exclusive = true, .reverse = true});
}

constexpr OpDef kSum{
    .type = "Sum",
    .inputs = 2,
    .attrs = reduction_attrs,
    .infer = [](const Signature& op) { return infer_reduction<Allow::kNumbers>(op); },
    .lower = [](Lowering& op) { return lower_reduction<Reduction::kSum>(op); },
    .gradient = sum_gradient,
};

constexpr OpDef kMean{
    .type = "Mean",
    .inputs = 2,
    .attrs = reduction_attrs,
    .infer = kSum.infer,
    .lower =
        [](Lowering& op) {
          // The total of small integers may not fit their dtype, though their mean does.
          const Value x = op.input(0);
          const Value wide = is_floating(x.dtype()) ? x : cast(x, DType::kInt64);
          const Value total = reduce_as_asked(op, Reduction::kSum, wide);
          return cast(total / (x.size() / std::max<int64_t>(total.size(), 1)), x.dtype());
        },
    .gradient =
        [](const Operation& op, const Output& dy) {
          return sum_gradient(op, dy / ops::group_size(op.input(0), op.output(0), dy.dtype()));
        },
};

constexpr OpDef kProd{
    .type = "Prod",
    .inputs = 2,
    .attrs = reduction_attrs,
    .infer =
        [](const Signature& op) {
          Type type = infer_reduction<Allow::kNumbers>(op);
          // A product of known sizes is a known size. Unsigned, it wraps as the op does.
          const SomeInts& factors = op.passed_ints(0);
          if (factors.empty() || type.shape.elements() != 1) return type;
          uint64_t product = 1;
          for (const std::optional<int64_t> factor : factors) {
            if (!factor) return type;
            product *= static_cast<uint64_t>(*factor);
          }
          type.ints = {static_cast<int64_t>(product)};
          return type;
        },
    .lower = [](Lowering& op) { return lower_reduction<Reduction::kProd>(op); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output x = op.input(0), axes = op.input(1), spread = *sum_gradient(op, dy)[0];
      if (axes.shape().elements() == 1) return {spread * product_of_others(x, squeeze(axes))};
      const ops::GroupsAsRows groups(x, axes);
      return {spread * groups.from_rows(product_of_others(groups.to_rows(x), 1))};
    },
};

constexpr OpDef kMax{
    .type = "Max",
    .inputs = 2,
    .attrs = reduction_attrs,
    .infer = kSum.infer,
    .lower = [](Lowering& op) { return lower_reduction<Reduction::kMax>(op); },
    .gradient = extreme_gradient,
};

constexpr OpDef kMin{
    .type = "Min",
    .inputs = 2,
    .attrs = reduction_attrs,
    .infer = kSum.infer,
    .lower = [](Lowering& op) { return lower_reduction<Reduction::kMin>(op); },
    .gradient = extreme_gradient,
};

constexpr OpDef kAll{
    .type = "All",
    .inputs = 2,
    .attrs = reduction_attrs,
    .infer = [](const Signature& op) { return infer_reduction<Allow::kBool>(op); },
    .lower = kMin.lower,
    .gradient = no_gradient,
};

constexpr OpDef kAny{
    .type = "Any",
    .inputs = 2,
    .attrs = reduction_attrs,
    .infer = kAll.infer,
    .lower = kMax.lower,
    .gradient = no_gradient,
};

Output emit_reduction(const OpDef& def, const Output& x, const Input& axes, ReduceOptions options) {
  return emit(def, {x, as_indices(axes)}, {{"keep_dims", options.keep_dims}});
}

// 0, 1, ..., rank - 1. They are made once, since that costs as much as a small eager operation.
const Input& all_axes(size_t rank) {
  static const auto* const kLists = [] {
    auto* lists = new std::vector<Input>();
    for (Dims axes; axes.size() <= Shape::kMaxRank; axes.push_back(std::ssize(axes))) {
      lists->emplace_back(axes);
    }
    return lists;
  }();
  return (*kLists)[rank];
}

Output over_all_axes(Output (*reduction)(const Output&, const Input&, ReduceOptions),
                     const Output& x) {
  const Shape sizes = x.shape();
  if (sizes.has_rank()) return reduction(x, all_axes(sizes.rank()), {});
  const Transaction transaction(x);
  return reduction(flatten(x), 0, {});  // Known to give a scalar.
}

// The axes of a function that is made of several reductions of floats.
Output statistic_axes(std::string_view function, const Output& x, const Input& axes) {
  ops::expect_floats(function, x);
  return resolve(x.graph(), function, as_indices(axes));
}

}  // namespace

OpDefs ops::reductions() { return {&kSum, &kMean, &kProd, &kMax, &kMin, &kAll, &kAny}; }

Output reduce_sum(const Output& x, const Input& axes, ReduceOptions options) {
  return emit_reduction(kSum, x, axes, options);
}

Output reduce_mean(const Output& x, const Input& axes, ReduceOptions options) {
  return emit_reduction(kMean, x, axes, options);
}

Output reduce_prod(const Output& x, const Input& axes, ReduceOptions options) {
  return emit_reduction(kProd, x, axes, options);
}

Output reduce_max(const Output& x, const Input& axes, ReduceOptions options) {
  return emit_reduction(kMax, x, axes, options);
}

Output reduce_min(const Output& x, const Input& axes, ReduceOptions options) {
  return emit_reduction(kMin, x, axes, options);
}

Output reduce_all(const Output& x, const Input& axes, ReduceOptions options) {
  return emit_reduction(kAll, x, axes, options);
}

Output reduce_any(const Output& x, const Input& axes, ReduceOptions options) {
  return emit_reduction(kAny, x, axes, options);
}

// Subtracting the mean before squaring keeps the digits that E[x^2] - E[x]^2 would cancel.
Output reduce_variance(const Output& x, const Input& axes, ReduceOptions options) {
  const Transaction transaction(x);
  const Output over = statistic_axes("reduce_variance", x, axes);
  return reduce_mean(square(x - reduce_mean(x, over, {.keep_dims = true})), over, options);
}

// Any shift cancels, so it needs no gradient. An infinite one would turn the group into NaN.
Output reduce_logsumexp(const Output& x, const Input& axes, ReduceOptions options) {
  const Transaction transaction(x);
  const Output over = statistic_axes("reduce_logsumexp", x, axes);
  const Output largest = reduce_max(x, over, {.keep_dims = true});
  const Output shift = stop_gradient(where(is_finite(largest), largest, 0));
  const Output rest = log(reduce_sum(exp(x - shift), over, options));
  return rest + reduce_sum(shift, over, options);  // This sum only drops axes of size 1.
}

Output reduce_sum(const Output& x) { return over_all_axes(reduce_sum, x); }
Output reduce_mean(const Output& x) { return over_all_axes(reduce_mean, x); }
Output reduce_prod(const Output& x) { return over_all_axes(reduce_prod, x); }
Output reduce_max(const Output& x) { return over_all_axes(reduce_max, x); }
Output reduce_min(const Output& x) { return over_all_axes(reduce_min, x); }
Output reduce_all(const Output& x) { return over_all_axes(reduce_all, x); }
Output reduce_any(const Output& x) { return over_all_axes(reduce_any, x); }
Output reduce_variance(const Output& x) { return over_all_axes(reduce_variance, x); }
Output reduce_logsumexp(const Output& x) { return over_all_axes(reduce_logsumexp, x); }

}  // namespace ebb
