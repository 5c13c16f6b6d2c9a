// The messages of the primitives that can fail.
#include "ir/failures.h"

#include "tensor/fail.h"

namespace ebb::ir {

void fail_check(const Check& check, int32_t origin, const Tensor& values, int64_t index) {
  const Tensor element = values.reshape({-1}).rows(index, index + 1).reshape({});
  fail_check(check, origin, element, index, values.shape().to_vector());
}

void fail_check(const Check& check, int32_t origin, const Tensor& element, int64_t index,
                const Dims& dims) {
  std::string value = to_string(element);
  value.erase(0, value.find(' ') + 1);  // The dtype and shape.

  std::string message = check.message;
  const auto fill = [&](std::string_view field, const std::string& text) {
    if (const size_t at = message.rfind(field); at != std::string::npos) {
      message.replace(at, field.size(), text);
    }
  };
  fill("{value}", value);
  fill("{index}", listed(unravel(index, dims)));
  throw Failure(origin, message);
}

void fail_pivot(const Node& node, int64_t matrix, const BadPivot& pivot) {
  const Dims position = unravel(matrix, Dims(node.dims.begin(), node.dims.end() - 2));
  const std::string which =
      position.empty() ? "the matrix" : fmt::format("matrix {} of the batch", listed(position));
  const bool cholesky = node.as<Factorize>()->mode == Factorize::Mode::kCholesky;
  // Adding 0 turns -0 into 0, whose sign would depend on the order of the arithmetic.
  throw Failure(node.origin, fmt::format("{} is {}: pivot {} is {:g}.", which,
                                         cholesky ? "not positive definite" : "singular",
                                         pivot.index, pivot.value + 0.0));
}

}  // namespace ebb::ir
