#include <cmath>

#include "ebb/ops/nn.h"
#include "ops/rows.h"

namespace ebb::test {
namespace {

double gelu_by_tanh(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::acos(-1)) * (x + 0.044715 * x * x * x)));
}

Rows activation_rows() {
  const double ln2 = std::log(2), ln3 = std::log(3), phi1 = 0.8413447460685429;
  const double scale = 1.0507009873554805, depth = 1.7580993408473766;
  const Tensor zero = floats(0), far = floats({-200, 200});
  const RowBuilder exact = [](const Outputs& in) { return gelu(in[0]); };
  const RowBuilder rough = [](const Outputs& in) { return gelu(in[0], {.approximate = true}); };
  const RowBuilder swish = [](const Outputs& in) { return silu(in[0]); };
  Rows rows = {
      {"Relu", "floats", {floats({-1, 2})}, {floats({0, 2})}},
      {"Relu", "flat at 0", {zero}, {zero}, {.gradient = {zero}}},
      {"Relu", "integers", {ints({-1, 2})}, {ints({0, 2})}},
      {"Relu6", "floats", {floats({-1, 2, 7})}, {floats({0, 2, 6})}},
      {"Relu6",
       "flat at 0 and 6",
       {floats({0, 6})},
       {floats({0, 6})},
       {.gradient = {floats({0, 0})}}},
      {"LeakyRelu", "by default", {floats({-1, 2})}, {floats({-0.2, 2})}},
      {"LeakyRelu",
       "a negative slope",
       {floats({-1, 2})},
       {floats({1.5, 2})},
       {.build = [](const Outputs& in) { return leaky_relu(in[0], -1.5); }}},
      {"LeakyRelu",
       "leaks at 0",
       {zero},
       {zero},
       {.attrs = {{"alpha", 0.25}}, .gradient = {floats(0.25)}}},
      {"Elu", "floats", {floats({-ln2, 2})}, {floats({-0.5, 2})}},
      {"Elu",
       "with alpha",
       {floats({-ln2, 2})},
       {floats({-1.5, 2})},
       {.build = [](const Outputs& in) { return elu(in[0], 3); }}},
      {"Elu", "does not overflow", {far}, {floats({-1, 200})}, {.gradient = {floats({0, 1})}}},
      {"Selu", "floats", {floats({-ln2, 2})}, {floats({-depth / 2, 2 * scale})}},
      {"Selu", "takes the right side at 0", {zero}, {zero}, {.gradient = {floats(scale)}}},
      {"Selu",
       "does not overflow",
       {far},
       {floats({-depth, 200 * scale})},
       {.gradient = {floats({0, scale})}}},
      {"Softplus", "smooth at 0", {floats({0, ln2, -ln2})}, {floats({ln2, ln3, ln3 - ln2})}},
      {"Softplus", "does not overflow", {far}, {floats({0, 200})}, {.gradient = {floats({0, 1})}}},
      {"Softplus",
       "keeps its tail",
       {floats(-40)},
       {floats(std::exp(-40))},
       {.gradient = {floats(std::exp(-40))}, .relative = true}},
      {"Softsign", "floats", {floats({-3, 1})}, {floats({-0.75, 0.5})}},
      {"Softsign",
       "at its ends",
       {floats({-kInf, 0, kInf})},
       {floats({-1, 0, 1})},
       {.gradient = {floats({0, 1, 0})}}},
      {"Tanh", "floats", {floats({0, ln2, -ln3})}, {floats({0, 0.6, -0.8})}},
      {"Tanh", "accurate near 0", {floats(1e-20)}, {floats(1e-20)}, {.relative = true}},
      {"Tanh", "saturates", {far}, {floats({-1, 1})}, {.gradient = {floats({0, 0})}}},
      {"TanhGrad", "floats", {floats({0.5, 0}), floats({2, 3})}, {floats({1.5, 3})}},
      {"Sigmoid", "floats", {floats({0, ln3, -ln3})}, {floats({0.5, 0.75, 0.25})}},
      {"Sigmoid", "saturates", {far}, {floats({0, 1})}, {.gradient = {floats({0, 0})}}},
      {"SigmoidGrad", "floats", {floats({0.5, 0}), floats({2, 3})}, {floats({0.5, 0})}},
      {"silu",
       "floats",
       {floats({0, ln3, -ln3})},
       {floats({0, 0.75 * ln3, -0.25 * ln3})},
       {.build = swish}},
      {"silu",
       "does not overflow",
       {far},
       {floats({0, 200})},
       {.gradient = {floats({0, 1})}, .build = swish}},
      {"gelu", "exact", {floats({-1, 0, 1})}, {floats({phi1 - 1, 0, phi1})}, {.build = exact}},
      {"gelu",
       "keeps its tail",
       {floats(-8)},
       {floats(-8 * 6.220960574271785e-16)},
       {.build = exact, .relative = true}},
      {"gelu",
       "by tanh",
       {floats({-1, 0, 2})},
       {floats({gelu_by_tanh(-1), 0, gelu_by_tanh(2)})},
       {.build = rough}},
      {"gelu",
       "by tanh, far out",
       {far},
       {floats({0, 200})},
       {.gradient = {floats({0, 1})}, .build = rough}},
      {"gelu", "of integers", {ints(1)}, {}, {.build = exact, .error = "gelu"}},
  };
  for (const auto& [name, build] : {std::pair{"silu", swish}, {"gelu", exact}, {"gelu", rough}}) {
    rows.push_back({name,
                    "vanishes on the left",
                    {floats({-kInf, -1e30, kNan})},
                    {floats({0, 0, kNan})},
                    {.gradient = {floats({0, 0, kNan})}, .build = build}});
    rows.push_back({name,
                    "has a slope of 1 on the right",
                    {floats({1e30, kInf})},
                    {floats({1e30, kInf})},
                    {.gradient = {filled({2}, 1)}, .build = build}});
  }
  return rows;
}
const RowTable kActivationTable(activation_rows);

}  // namespace
}  // namespace ebb::test
