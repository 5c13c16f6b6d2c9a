// Arithmetic under other names, checks and random numbers.
#include <cmath>

#include "ebb/ops/nn.h"
#include "ebb/ops/random.h"
#include "graph_def/import/conversion.h"
#include "ops/lists.h"

namespace ebb::graph_def {
namespace {

// The node's op is an earlier or later version of Ebb's `kType`, with the same inputs.
template <const char* kType>
Output convert_renamed(Conversion& c) {
  return c.add_as(kType, c.inputs()).output(0);
}
constexpr char kAddV2[] = "AddV2", kBatchMatMulV2[] = "BatchMatMulV2", kBiasAdd[] = "BiasAdd",
               kReciprocal[] = "Reciprocal", kRound[] = "Round";

Output convert_remainder(Conversion& c) {
  const Output x = c.input(0), y = c.input(1);
  return is_floating(x.dtype()) ? sign(x) * floor_mod(abs(x), abs(y)) : x - x / y * y;
}

// Unlike SelectV2's, a vector condition chooses rows.
Output convert_select(Conversion& c) {
  Output condition = c.input(0);
  const Shape own = condition.shape();
  if (own.has_rank() && own.rank() != 1) return where(condition, c.input(1), c.input(2));
  for (const int i : {1, 2}) {
    if (const Shape shape = c.input(i).shape(); own.has_rank() && shape.has_rank()) {
      Dims column(std::max(shape.rank(), 1), 1);
      column[0] = -1;
      return where(reshape(condition, column), c.input(1), c.input(2));
    }
  }
  const Output missing = expand_dims(rank(c.input(1)) - rank(condition), 0);
  condition = reshape(condition, concat({shape(condition), fill(c.graph(), missing, 1)}, 0));
  return where(condition, c.input(1), c.input(2));
}

// A target is among the top k unless k others are greater.
Output convert_in_top_k(Conversion& c) {
  const Output scores = c.input(0), targets = c.input(1);
  const Output k = c.inputs().size() > 2 ? c.input(2) : constant(c.graph(), c.attr<int64_t>("k"));
  const Output valid = logical_and(targets >= 0, targets < shape(scores, targets.dtype())[1]);
  const Output own = gather(scores, expand_dims(where(valid, targets, 0), 1), {1, 1});
  const Output greater = reduce_sum(cast(scores > own, k.dtype()), 1);
  return logical_and(logical_and(valid, reduce_all(is_finite(scores), 1)), greater < k);
}

Outputs convert_top_k(Conversion& c) {
  const TopK top = top_k(c.input(0), c.attr<int64_t>("k"));
  return {top.values, top.indices};
}

// Braces would be taken for the place of a value.
std::string plain_message(std::string text) {
  std::erase_if(text, [](char c) { return c == '{' || c == '}'; });
  return text;
}

// The message has the constant strings among the data, and the first numeric scalar.
Outputs convert_assert(Conversion& c) {
  std::string message = "it failed.";
  std::optional<Output> value;
  for (const Output& item : c.inputs_from(1)) {
    if (item.shape() != Shape()) continue;
    if (item.dtype() == DType::kString && item.op().type() == "Const") {
      message += ' ' + plain_message(item.op().attr<Tensor>("value").item<std::string>());
    } else if (!value && (is_floating(item.dtype()) || is_integer(item.dtype()))) {
      value = item;
      message += " {value}";
    }
  }
  Attrs attrs;
  if (!c.has_attr("_message")) attrs["_message"] = message;
  c.add_effect(c.add_as("Assert", {c.input(0), value ? *value : constant(c.graph(), 0)}, attrs));
  return {};
}

Output convert_check_numerics(Conversion& c) {
  const Output bad = reduce_sum(cast(logical_not(is_finite(c.input(0))), DType::kInt64));
  const std::string message =
      plain_message(c.attr<std::string>("message")) + ": {value} elements are NaN or infinite.";
  c.add_check(equal(bad, 0), bad, message);
  return c.input(0);
}

// Draws follow the Session's seed, so those of the node are dropped.
Output convert_random(Conversion& c) {
  if (!is_floating(c.attr<DType>("dtype"))) unsupported("Ebb draws only float32 and float64.");
  return c.add(c.node().op(), c.inputs(), {{"dtype", c.attr<DType>("dtype")}});
}

// The span and an offset may exceed the dtype. So they are taken modulo 2^64, as int64's sums are.
Output convert_random_int(Conversion& c) {
  const Output low = cast(c.input(1), DType::kInt64), high = cast(c.input(2), DType::kInt64);
  const Output wrapped = cast(high - low, DType::kFloat64);
  const Output span = where(wrapped < 0, wrapped + 0x1p64, wrapped);
  const Output offset = random_uniform(c.graph(), c.input(0), DType::kFloat64) * span;
  const Output possible = logical_or(low < high, equal(size(offset, DType::kInt64), 0));
  c.add_check(possible, low, "its minval, {value}, must be below its maxval.");
  const Output step = cast(where(offset < 0x1p63, offset, offset - 0x1p64), DType::kInt64);
  return cast(minimum(low + step, high - 1), c.input(1).dtype());
}

}  // namespace

Converters converters::arithmetic() {
  return {
      {"Add", convert_renamed<kAddV2>},
      {"AddN",
       [](Conversion& c) {
         const bool lists = !c.inputs().empty() && ops::is_list(c.input(0));
         return lists ? add_lists(c.inputs()) : c.add("AddN", c.inputs());
       }},
      {"AccumulateNV2", [](Conversion& c) { return c.add("AddN", c.inputs()); }},
      {"BatchMatMul", convert_renamed<kBatchMatMulV2>},
      {"BiasAddV1", convert_renamed<kBiasAdd>},
      {"Inv", convert_renamed<kReciprocal>},
      {"Rint", convert_renamed<kRound>},
      {"Div", [](Conversion& c) { return c.input(0) / c.input(1); }},
      {"Mod", convert_remainder},
      {"TruncateMod", convert_remainder},
      {"Xlog1py", [](Conversion& c) { return mul_no_nan(log1p(c.input(1)), c.input(0)); }},
      {"Select", convert_select},
      {"InTopK", convert_in_top_k},
      {"InTopKV2", convert_in_top_k},
      {"TopK", convert_top_k},
      {"Assert", convert_assert},
      {"CheckNumerics", convert_check_numerics},
      {"CheckNumericsV2", convert_check_numerics},
      {"RandomUniform", convert_random},
      {"RandomStandardNormal", convert_random},
      {"TruncatedNormal", convert_random},
      {"RandomUniformInt", convert_random_int},
  };
}

}  // namespace ebb::graph_def
