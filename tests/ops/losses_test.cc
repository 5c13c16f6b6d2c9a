#include <gtest/gtest.h>

#include <cmath>

#include "ebb/gradients.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "ebb/ops/nn.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

const double kLn2 = std::log(2), kLn3 = std::log(3), kLn4 = std::log(4);

// Their probabilities are [[1/4, 3/4], [1/2, 1/2]].
Tensor two_rows_of_logits(const Shape& shape = {2, 2}) { return floats(shape, {0, kLn3, 5, 5}); }

Rows softmax_rows() {
  const Tensor logits = two_rows_of_logits(), columns = floats({2, 2}, {0, 5, kLn3, 5});
  const Tensor masked = floats({0, -kInf, kLn3}), huge = floats({2, 2}, {1000, 1000, -500, 500});
  const RowBuilder down = [](const Outputs& in) { return softmax(in[0], 0); };
  return {
      {"Softmax", "each row", {logits}, {floats({2, 2}, {0.25, 0.75, 0.5, 0.5})}},
      {"Softmax",
       "each column",
       {columns},
       {floats({2, 2}, {0.25, 0.5, 0.75, 0.5})},
       {.build = down}},
      {"Softmax",
       "does not overflow",
       {huge},
       {floats({2, 2}, {0.5, 0.5, 0, 1})},
       {.values_only = true}},
      {"Softmax", "masked", {masked}, {floats({0.25, 0, 0.75})}, {.gradient = {floats({0, 0, 0})}}},
      {"Softmax", "all masked", {floats({-kInf, -kInf})}, {floats({kNan, kNan})}},
      {"Softmax", "no rows", {floats({0, 3}, {})}, {floats({0, 3}, {})}},
      {"Softmax", "no classes", {floats({2, 0}, {})}, {floats({2, 0}, {})}},
      {"Softmax", "of a scalar", {floats(1)}, {}, {.error = "rank 1 or more"}},
      {"Softmax", "along no axis", {floats(1)}, {}, {.build = down, .error = "no axis 0"}},
      {"LogSoftmax", "each row", {logits}, {floats({2, 2}, {-kLn4, kLn3 - kLn4, -kLn2, -kLn2})}},
      {"LogSoftmax",
       "each column",
       {columns},
       {floats({2, 2}, {-kLn4, -kLn2, kLn3 - kLn4, -kLn2})},
       {.build = [](const Outputs& in) { return log_softmax(in[0], -2); }}},
      {"LogSoftmax",
       "does not underflow",
       {huge},
       {floats({2, 2}, {-kLn2, -kLn2, -1000, 0})},
       {.gradient = {floats({2, 2}, {0, 0, 1, -1})}}},
      {"LogSoftmax",
       "masked",
       {masked},
       {floats({-kLn4, -kInf, kLn3 - kLn4})},
       {.gradient = {floats({0.25, 1, -1.25})}}},
  };
}
const RowTable kSoftmaxTable(softmax_rows);

