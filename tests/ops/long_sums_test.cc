// Every way of adding up many float32 numbers. A running total of tenths is 1% out after a million.
#include <gtest/gtest.h>

#include "ebb/ebb.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

TEST(LongSums, GiveTheMeanOfTwentyMillionRows) {
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {20'000'000, 2});
  Tensor tenths = Tensor::zeros(x.dtype(), x.shape());
  for (float& element : tenths.mutable_values<float>()) element = 0.1F;
  expect_value(reduce_mean(x, 0) * 10, Tensor({2}, {1.0F, 1.0F}), {{x, tenths}});
}

TEST(LongSums, KeepTheirAccuracyInEveryOpThatAdds) {
  constexpr int64_t kRows = 1'000'000;
  const Graph g;
  const Output x = placeholder(g, DType::kFloat32, {kRows, 2}), column = flatten(transpose(x)[0]);
  const Output ids = zeros(g, {kRows}, DType::kInt32), images = reshape(x, {1, 1000, 1000, 2});
  const Output bias = placeholder_with_default(zeros(g, {2}), {2});
  const Output table = placeholder_with_default(zeros(g, {1, 2}), {1, 2});
  const Output filter = placeholder_with_default(ones(g, {1, 1, 2, 1}), {1, 1, 2, 1});
  const Variable kept = variable(g, "kept", zeros(g, {1, 2}));
  const auto back = [&](const Output& y, const Output& to) {
    return *gradients(y, {to}, {.grad_ys = {x}})[0];
  };
  const std::pair<const char*, Output> totals[] = {
      {"along the last axis", reduce_sum(transpose(x), 1)},
      {"over everything", reduce_sum(x) / 2},
      {"a scan of columns", cumsum(x, 0)[-1]},
      {"a scan of a row, backward", cumsum(column, 0, {.reverse = true})[0]},
      {"segments", unsorted_segment_sum(x, ids, 1)},
      {"segments of scalars", unsorted_segment_sum(column, ids, 1)},
      {"a scatter", scatter_nd(expand_dims(ids, 1), x, {1, 2})},
      {"a scatter into a variable", kept.scatter_add(ids, x)},
      {"the gradient of a broadcast", back(x + bias, bias)},
      {"the gradient of a bias", back(bias_add(x, bias), bias)},
      {"the gradient of a tiling", back(tile(table, {kRows, 1}), table)},
      {"the gradient of a gather", back(gather(table, ids), table)},
      {"a product", matmul(x, ones_like(x), {.transpose_a = true})},
      {"the gradient of a filter", gradient(conv2d(images, filter), filter)},
      {"a wide window", avg_pool2d(images, {.window = 1000}) * kRows},
  };
  const Feeds tenths{{x, filled(x.shape(), 0.1).cast(x.dtype())}};
  for (const auto& [why, total] : totals) {
    SCOPED_TRACE(why);
    expect_value(total / (0.1 * kRows), filled(total.shape(), 1).cast(x.dtype()), tenths);
  }
}

}  // namespace
}  // namespace ebb::test
