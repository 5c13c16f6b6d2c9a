// Identities, shapes, diagonals and reorderings.
#include <algorithm>

#include "graph_def/import/conversion.h"
#include "graph_def/marks.h"
#include "ops/lists.h"

namespace ebb::graph_def {
namespace {

Output convert_to_identity(Conversion& c) { return c.input(0); }

Outputs convert_identity_n(Conversion& c) {
  return std::ranges::any_of(c.inputs(), ops::is_list) ? c.inputs() : convert_directly(c);
}

// A large constant of one value takes memory only in a run, which has a limit for it.
Outputs convert_const(Conversion& c) {
  constexpr int64_t kLarge = 1 << 16;
  const proto::TensorProto& value = c.raw_attr("value").tensor();
  const Shape shape = to_shape(value.tensor_shape());
  const auto scalar = shape.elements() > kLarge ? repeated_scalar(value) : std::nullopt;
  if (!scalar || scalar->dtype() != c.attr<DType>("dtype")) return convert_directly(c);
  return {fill(c.graph(), shape, *scalar)};
}

// To TensorFlow, a list or a handle is a scalar.
Output shape_of_any(const Conversion& c, const Output& x) {
  const auto dtype = c.attr<DType>("out_type");
  const bool scalar = ops::is_list(x) || type_of(Access::edge(x)) == proto::DT_RESOURCE;
  return scalar ? constant(c.graph(), Tensor::zeros(dtype, {0})) : shape(x, dtype);
}

Outputs convert_shape_n(Conversion& c) {
  Outputs shapes;
  for (const Output& x : c.inputs()) shapes.push_back(shape_of_any(c, x));
  return shapes;
}

// Where each part begins in a concat of parts with these shapes.
Outputs convert_concat_offset(Conversion& c) {
  if (c.inputs().size() < 2) fail("it needs the shape of at least one part.");
  const Output first = c.input(1), count = size(first);
  const Output along = one_hot(floor_mod(c.input(0), count), count, first.dtype());
  Outputs offsets{zeros_like(first)};
  for (int i = 1; i + 1 < std::ssize(c.inputs()); ++i) {
    offsets.push_back(offsets.back() + c.input(i) * along);
  }
  return offsets;
}

Output convert_concat(Conversion& c) { return concat(c.inputs_from(1), c.input(0)); }

Output convert_broadcast_args(Conversion& c) {
  const auto of_shape = [&](int i) { return zeros(c.graph(), c.input(i)); };
  return shape(of_shape(0) + of_shape(1), c.input(0).dtype());
}

// bool [rows, columns]
Output main_diagonal(const Output& rows, const Output& columns) {
  const Graph graph = rows.graph();
  return equal(expand_dims(range(graph, 0, rows), 1), range(graph, 0, columns));
}

// Later versions have an input for other diagonals.
void expect_main_diagonal(const Conversion& c, int k) {
  if (k >= std::ssize(c.inputs())) return;
  if (std::ranges::any_of(c.constant_input(k), [](int64_t x) { return x != 0; })) {
    unsupported("Ebb has only the main diagonal, k = 0.");
  }
}

Output with_diagonal(const Output& others, const Output& diagonal, const Output& rows,
                     const Output& columns) {
  const Output nearest = minimum(range(others.graph(), 0, rows), minimum(rows, columns) - 1);
  const Output by_row = expand_dims(gather(diagonal, nearest, {.axis = -1}), -1);
  return where(main_diagonal(rows, columns), by_row, others);
}

// Inputs 2 to 4, if any, are the sizes, or -1 for the diagonal's, and the other elements.
Output convert_matrix_diag(Conversion& c) {
  expect_main_diagonal(c, 1);
  const Output diagonal = c.input(0), n = shape(diagonal)[-1];
  if (c.inputs().size() == 1)
    return with_diagonal(zeros(c.graph(), Shape(), diagonal.dtype()), diagonal, n, n);
  return with_diagonal(c.input(4), diagonal, maximum(c.input(2), n), maximum(c.input(3), n));
}

Output convert_matrix_diag_part(Conversion& c) {
  expect_main_diagonal(c, 1);
  const Output sizes = shape(c.input(0)), rows = sizes[-2], columns = sizes[-1];
  const Output batch = strided_slice(sizes, {0}, {-2}, {1});
  const Output flat = reshape(c.input(0), concat({batch, expand_dims(rows * columns, 0)}, 0));
  return gather(flat, range(c.graph(), 0, minimum(rows, columns)) * (columns + 1), {.axis = -1});
}

Output convert_matrix_set_diag(Conversion& c) {
  expect_main_diagonal(c, 2);
  const Output sizes = shape(c.input(0));
  return with_diagonal(c.input(0), c.input(1), sizes[-2], sizes[-1]);
}

// Its shape is its input's, twice.
Output convert_diag(Conversion& c) {
  const Output x = c.input(0), n = size(x), zero = zeros(c.graph(), Shape(), x.dtype());
  return reshape(with_diagonal(zero, flatten(x), n, n), concat({shape(x), shape(x)}, 0));
}

Output convert_diag_part(Conversion& c) {
  const int rank = c.rank_of_input(0);
  if (rank == 0 || rank % 2 != 0) fail("its input {} must have an even rank.", c.input(0));
  const Output half = slice(shape(c.input(0), DType::kInt64), {0}, {rank / 2}),
               n = reduce_prod(half);
  const Output flat = reshape(c.input(0), expand_dims(n * n, 0));
  return reshape(gather(flat, range(c.graph(), 0, n) * (n + 1)), half);
}

Output convert_roll(Conversion& c) {
  const Dims axes = c.constant_input(2);
  const Output shifts = cast(with_shape(flatten(c.input(1)), {std::ssize(axes)}), DType::kInt64);
  Output x = c.input(0);
  for (int i = 0; i < std::ssize(axes); ++i) {
    const Output n = shape(x, DType::kInt64)[axes[i]];
    x = gather(x, floor_mod(range(c.graph(), 0, n) - shifts[i], maximum(n, 1)), {.axis = axes[i]});
  }
  return with_shape(x, c.input(0).shape());
}

Output convert_reverse_sequence(Conversion& c) {
  const int rank = c.rank_of_input(0);
  const auto batch = c.attr<int64_t>("batch_dim"), time = c.attr<int64_t>("seq_dim");
  if (batch == time || std::min(batch, time) < 0 || std::max(batch, time) >= rank) {
    fail("its batch_dim {} and seq_dim {} must be two axes of {}.", batch, time, c.input(0));
  }
  Dims order{batch, time}, back(rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != batch && axis != time) order.push_back(axis);
  }
  for (int axis = 0; axis < rank; ++axis) back[order[axis]] = axis;
  const Output x = transpose(c.input(0), order), lengths = expand_dims(c.input(1), 1);
  const Output steps = range(c.graph(), 0, shape(x, lengths.dtype())[1]);
  const Output sources = where(steps < lengths, lengths - 1 - steps, steps);
  return with_shape(transpose(gather(x, sources, {.axis = 1, .batch_dims = 1}), back),
                    c.input(0).shape());
}

}  // namespace