Rows loss_rows() {
  constexpr const char* kDense = "SoftmaxCrossEntropyWithLogits";
  constexpr const char* kSparse = "SparseSoftmaxCrossEntropyWithLogits";
  constexpr const char* kBinary = "sigmoid_cross_entropy";
  const RowBuilder dense = [](const Outputs& in) { return softmax_cross_entropy(in[0], in[1]); };
  const RowBuilder sparse = [](const Outputs& in) {
    return sparse_softmax_cross_entropy(in[0], in[1]);
  };
  const RowBuilder binary = [](const Outputs& in) { return sigmoid_cross_entropy(in[0], in[1]); };
  const Tensor logits = two_rows_of_logits(), deep = two_rows_of_logits({1, 2, 2});
  const Tensor masked = floats({1, 3}, {0, -kInf, kLn3}), pull = floats({1, 3}, {0.25, 0, -0.25});
  const Tensor none = floats({0, 3}, {});
  return {
      {kDense,
       "both outputs",
       {logits, floats({2, 2}, {1, 0, 0.5, 2})},
       {floats({kLn4, 2.5 * kLn2}), floats({2, 2}, {-0.75, 0.75, 0, -1.5})}},
      {kDense,
       "a masked class",
       {masked, floats({1, 3}, {0, 0, 1})},
       {floats({kLn4 - kLn3})},
       {.gradient = {pull}, .build = dense}},
      {kDense,
       "labels that do not sum to 1",
       {floats({2, 2}, {0, kLn3, 0, kLn3}), floats({2, 2}, {0, 0, 1, 1})},
       {floats({0, 2 * kLn4 - kLn3})},
       {.gradient = {floats({2, 2}, {0, 0, -0.5, 0.5})}, .build = dense}},
      {kDense,
       "one example",
       {floats({0, kLn3}), floats({1, 0})},
       {floats(kLn4)},
       {.build = dense}},
      {kDense,
       "two leading axes",
       {deep, floats({1, 2, 2}, {1, 0, 0, 1})},
       {floats({1, 2}, {kLn4, kLn2})},
       {.build = dense}},
      {kDense, "no examples", {none, none}, {floats({}), none}},
      {kDense, "one row of labels", {logits, floats({1, 0})}, {floats({kLn4, kLn2})}},
      {kDense, "one logit for all classes", {ramp({2, 1}), ramp({1, 2})}, {filled({2}, 3 * kLn2)}},
      {kDense, "classes differ", {logits, ramp({2, 3})}, {}, {.error = "do not broadcast"}},
      {kDense, "not a matrix", {ramp({2}), ramp({2})}, {}, {.error = "must make a matrix"}},
      {kDense,
       "the function does not broadcast",
       {logits, ramp({2, 1})},
       {},
       {.build = dense, .error = "must have the shape"}},
      {kDense,
       "leading axes differ",
       {deep, ramp({2, 1, 2})},
       {},
       {.build = dense, .error = "must have the shape"}},

      {kSparse,
       "both outputs",
       {logits, indices({0, 1})},
       {floats({kLn4, kLn2}), floats({2, 2}, {-0.75, 0.75, 0.5, -0.5})}},
      {kSparse,
       "a masked class",
       {masked, indices({2})},
       {floats({kLn4 - kLn3})},
       {.gradient = {pull}, .build = sparse}},
      {kSparse,
       "does not underflow",
       {floats({1, 2}, {500, -500}), indices({1})},
       {floats({1000})},
       {.gradient = {floats({1, 2}, {1, -1})}, .build = sparse}},
      {kSparse, "one example", {floats({0, kLn3}), indices(0)}, {floats(kLn4)}, {.build = sparse}},
      {kSparse,
       "two leading axes",
       {deep, indices({1, 2}, {0, 1})},
       {floats({1, 2}, {kLn4, kLn2})},
       {.build = sparse}},
      {kSparse,
       "labels as bytes",
       {logits, ints({0, 1}).cast(DType::kUInt8)},
       {floats({kLn4, kLn2})},
       {.build = sparse, .values_only = true}},
      {kSparse, "no examples", {none, indices({})}, {floats({}), none}},
      {kSparse, "no classes", {floats({1, 0}, {}), indices({0})}, {}, {.error = "label 0"}},
      {kSparse, "a label too large", {logits, indices({0, 2})}, {}, {.error = "label 2 at [1]"}},
      {kSparse, "a negative label", {logits, indices({-1, 0})}, {}, {.error = "label -1 at [0]"}},
      {kSparse, "batches differ", {logits, indices({0})}, {}, {.error = "one for each row"}},
      {kSparse,
       "leading axes differ",
       {deep, indices({2, 1}, {0, 1})},
       {},
       {.build = sparse, .error = "must have the shape"}},

      {kBinary,
       "smooth at 0",
       {floats({0, kLn3, -kLn3}), floats({1, 0, 0.5})},
       {floats({kLn2, kLn4, kLn4 - kLn3 / 2})},
       {.build = binary}},
      {kBinary,
       "one label for all",
       {floats({0, kLn3}), floats(0)},
       {floats({kLn2, kLn4})},
       {.build = binary}},
      {kBinary,
       "does not cancel",
       {floats({40, -40}), floats({1, 0})},
       {filled({2}, std::exp(-40))},
       {.gradient = {floats({-std::exp(-40), std::exp(-40)})}, .build = binary, .relative = true}},
      {kBinary,
       "at its ends",
       {floats({kInf, -kInf, -200}), floats({1, 0, 1})},
       {floats({0, 0, 200})},
       {.gradient = {floats({0, 0, -1})}, .build = binary}},
      {kBinary,
       "does not broadcast",
       {ramp({2, 1}), ramp({2})},
       {},
       {.build = binary, .error = "must have the shape", .static_shapes = true}},

      {"L2Loss", "a matrix", {ramp({2, 2})}, {floats(15)}},
      {"L2Loss", "a scalar", {floats(-3)}, {floats(4.5)}},
      {"L2Loss", "of nothing", {none}, {floats(0)}},
  };
}
const RowTable kLossTable(loss_rows);

TEST(CrossEntropies, HaveSecondDerivatives) {
  const Graph graph;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Output logits = placeholder(graph, dtype), logit = placeholder(graph, dtype);
    const Feeds feeds{{logits, floats({1, 2}, {0, kLn3}).cast(dtype)}, {logit, 0}};
    const Output slopes = gradient(sparse_softmax_cross_entropy(logits, {0}), logits);
    expect_value(gradient(slopes * Input{1, 0}, logits),
                 floats({1, 2}, {3.0 / 16, -3.0 / 16}).cast(dtype), feeds);
    const Output slope = gradient(sigmoid_cross_entropy(logit, 1), logit);
    expect_value(stack({slope, gradient(slope, logit)}), floats({-0.5, 0.25}).cast(dtype), feeds);
  }
}

TEST(CrossEntropies, KeepTheKnownLeadingSizes) {
  const Graph graph;
  const Output logits = placeholder(graph, DType::kFloat32, {-1, 5, -1, 3});
  const Output labels = placeholder(graph, DType::kInt64);
  EXPECT_EQ(sparse_softmax_cross_entropy(logits, labels).shape(), Shape({-1, 5, -1}));
  EXPECT_EQ(softmax_cross_entropy(logits, logits).shape(), Shape({-1, 5, -1}));
}

TEST(CrossEntropies, LeaveNoTraceOfAMistake) {
  const Graph graph;
  const Output logits = placeholder(graph, DType::kFloat32, {2, 1, 3}, "logits");
  expect_invalid(
      [&] {
        sparse_softmax_cross_entropy(logits, {0, 1});
      },
      {"sparse_softmax_cross_entropy", "int32[2]", "[2,1]"});
  expect_invalid([&] { softmax(logits, 3); }, {"softmax", "\"logits\"", "no axis 3"});
  EXPECT_EQ(graph.operations().size(), 1);
}

}  // namespace
}  // namespace ebb::test
