#include "backends/values.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/reference/reference.h"
#include "ir/random.h"
#include "tensor/access.h"

namespace ebb::test {

Tensor noise(DType dtype, const ir::Dims& dims, uint64_t seed) {
  Tensor tensor = Tensor::zeros(DType::kFloat64, dims);
  const uint64_t key = ir::mix(seed);
  uint64_t index = 0;
  for (double& x : tensor.mutable_values<double>()) {
    x = 2 * ir::uniform<double>(key, index++) - 1;
    if (is_integer(dtype)) x = std::floor(100 * x);
    if (dtype == DType::kBool) x = x < 0 ? 0 : 1;
  }
  return (is_integer(dtype) ? tensor.cast(DType::kInt64) : tensor).cast(dtype);
}

Tensor reference_value(ir::Value value) {
  const ir::Node& node = value.node();
  std::vector<Tensor> operands;
  operands.reserve(node.operands.size());
  for (const ir::Id id : node.operands) operands.push_back(reference_value({value.builder, id}));
  return reference::evaluate(node, operands);
}

testing::AssertionResult close_to(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (TensorAccess::identical(actual, expected)) return testing::AssertionSuccess();
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape() ||
      !is_floating(actual.dtype())) {
    return testing::AssertionFailure() << actual << " should be " << expected;
  }
  const std::vector<double> got = actual.cast(DType::kFloat64).to_vector<double>();
  const std::vector<double> wanted = expected.cast(DType::kFloat64).to_vector<double>();
  for (size_t i = 0; i < got.size(); ++i) {
    const double a = got[i], b = wanted[i];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    if (std::isfinite(b) && std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b))) continue;
    return testing::AssertionFailure()
           << fmt::format("element {} of {} is {}, but should be {}", i, actual.shape(), a, b);
  }
  return testing::AssertionSuccess();
}

}  // namespace ebb::test
