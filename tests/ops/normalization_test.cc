#include <gtest/gtest.h>

#include <cmath>

#include "ebb/ebb.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

Rows bias_rows() {
  const RowOptions first{.attrs = {{"data_format", std::string("NCHW")}}};
  const Tensor bias = floats({10, 20});
  return {
      {"BiasAdd", "channels last", {ramp({2, 2}), bias}, {floats({2, 2}, {11, 22, 13, 24})}},
      {"BiasAdd",
       "channels first",
       {ramp({1, 2, 2}), bias},
       {floats({1, 2, 2}, {11, 12, 23, 24})},
       first},
      {"BiasAdd", "an empty batch", {ramp({0, 2}), bias}, {ramp({0, 2})}},
      {"BiasAdd", "does not broadcast", {ramp({2, 2}), ramp({1})}, {}, {.error = "2 channels"}},
      {"BiasAdd", "to a vector", {ramp({2}), bias}, {}, {.error = "rank 2 or more"}},
      {"BiasAdd",
       "an unknown format",
       {ramp({2, 2}), bias},
       {},
       {.attrs = {{"data_format", std::string("HWCN")}}, .error = "HWCN"}},
      {"BiasAddGrad", "channels last", {ramp({1, 2, 2})}, {floats({4, 6})}},
      {"BiasAddGrad", "channels first", {ramp({1, 2, 2})}, {floats({3, 7})}, first},
  };
}
const RowTable kBiasTable(bias_rows);

Rows batch_norm_rows() {
  const char* norm = "FusedBatchNormV3";
  // The two channels have means 2 and 1, and variances 1 and 13: with epsilon, 4 and 16.
  const Tensor x = floats({2, 1, 1, 2}, {1, 1 - std::sqrt(13), 3, 1 + std::sqrt(13)});
  const Tensor y = floats({2, 1, 1, 2}, {9, 20 - std::sqrt(13), 11, 20 + std::sqrt(13)});
  const Tensor gain = floats({2, 4}), bias = floats({10, 20}), one = floats({1});
  const Tensor mean = floats({2, 1}), variance = floats({1, 13});
  const RowInput none = fixed(ramp({0}));
  return {
      {norm,
       "training",
       {x, gain, bias, none, none},
       {y, mean, floats({2, 26}), mean, variance},
       {.attrs = {{"epsilon", 3.0}}}},
      {norm,
       "inference",
       {x, gain, bias, mean, variance},
       {y, mean, variance},
       {.attrs = {{"epsilon", 3.0}, {"is_training", false}}}},
      {norm,
       "running averages",
       {x, gain, bias, floats({6, 5}), floats({2, 2})},
       {y, floats({5, 4}), floats({2, 8})},
       {.attrs = {{"epsilon", 3.0}, {"exponential_avg_factor", 0.25}}}},
      {norm,
       "channels first",
       {floats({1, 2, 1, 2}, {1, 3, 7, 5}), gain, bias, none, none},
       {floats({1, 2, 1, 2}, {9, 11, 22, 18})},
       {.attrs = {{"epsilon", 3.0}, {"data_format", std::string("NCHW")}}}},
      {norm,
       "volumes of one element",
       {ramp({1, 1, 1, 1, 1}), one, one, none, none},
       {ramp({1, 1, 1, 1, 1}), one, floats({0})},
       {.attrs = {{"epsilon", 1.0}, {"data_format", std::string("NDHWC")}}}},
      {norm, "not images", {ramp({2, 2}), gain, bias, none, none}, {}, {.error = "rank 4"}},
      {norm, "too few gains", {x, one, bias, none, none}, {}, {.error = "2 channels"}},
      {norm,
       "inference without moments",
       {x, gain, bias, none, none},
       {},
       {.attrs = {{"is_training", false}}, .error = "2 channels"}},
      {norm,
       "a negative epsilon",
       {x, gain, bias, none, none},
       {},
       {.attrs = {{"epsilon", -1.0}}, .error = "epsilon"}},
  };
}
const RowTable kBatchNormTable(batch_norm_rows);

Rows layer_norm_rows() {
  const RowBuilder build = [](const Outputs& in) { return layer_norm(in[0], in[1], in[2], 3); };
  const Tensor gain = floats({2, 4}), bias = floats({10, 20});
  return {
      {"layer_norm",
       "each row",
       {floats({2, 2}, {1, 3, 7, 5}), gain, bias},
       {floats({2, 2}, {9, 22, 11, 18})},
       {.build = build}},
      {"layer_norm",
       "far from zero",
       {floats({30001, 30003}), gain, bias},
       {floats({9, 22})},
       {.build = build, .values_only = true}},
      {"layer_norm", "no rows", {ramp({0, 2}), gain, bias}, {ramp({0, 2})}, {.build = build}},
      {"layer_norm",
       "too many gains",
       {ramp({2, 2}), ramp({3}), bias},
       {},
       {.build = build, .error = "layer_norm"}},
  };
}
const RowTable kLayerNormTable(layer_norm_rows);

TEST(LayerNorm, RefusesAGainThatWouldBroadcastItsInput) {
  const Graph g;
  const Output x = ones(g, {3}), column = ones(g, {3, 1});
  expect_invalid([&] { layer_norm(x, column, x); }, {"layer_norm", "float32[3,1]"});
}

TEST(BatchNorm, GivesTheMomentsItFoundOrWasGiven) {
  const Graph g;
  const Output x = constant(g, floats({2, 1, 1, 1}, {1, 3})), one = constant(g, floats({1}));
  const BatchNormResult training = batch_norm(x, one, one, {.epsilon = 0});
  expect_value(flatten(training.y), floats({0, 2}));
  expect_value(training.moments.mean, floats({2}));
  expect_value(training.moments.variance, floats({2}));

  const Moments given{one, 4 * one};
  const BatchNormResult inference = batch_norm(x, one, one, {.moments = given, .epsilon = 0});
  expect_value(flatten(inference.y), floats({1, 2}));
  expect_value(inference.moments.variance, floats({4}));
}

TEST(BatchNorm, GivesZeroGradientsForAnEmptyBatch) {
  const Graph g;
  const Output gain = constant(g, floats({1})), bias = constant(g, floats({0}));
  const Output y = batch_norm(constant(g, ramp({0, 2, 2, 1})), gain, bias).y;
  expect_value(gradient(y, gain), floats({0}));
  expect_value(gradient(y, bias), floats({0}));
}

}  // namespace
}  // namespace ebb::test
