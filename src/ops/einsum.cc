// The Einsum op: a sum of products of one or two operands, over the labels its output lacks.
#include <algorithm>
#include <map>
#include <utility>

#include "ops/equation.h"
#include "ops/op.h"

namespace ebb {
namespace {

using ops::Equation;
using ops::has_ellipsis;
using ops::kEllipsis;
using ops::Term;

// ---- Inference ----------------------------------------------------------------------------------

// The size of each label, and the shape that the ellipses broadcast to.
class LabelSizes {
 public:
  LabelSizes(const Signature& op, const Equation& equation) : op_(op) {
    for (int i = 0; i < op.input_count(); ++i) read(op.input(i), equation.inputs[i]);
    if (!has_ellipsis(equation.output) && !ellipsis_.dims().empty()) {
      op.fail(R"(in "{}", "..." stands for the axes {}, so the output needs it too.)",
              spelled(equation), ellipsis_);
    }
  }

  Shape shape_of(const Term& term) {
    if (has_ellipsis(term) && !ellipsis_.has_rank()) return Shape::unknown();
    Dims dims;
    for (const char label : term) {
      if (label == kEllipsis) {
        dims.insert(dims.end(), ellipsis_.dims().begin(), ellipsis_.dims().end());
      } else {
        dims.push_back(sizes_[label].size);
      }
    }
    return dims;
  }

 private:
  struct Known {
    int64_t size = -1;
    const InputType* source = nullptr;
  };

  void read(const InputType& x, const Term& term) {
    if (!x.shape.has_rank()) {
      if (has_ellipsis(term)) ellipsis_ = Shape::unknown();
      return;
    }
    const int letters = static_cast<int>(ops::letters_of(term).size());
    const int unlabelled = x.shape.rank() - letters;
    if (unlabelled < 0 || (unlabelled > 0 && !has_ellipsis(term))) {
      op_.fail(R"(the term "{}" is for rank {}{}, but {} has rank {}.)", ops::spelled(term),
               letters, has_ellipsis(term) ? " or more" : "", x, x.shape.rank());
    }
    auto size = x.shape.dims().begin();
    for (const char label : term) {
      if (label == kEllipsis) {
        read_ellipsis(Dims(size, size + unlabelled));
        size += unlabelled;
      } else {
        read_label(label, {*size++, &x});
      }
    }
  }

  void read_ellipsis(const Shape& own) {
    const std::optional<Shape> both = broadcast_shapes(ellipsis_, own);
    if (!both)
      op_.fail(R"("..." stands for {} and for {}, which do not broadcast.)", ellipsis_, own);
    ellipsis_ = *both;
  }

  void read_label(char label, Known found) {
    Known& known = sizes_[label];
    if (known.size < 0) known = found;
    if (found.size >= 0 && found.size != known.size) {
      op_.fail("the label '{}' has size {} in {}, but size {} in {}.", label, known.size,
               *known.source, found.size, *found.source);
    }
  }

