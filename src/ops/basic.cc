// Identities, casts, tensors made from a shape or a range, and questions about shapes.
#include <cmath>
#include <limits>

#include "ops/op.h"
#include "ops/shortcuts.h"
#include "ops/sizes.h"

namespace ebb {
namespace {

// ---- The same values ----------------------------------------------------------------------------

Types infer_identities(const Signature& op) {
  Types types;
  for (int i = 0; i < op.input_count(); ++i) {
    types.push_back(
        {op.input(i).dtype, op.input(i).shape, op.passed_ints(i), op.input(i).is_list()});
  }
  return types;
}

Values lower_identities(Lowering& op) { return op.inputs(); }

constexpr OpDef kIdentity{
    .type = "Identity",
    .infer = infer_identities,
    .lower = lower_identities,
    .gradient = [](const Operation& /*op*/, const Output& dy) -> Gradients { return {dy}; },
    .passes_lists = true,
};

constexpr OpDef kIdentityN{
    .type = "IdentityN",
    .inputs = at_least(1),
    .infer = infer_identities,
    .lower = lower_identities,
    .gradient =
        [](const Operation& op, const Gradients& dys) {
          if (std::optional<Gradients> shorter = ops::shortcut_gradients(op, dys)) return *shorter;
          Gradients dxs = dys;
          for (int i = 0; i < std::ssize(dys); ++i) {
            if (is_floating(op.input(i).dtype())) dxs[i] = ops::given_or_zeros(op, dys, i);
          }
          return dxs;
        },
};

constexpr OpDef kStopGradient{
    .type = "StopGradient",
    .infer = infer_identities,
    .lower = lower_identities,
    .gradient = no_gradient,
    .passes_lists = true,
};

constexpr OpDef kCast{
    .type = "Cast",
    .attrs =
        [] {
          return AttrDefs{required<DType>("DstT"), {"Truncate", false}};
        },
    .infer =
        [](const Signature& op) {
          const InputType& x = op.input(0);
          const DType to = op.attr<DType>("DstT");
          if ((x.dtype == DType::kString) != (to == DType::kString)) {
            op.fail("cannot cast {} to {}: strings and numbers do not convert.", x, to);
          }
          if (op.attr<bool>("Truncate")) {
            op.fail(Error::Code::kUnimplemented, "Truncate must be false: floats are rounded.");
          }
          return Type{to, x.shape, op.passed_ints(0)};
        },
    .lower = [](Lowering& op) { return cast(op.input(0), op.dtype()); },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const DType from = op.input(0).dtype();
      if (!is_floating(from) || !is_floating(dy.dtype())) return {};
      return {ops::cast_if_needed(dy, from)};
    },
};

// ---- Sources ------------------------------------------------------------------------------------

constexpr OpDef kZerosLike{
    .type = "ZerosLike",
    .role = Role::kShapeOnly,
    .infer = [](const Signature& op) { return op.input(0); },
    .lower = [](Lowering& op) { return op.builder().full(op.dtype(), op.dims(), 0); },
    .gradient = no_gradient,
};

constexpr OpDef kOnesLike{
    .type = "OnesLike",
    .role = Role::kShapeOnly,
    .infer =
        [](const Signature& op) {
          if (op.input(0).dtype == DType::kString) op.fail("a string cannot be 1.");
          return op.input(0);
        },
    .lower = [](Lowering& op) { return op.builder().full(op.dtype(), op.dims(), 1); },
    .gradient = no_gradient,
};

constexpr OpDef kFill{
    .type = "Fill",
    .inputs = 2,
    .infer =
        [](const Signature& op) {
          Type type{op.input(1, Allow::kAnything, 0, 0).dtype, ops::shape_from_input(op, 0)};
          const SomeInts& value = op.passed_ints(1);
          const int64_t count = type.shape.elements();
          if (!value.empty() && count > 0 && count <= kMostKnownInts) {
            type.ints.assign(count, value[0]);
          }
          return type;
        },
    .lower = [](Lowering& op) { return broadcast(op.input(1), op.dims()); },
    .gradient = [](const Operation& /*op*/, const Output& dy) -> Gradients {
      return {std::nullopt, reduce_sum(dy)};
    },
};

// Floats are counted in their own precision, as TensorFlow counts them.
template <class T>
int64_t range_length(const Signature& op, T start, T limit, T delta) {
  if (delta == 0) op.fail("the step must not be 0.");
  if (delta > 0 ? start > limit : start < limit) {
    op.fail("steps of {} lead from {} away from the limit, {}.", delta, start, limit);
  }
  constexpr int64_t kLongest = int64_t{1} << 56;
  if constexpr (std::is_integral_v<T>) {
    const auto distance = [](T a, T b) {
      return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
    };
    const uint64_t length =
        start == limit ? 0 : (distance(start, limit) - 1) / distance(delta, 0) + 1;
    if (length <= kLongest) return static_cast<int64_t>(length);
  } else {
    const T length = std::ceil((limit - start) / delta);
    if (std::isfinite(delta) && length <= static_cast<T>(kLongest)) {
      return static_cast<int64_t>(length);
    }
  }
  op.fail("cannot count from {} to {} in steps of {}.", start, limit, delta);
}

Types infer_range(const Signature& op) {
  const DType dtype = op.input(0).dtype;
  std::vector<Tensor> known;
  for (int i = 0; i < 3; ++i) {
    op.input(i, Allow::kSigned, 0, 0);
    op.expect_same_dtype(0, i);
    if (const std::optional<Tensor> value = op.constant(i)) known.push_back(*value);
  }
  if (known.size() < 3) return Type{dtype, {-1}};

  const auto length_in = [&]<class T>(T /*precision*/) {
    const auto item = [&](int i) { return known[i].cast(kDTypeOf<T>).template item<T>(); };
    return range_length(op, item(0), item(1), item(2));
  };
  if (dtype == DType::kFloat32) return Type{dtype, {length_in(float{})}};
  if (dtype == DType::kFloat64) return Type{dtype, {length_in(double{})}};

  Type type{dtype, {length_in(int64_t{})}};
  if (type.shape[0] <= kMostKnownInts) {
    const int64_t start = op.ints(0)->front(), delta = op.ints(2)->front();
    for (int64_t i = 0; i < type.shape[0]; ++i) {
      type.ints.emplace_back(i == 0 ? start : *type.ints.back() + delta);
    }
  }
  return type;
}

constexpr OpDef kRange{
    .type = "Range",
    .inputs = 3,
    .infer = infer_range,
    .lower =
        [](Lowering& op) {
          return op.input(0) + op.builder().iota(op.dims()[0], op.dtype()) * op.input(2);
        },
    .gradient = [](const Operation& op, const Output& dy) -> Gradients {
      const Output steps = cast(range(op.graph(), 0, size(dy, DType::kInt64)), dy.dtype());
      return {reduce_sum(dy), std::nullopt, reduce_sum(dy * steps)};
    },
};

// ---- Shapes -------------------------------------------------------------------------------------

AttrDefs out_type_attrs() { return {{"out_type", DType::kInt32}}; }

// An output of `shape` that holds `sizes`, as far as they are known.
Type type_holding_sizes(const Signature& op, const Shape& shape, std::span<const int64_t> sizes) {
  Type type{op.attr<DType>("out_type"), shape};
  if (type.dtype != DType::kInt32 && type.dtype != DType::kInt64) {
    op.fail("the result must be int32 or int64, not {}.", type.dtype);
  }
  for (const int64_t size : sizes) {
    if (type.dtype == DType::kInt32 && size > std::numeric_limits<int32_t>::max()) {
      op.fail("the size {} exceeds int32. Ask for int64.", size);
    }
    type.ints.push_back(size < 0 ? std::nullopt : std::optional(size));
  }
  return type;
}

Value sizes_as_output(Lowering& op, const Dims& sizes) {
  return op.constant(Tensor(op.output(0).shape, sizes).cast(op.dtype()));
}

constexpr OpDef kShape{
    .type = "Shape",
    .role = Role::kShapeOnly,
    .attrs = out_type_attrs,
    .infer =
        [](const Signature& op) {
          const Shape& x = op.input(0).shape;
          return type_holding_sizes(op, {x.has_rank() ? x.rank() : -1}, x.dims());
        },
    .lower =
        [](Lowering& op) { return sizes_as_output(op, op.signature().input(0).shape.to_vector()); },
    .gradient = no_gradient,
};

constexpr OpDef kSize{
    .type = "Size",
    .role = Role::kShapeOnly,
    .attrs = out_type_attrs,
    .infer =
        [](const Signature& op) {
          return type_holding_sizes(op, {}, Dims{op.input(0).shape.elements()});
        },
    .lower =
        [](Lowering& op) {
          return sizes_as_output(op, {op.signature().input(0).shape.elements()});
        },
    .gradient = no_gradient,
};

constexpr OpDef kRank{
    .type = "Rank",
    .role = Role::kShapeOnly,
    .infer =
        [](const Signature& op) {
          Type type{DType::kInt32, {}};
          if (op.input(0).shape.has_rank()) type.ints.emplace_back(op.input(0).shape.rank());
          return type;
        },
    .lower =
        [](Lowering& op) { return sizes_as_output(op, {op.signature().input(0).shape.rank()}); },
    .gradient = no_gradient,
};

}  // namespace

