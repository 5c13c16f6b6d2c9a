// Tensors and attributes, as the conformance cases spell them.
#pragma once

#include <nlohmann/json.hpp>

#include "ebb/graph.h"

namespace ebb::test {

using Json = nlohmann::json;

template <class F>
auto with_element_type(DType dtype, F f) {
  switch (dtype) {
    case DType::kFloat32:
      return f(float{});
    case DType::kFloat64:
      return f(double{});
    case DType::kInt32:
      return f(int32_t{});
    case DType::kInt64:
      return f(int64_t{});
    case DType::kUInt8:
      return f(uint8_t{});
    default:
      return f(bool{});
  }
}

Tensor tensor_of(const Json& tensor);
Attrs attrs_of(const Json& node);

}  // namespace ebb::test