Converters converters::arrays() {
  return {
      {"Const", convert_const},
      {"Snapshot", convert_to_identity},
      {"PreventGradient", convert_to_identity},
      {"GuaranteeConst", convert_to_identity},
      {"DebugIdentityV2", convert_to_identity},
      {"Conj", convert_to_identity},
      {"IdentityN", convert_identity_n},
      {"EnsureShape", [](Conversion& c) { return with_shape(c.input(0), c.attr<Shape>("shape")); }},
      {"PlaceholderV2", [](Conversion& c) { return c.add_as("Placeholder", {}).output(0); }},
      {"ConjugateTranspose", [](Conversion& c) { return transpose(c.input(0), c.input(1)); }},
      {"ZerosLike",
       [](Conversion& c) {
         return ops::is_list(c.input(0)) ? zeros_like_list(c.input(0)) : zeros_like(c.input(0));
       }},
      {"Empty", [](Conversion& c) { return zeros(c.graph(), c.input(0), c.attr<DType>("dtype")); }},
      {"Shape", [](Conversion& c) { return shape_of_any(c, c.input(0)); }},
      {"ShapeN", convert_shape_n},
      {"Concat", convert_concat},
      {"ConcatOffset", convert_concat_offset},
      {"BroadcastArgs", convert_broadcast_args},
      {"Roll", convert_roll},
      {"ReverseSequence", convert_reverse_sequence},
      {"DiagPart", convert_diag_part},
      {"Diag", convert_diag},
      {"MatrixDiag", convert_matrix_diag},
      {"MatrixDiagV2", convert_matrix_diag},
      {"MatrixDiagV3", convert_matrix_diag},
      {"MatrixDiagPart", convert_matrix_diag_part},
      {"MatrixDiagPartV2", convert_matrix_diag_part},
      {"MatrixDiagPartV3", convert_matrix_diag_part},
      {"MatrixSetDiag", convert_matrix_set_diag},
      {"MatrixSetDiagV2", convert_matrix_set_diag},
      {"MatrixSetDiagV3", convert_matrix_set_diag},
  };
}

}  // namespace ebb::graph_def