OpDefs ops::basic() {
  return {&kIdentity, &kIdentityN, &kStopGradient, &kCast, &kZerosLike, &kOnesLike,
          &kFill,     &kRange,     &kShape,        &kSize, &kRank};
}

Output identity(const Output& x) { return emit(kIdentity, {x}); }

Outputs identity_n(const Outputs& xs) {
  return add_op(graph_of(kIdentityN.type, xs), kIdentityN, xs).outputs();
}

Output stop_gradient(const Output& x) { return emit(kStopGradient, {x}); }
Output cast(const Output& x, DType dtype) { return emit(kCast, {x}, {{"DstT", dtype}}); }

Output fill(const Graph& graph, const Input& shape, const Input& value) {
  return add_op(graph, kFill, {as_indices(shape), value}).output(0);
}

Output zeros(const Graph& graph, const Input& shape, DType dtype) {
  return fill(graph, shape, Tensor::zeros(dtype, {}));
}

Output ones(const Graph& graph, const Input& shape, DType dtype) {
  if (dtype == DType::kString) fail("ones: a string cannot be 1.");
  return fill(graph, shape, Tensor(1).cast(dtype));
}

Output range(const Graph& graph, const Input& start, const Input& limit, const Input& delta) {
  return add_op(graph, kRange, {start, limit, delta}).output(0);
}

Output zeros_like(const Output& x) { return emit(kZerosLike, {x}); }
Output ones_like(const Output& x) { return emit(kOnesLike, {x}); }

Output shape(const Output& x, DType dtype) { return emit(kShape, {x}, {{"out_type", dtype}}); }
Output size(const Output& x, DType dtype) { return emit(kSize, {x}, {{"out_type", dtype}}); }
Output rank(const Output& x) { return emit(kRank, {x}); }

}  // namespace ebb
