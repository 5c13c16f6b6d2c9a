#include "conformance/json_values.h"

namespace ebb::test {
namespace {

DType dtype_of(const Json& name) {
  static const std::map<std::string, DType> kTypes{
      {"float32", DType::kFloat32}, {"float64", DType::kFloat64}, {"int32", DType::kInt32},
      {"int64", DType::kInt64},     {"uint8", DType::kUInt8},     {"bool", DType::kBool}};
  return kTypes.at(name.get<std::string>());
}

Shape shape_of(const Json& dims) {
  return dims.is_null() ? Shape::unknown() : Shape(dims.get<std::vector<int64_t>>());
}

template <class T>
T element_of(const Json& value) {
  if (value.is_string()) return static_cast<T>(std::stod(value.get<std::string>()));
  if (value.is_boolean()) return static_cast<T>(value.get<bool>());
  return value.is_number_float() ? static_cast<T>(value.get<double>())
                                 : static_cast<T>(value.get<int64_t>());
}

Attr attr_of(const std::string& tag, const Json& value) {
  if (tag == "int") return value.get<int64_t>();
  if (tag == "float") return element_of<double>(value);
  if (tag == "bool") return value.get<bool>();
  if (tag == "string") return value.get<std::string>();
  if (tag == "type") return dtype_of(value);
  if (tag == "shape") return shape_of(value);
  if (tag == "ints") return value.get<std::vector<int64_t>>();
  return tensor_of(value);
}

}  // namespace

Tensor tensor_of(const Json& tensor) {
  Tensor result = Tensor::zeros(dtype_of(tensor["dtype"]), shape_of(tensor["shape"]));
  with_element_type(result.dtype(), [&]<class T>(T) {
    const Json& data = tensor["data"];
    std::transform(data.begin(), data.end(), result.mutable_values<T>().begin(), element_of<T>);
  });
  return result;
}

Attrs attrs_of(const Json& node) {
  Attrs attrs;
  for (const auto& [name, tagged] : node["attrs"].items()) {
    attrs.emplace(name, attr_of(tagged.begin().key(), tagged.begin().value()));
  }
  return attrs;
}

}  // namespace ebb::test