  const Signature& op_;
  std::map<char, Known> sizes_;
  Shape ellipsis_;
};

Types infer_einsum(const Signature& op) {
  const auto& text = op.attr<std::string>("equation");
  const Equation equation = ops::parse_equation(text, op.input_count());
  if (!ops::has_label(text, '>')) {
    op.fail(R"(the equation "{}" needs its output, as in "{}".)", text, spelled(equation));
  }
  op.input(0, Allow::kNumbers);
  op.expect_same_dtype(0, op.input_count() - 1);
  return Type{op.input(0).dtype, LabelSizes(op, equation).shape_of(equation.output)};
}

// ---- Lowering -----------------------------------------------------------------------------------

// One for each axis: its letter, or for an axis of the ellipsis, its position from the ellipsis'
// end, which is negative.
using AxisLabels = std::vector<int>;

AxisLabels axis_labels(const Term& term, int rank) {
  AxisLabels labels;
  for (const char label : term) {
    if (label != kEllipsis) {
      labels.push_back(label);
      continue;
    }
    for (int back = static_cast<int>(term.size()) - 1 - rank; back < 0; ++back) {
      labels.push_back(back);
    }
  }
  return labels;
}

bool among(const AxisLabels& labels, int label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

AxisLabels joined(AxisLabels first, const AxisLabels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The window on an array of `dims` and `labels` whose axes are `wanted`. A repeated label gives
// its diagonal, an absent one an axis of size 1; labels that are not wanted must have size 1.
ir::Strided labelled_window(const Dims& dims, const AxisLabels& labels, const AxisLabels& wanted) {
  const Dims strides = ir::dense_strides(dims);
  ir::Strided window{Dims(wanted.size(), 1), Dims(wanted.size(), 0)};
  for (size_t to = 0; to < wanted.size(); ++to) {
    for (size_t from = 0; from < labels.size(); ++from) {
      if (labels[from] != wanted[to]) continue;
      window.dims[to] = dims[from];
      window.strides[to] += strides[from];
    }
  }
  return window;
}

struct Labelled {
  Value value;
  AxisLabels labels;

  Value arranged(const AxisLabels& wanted) const {
    return view(value, labelled_window(value.dims(), labels, wanted));
  }
};

// Each label once, and none of size 1: those need no sum, and are all that can broadcast.
AxisLabels essential_labels(const Dims& dims, const AxisLabels& labels) {
  AxisLabels essential;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != 1 && !among(essential, labels[axis])) essential.push_back(labels[axis]);
  }
  return essential;
}

Labelled essential_axes(Value x, const Term& term) {
  const Labelled all{x, axis_labels(term, x.rank())};
  const AxisLabels essential = essential_labels(x.dims(), all.labels);
  return {all.arranged(essential), essential};
}

Labelled summed_except(const Labelled& x, const AxisLabels& needed) {
  Dims axes;
  AxisLabels kept;
  for (int axis = 0; axis < x.value.rank(); ++axis) {
    if (among(needed, x.labels[axis])) {
      kept.push_back(x.labels[axis]);
    } else {
      axes.push_back(axis);
    }
  }
  return {reduce(ir::Reduction::kSum, x.value, axes), kept};
}

// Every label of `a` and `b` is in the other or in `output`.
Labelled contracted(Labelled a, Labelled b, const AxisLabels& output) {
  // The operand with the output's last label goes right, so that the product needs no transpose.
  if (!output.empty() && !among(b.labels, output.back())) std::swap(a, b);
  AxisLabels batch, rows, inner, columns;
  for (const int label : a.labels) {
    (!among(b.labels, label) ? rows : among(output, label) ? batch : inner).push_back(label);
  }
  if (inner.empty()) return {a.arranged(output) * b.arranged(output), output};
  for (const int label : b.labels) {
    if (!among(a.labels, label)) columns.push_back(label);
  }

  const auto sizes = [](const Labelled& x, const AxisLabels& labels) {
    return labelled_window(x.value.dims(), x.labels, labels).dims;
  };
  const auto matrices = [&](const Labelled& x, const AxisLabels& down, const AxisLabels& across) {
    Dims dims = sizes(x, batch);
    dims.insert(dims.end(), {ir::product(sizes(x, down)), ir::product(sizes(x, across))});
    return reshape(x.arranged(joined(joined(batch, down), across)), dims);
  };
  const Value left = matrices(a, rows, inner), right = matrices(b, inner, columns);
  Dims dims = sizes(a, joined(batch, rows));
  for (const int64_t size : sizes(b, columns)) dims.push_back(size);
  return {reshape(matmul(left, right), dims), joined(joined(batch, rows), columns)};
}

Values lower_einsum(Lowering& op) {
  const Equation equation =
      ops::parse_equation(op.attr<std::string>("equation"), op.inputs().size());
  const Dims dims = op.dims();
  const AxisLabels labels = axis_labels(equation.output, static_cast<int>(dims.size()));
  const AxisLabels output = essential_labels(dims, labels);

  Labelled y = essential_axes(op.input(0), equation.inputs[0]);
  if (op.inputs().size() == 1) {
    y = summed_except(y, output);
  } else {
    const Labelled b = essential_axes(op.input(1), equation.inputs[1]);
    const Labelled left = summed_except(y, joined(output, b.labels));
    y = contracted(left, summed_except(b, joined(output, y.labels)), output);
  }

  const Value values = y.arranged(output);
  if (values.size() == ir::product(dims)) return reshape(values, dims);
  // The output repeats a label: the values go on that diagonal, among zeros.
  const ir::Copy diagonal{{ir::View{labelled_window(dims, labels, output).strides}}};
  return op.builder().add(diagonal, {values, op.builder().full(op.dtype(), {}, 0)}, op.dtype(),
                          dims);
}

// ---- Gradient -----------------------------------------------------------------------------------

Output emit_einsum(const Equation& equation, const Outputs& operands);

// Gives letters to the axes that the ellipsis of input `i` stands for, when no other input has
// one, so that they can be summed within a product. Does nothing if its rank is unknown.
void name_ellipsis(Equation& equation, int i, const Shape& shape) {
  Term& term = equation.inputs[i];
  if (!shape.has_rank()) return;
  const size_t count = shape.rank() + 1 - term.size();
  const std::string used = spelled(equation);
  Term unused(ops::kLetters);
  std::erase_if(unused, [&](char letter) { return ops::has_label(used, letter); });
  if (unused.size() < count) return;
  for (Term* named : {&term, &equation.output}) {
    named->replace(named->find(kEllipsis), 1, unused.substr(0, count));
  }
}

// The op is linear in operand `i`, whose gradient is the Einsum with it and dy changing places.
Output einsum_gradient(const Operation& op, int i, const Output& dy) {
  Outputs sources = op.inputs();
  Equation equation = ops::parse_equation(op.attr<std::string>("equation"), sources.size());
  const Output x = std::exchange(sources[i], dy);
  const Term own = equation.inputs[i];

  const auto other_broadcasts = [&] {
    return sources.size() == 2 && has_ellipsis(equation.inputs[1 - i]) &&
           has_ellipsis(equation.output);
  };
  if (other_broadcasts() && !has_ellipsis(own)) {
    name_ellipsis(equation, 1 - i, sources[1 - i].shape());
  }
  // sum_to_shape_of() aligns the last axes, so an ellipsis that it may have to sum goes first.
  const bool broadcasts = other_broadcasts();
  const Term whole = broadcasts ? kEllipsis + ops::letters_of(own) : own;

  equation.inputs[i] = equation.output;
  Term reached{kEllipsis};
  for (const Term& term : equation.inputs) reached += term;
  const bool summed_alone = whole.find_first_not_of(reached) != Term::npos;
  equation.output = summed_alone ? ops::shared_labels(whole, reached) : whole;
  Output dx = emit_einsum(equation, sources);
  // Along a label that x alone has, the gradient is the same all the way.
  if (summed_alone) dx = emit_einsum({{equation.output, own}, whole}, {dx, ones_like(x)});

  if (!broadcasts) return dx;
  if (!has_ellipsis(own) || own == whole) return sum_to_shape_of(dx, x);
  return emit_einsum({{whole}, own}, {sum_to_shape_of(dx, emit_einsum({{own}, whole}, {x}))});
}

constexpr OpDef kEinsum{
    .type = "Einsum",
    .inputs = {1, 2},
    .attrs = [] { return AttrDefs{required<std::string>("equation")}; },
    .infer = infer_einsum,
    .lower = lower_einsum,
    .gradient =
        [](const Operation& op, const Output& dy) {
          Gradients gradients{einsum_gradient(op, 0, dy)};
          if (op.inputs().size() == 2) gradients.emplace_back(einsum_gradient(op, 1, dy));
          return gradients;
        },
};

Output emit_einsum(const Equation& equation, const Outputs& operands) {
  return add_op(operands[0].graph(), kEinsum, operands, {{"equation", spelled(equation)}})
      .output(0);
}

}  // namespace

OpDefs ops::einsum() { return {&kEinsum}; }

}  // namespace ebb
