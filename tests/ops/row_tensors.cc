// Writing and comparing the tensors of rows.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "ops/row_runner.h"

namespace ebb::test {
namespace {

template <class T>
Tensor vector_of(std::initializer_list<T> values) {
  return Tensor({static_cast<int64_t>(values.size())}, values);
}

bool is_close(double got, double expected, double allowed, bool relative) {
  if (std::isnan(expected)) return std::isnan(got);
  if (std::isinf(expected)) return got == expected;
  const double scale = relative ? std::abs(expected) : std::max(1.0, std::abs(expected));
  return std::abs(got - expected) <= allowed * scale;
}

}  // namespace

Tensor floats(double value) { return value; }
Tensor floats(std::initializer_list<double> values) { return vector_of(values); }
Tensor floats(const Shape& shape, std::initializer_list<double> values) { return {shape, values}; }
Tensor ints(int32_t value) { return value; }
Tensor ints(std::initializer_list<int32_t> values) { return vector_of(values); }
Tensor ints(const Shape& shape, std::initializer_list<int32_t> values) { return {shape, values}; }
Tensor longs(int64_t value) { return value; }
Tensor longs(std::initializer_list<int64_t> values) { return vector_of(values); }
Tensor longs(const Shape& shape, std::initializer_list<int64_t> values) { return {shape, values}; }
Tensor bools(bool value) { return value; }
Tensor bools(std::initializer_list<bool> values) { return vector_of(values); }
Tensor bools(const Shape& shape, std::initializer_list<bool> values) { return {shape, values}; }

Tensor ramp(const Shape& shape) {
  std::vector<double> values(shape.elements());
  std::iota(values.begin(), values.end(), 1.0);
  return {shape, values};
}

Tensor filled(const Shape& shape, double value) {
  return {shape, std::vector<double>(shape.elements(), value)};
}

Tensor noise(const Shape& shape, int seed) {
  // Unlike the standard's distributions, its engines give the same numbers everywhere.
  std::mt19937 engine(seed);
  std::vector<double> values(shape.elements());
  for (double& value : values) value = std::ldexp(static_cast<double>(engine()) + 0.5, -31) - 1;
  return {shape, values};
}

std::string difference(const Tensor& got, const Tensor& expected, double tolerance, bool relative) {
  const auto both = [&] { return fmt::format("got {}, expected {}", got, expected); };
  if (got.dtype() != expected.dtype() || got.shape() != expected.shape()) return both();
  if (got.dtype() == DType::kString) {
    return got.to_vector<std::string>() == expected.to_vector<std::string>() ? "" : both();
  }
  if (!is_floating(got.dtype())) {
    return std::ranges::equal(got.bytes(), expected.bytes()) ? "" : both();
  }
  const double allowed = tolerance * (got.dtype() == DType::kFloat64 ? 1e-9 : 1e-5);
  const auto ours = got.cast(DType::kFloat64).to_vector<double>();
  const auto theirs = expected.cast(DType::kFloat64).to_vector<double>();
  for (size_t i = 0; i < ours.size(); ++i) {
    if (!is_close(ours[i], theirs[i], allowed, relative)) {
      return fmt::format("element {} is {}, not {}: {}", i, ours[i], theirs[i], both());
    }
  }
  return "";
}

void expect_near(const Tensor& got, const Tensor& expected, double tolerance) {
  const std::string problem = difference(got, expected, tolerance, /*relative=*/false);
  if (!problem.empty()) ADD_FAILURE() << problem;
}

}  // namespace ebb::test
