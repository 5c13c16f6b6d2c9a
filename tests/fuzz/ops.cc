// Short programs of op functions, gradients and Graph::add(), with random shapes and attributes.
#include <random>
#include <tuple>

#include "fuzz/arguments.h"
#include "fuzz/runs.h"
#include "graph/registry.h"

namespace ebb::fuzz {
namespace {

Outputs listed(const Output& y) { return {y}; }
Outputs listed(const Outputs& ys) { return ys; }
Outputs listed(const TopK& top) { return {top.values, top.indices}; }
Outputs listed(const BatchNormResult& norm) { return {norm.y, norm.moments.variance}; }

struct Builder {
  template <class Result, class... Parameters>
  Builder(const char* function_name, Result (*function)(Parameters...))
      : name(function_name), call([function](Arguments& a) {
          // Braces fix the order, so that an input means the same under every compiler.
          const std::tuple<std::decay_t<Parameters>...> given{
              a.next<std::decay_t<Parameters>>()...};
          return listed(std::apply(function, given));
        }) {}

  const char* name;
  std::function<Outputs(Arguments&)> call;
};

Output scanned(const Output& elements, const Output& initial) {
  return scan([](const Output& state, const Output& x) { return state * x; }, elements, initial);
}

Outputs chosen(const Output& predicate, const Output& a, const Output& b) {
  return cond(
      predicate, [&] { return Outputs{a}; }, [&] { return Outputs{-b}; });
}

Outputs through_array(const Input& size, const Input& index, const Output& x) {
  const TensorArray array = TensorArray(x.graph(), x.dtype(), size).write(index, x);
  return {array.read(index), array.stack()};
}

Output subscript(const Output& x, int64_t index) { return x[index]; }

// The functions that take more than tensors, or that add several ops. add_any() covers the others.
const std::vector<Builder>& builders() {
  using Reduction = Output (*)(const Output&, const Input&, ReduceOptions);
#define F(function) Builder(#function, function)
#define REDUCTION(function) Builder(#function, static_cast<Reduction>(function))
  // clang-format off
  static const std::vector<Builder> kAll{
      F(argmax), F(attention), F(avg_pool2d), F(band_part), F(batch_norm), F(bias_add),
      F(broadcast_to), F(cast), F(chosen), F(clip), F(concat), F(conv2d), F(conv2d_filter_gradient),
      F(conv2d_transpose), F(cumprod), F(cumsum), F(depthwise_conv2d), F(einsum), F(elu),
      F(expand_dims), F(fill), F(flatten), F(floor_div), F(floor_mod), F(gather), F(gather_nd),
      F(gelu), F(glorot_uniform), F(layer_norm), F(log_softmax), F(matmul), F(max_pool2d),
      F(mirror_pad), F(nonzero), F(one_hot), F(pad), F(placeholder_with_default), F(polygamma),
      F(random_uniform), F(range), F(reshape), F(reverse), F(scanned), F(scatter_nd),
      F(sigmoid_cross_entropy), F(slice), F(softmax), F(softmax_cross_entropy), F(solve),
      F(sparse_softmax_cross_entropy), F(split), F(split_sizes), F(squeeze), F(stack),
      F(strided_slice), F(subscript), F(tensordot), F(through_array), F(tile), F(top_k),
      F(triangular_solve), F(truncated_normal), F(unsorted_segment_sum), F(unstack), F(where),
      F(zeros), REDUCTION(reduce_any), REDUCTION(reduce_logsumexp), REDUCTION(reduce_max),
      REDUCTION(reduce_mean), REDUCTION(reduce_prod), REDUCTION(reduce_variance),
      Builder("dropout", static_cast<Output (*)(const Output&, const Input&)>(dropout)),
      Builder("transpose", static_cast<Output (*)(const Output&, const Input&)>(transpose)),
  };
  // clang-format on
#undef F
#undef REDUCTION
  return kAll;
}

Outputs call_builder(Arguments& a) {
  const Builder& builder = builders()[a.choices.below(builders().size())];
  trace(builder.name);
  return builder.call(a);
}

Outputs add_any(Arguments& a) {
  static const OpDefs kDefs = builtin_ops();
  const OpDef& def = *kDefs[a.choices.below(kDefs.size())];
  trace(def.type);
  Outputs inputs(def.inputs.least + (a.choices.one_in(8) ? 1 : 0));
  for (Output& input : inputs) input = a.next<Output>();
  Attrs attrs;
  for (const AttrDef& attr : def.attrs ? def.attrs() : AttrDefs()) {
    if (attr.required || a.choices.one_in(4)) attrs.emplace(attr.name, a.like(attr.value));
  }
  return a.graph.add(def.type, inputs, attrs).outputs();
}

// One change to a valid operation, such as a gradient's, gets past more checks than chance would.
Outputs add_variant(Arguments& a) {
  const std::vector<Operation> all = a.graph.operations();
  if (all.empty()) return {};
  const Operation op = all.rbegin()[static_cast<int>(a.choices.below(all.size()))];
  trace("a variant of " + op.name());
  Outputs inputs = op.inputs();
  Attrs attrs = op.attrs();
  const size_t part = a.choices.below(inputs.size() + attrs.size() + 1);
  if (part < inputs.size()) {
    inputs[part] = a.choices.one_in(4) ? a.next<Output>() : a.like(inputs[part]);
  } else if (part - inputs.size() < attrs.size()) {
    auto& [name, value] = *std::next(attrs.begin(), static_cast<int>(part - inputs.size()));
    trace(name);
    value = a.like(value);
  }
  return a.graph.add(op.type(), inputs, attrs).outputs();
}

Outputs add_gradients(Arguments& a) {
  if (a.results.empty()) return {};
  trace("gradients");
  Outputs xs, dxs;
  for (const Operation& op : a.graph.operations()) {
    const bool is_source = op.type() == "Const" || op.type() == "Placeholder";
    if (is_source && is_floating(op.output(0).dtype()) && xs.size() < 4) xs.push_back(op.output(0));
  }
  for (const std::optional<Output>& dx : gradients(a.results.back(), xs)) {
    if (dx) dxs.push_back(*dx);
  }
  return dxs;
}

void consume_ops(std::string_view bytes) {
  constexpr int kSteps = 4;
  constexpr size_t kResultsOfStep = 4;
  Arguments a(bytes);
  Outputs fetches;
  for (int i = 0; i < kSteps && !a.choices.rest().empty(); ++i) {
    const auto step = a.choices.one_of(
        {call_builder, add_any, call_builder, add_gradients, add_variant, call_builder});
    try {
      Outputs ys = step(a);
      ys.resize(std::min(ys.size(), kResultsOfStep));
      a.results.insert(a.results.end(), ys.begin(), ys.end());
      if (!ys.empty()) fetches = ys;
    } catch (const Error& error) {
      trace(error.what());
    }
  }
  if (!fetches.empty()) check_runs(a.graph, fetches, a.feeds);
}

// Random programs, which between them begin with each builder and each op.
Inputs ops_seeds() {
  std::mt19937 random(1);
  Inputs seeds;
  for (const size_t count : {builders().size(), builtin_ops().size()}) {
    const char step = seeds.empty() ? 0 : 1;
    for (size_t i = 0; i < count; ++i) {
      std::string& seed = seeds.emplace_back(std::string{step, static_cast<char>(i)});
      while (seed.size() < 64)
        seed += static_cast<char>(random() % 4 == 0 ? random() : random() % 3);
    }
  }
  return seeds;
}

}  // namespace

const Target kOps{"ops", consume_ops, ops_seeds};

}  // namespace ebb::fuzz
