#include "graph_def/values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/fail.h"

namespace ebb::graph_def {
namespace {

static_assert(std::endian::native == std::endian::little, "tensor_content is little-endian.");

constexpr std::array<std::pair<DType, proto::DataType>, 9> kTensorTypes{{
    {DType::kFloat32, proto::DT_FLOAT},
    {DType::kFloat64, proto::DT_DOUBLE},
    {DType::kInt32, proto::DT_INT32},
    {DType::kInt64, proto::DT_INT64},
    {DType::kUInt8, proto::DT_UINT8},
    {DType::kBool, proto::DT_BOOL},
    {DType::kString, proto::DT_STRING},
    {DType::kBFloat16, proto::DT_BFLOAT16},
    {DType::kFloat16, proto::DT_HALF},
}};

template <class T, class Values>
void fill_from_list(std::span<T> elements, const Values& values) {
  const auto given = static_cast<size_t>(values.size());
  if (given > elements.size()) {
    fail("a tensor of {} elements lists {} values.", elements.size(), given);
  }
  for (size_t i = 0; given > 0 && i < elements.size(); ++i) {
    elements[i] = static_cast<T>(values[static_cast<int>(std::min(i, given - 1))]);
  }
}

void read_lists(const proto::TensorProto& from, Tensor& to) {
  switch (to.dtype()) {
    case DType::kFloat32:
      return fill_from_list(to.mutable_values<float>(), from.float_val());
    case DType::kFloat64:
      return fill_from_list(to.mutable_values<double>(), from.double_val());
    case DType::kInt32:
      return fill_from_list(to.mutable_values<int32_t>(), from.int_val());
    case DType::kInt64:
      return fill_from_list(to.mutable_values<int64_t>(), from.int64_val());
    case DType::kUInt8:
      return fill_from_list(to.mutable_values<uint8_t>(), from.int_val());
    case DType::kBool:
      return fill_from_list(to.mutable_values<bool>(), from.bool_val());
    case DType::kString:
      return fill_from_list(to.mutable_values<std::string>(), from.string_val());
    default:  // Each int holds the bits of one.
      std::vector<uint16_t> bits(to.size());
      fill_from_list(std::span(bits), from.half_val());
      std::ranges::copy(std::as_bytes(std::span(bits)), to.mutable_bytes().begin());
  }
}

// Of whichever dtype.
int64_t listed_count(const proto::TensorProto& tensor) {
  return std::max({tensor.float_val_size(), tensor.double_val_size(), tensor.int_val_size(),
                   tensor.int64_val_size(), tensor.bool_val_size(), tensor.string_val_size(),
                   tensor.half_val_size()});
}

// All the lengths, as varints, and then all the characters.
void read_packed_strings(std::string_view content, std::span<std::string> strings) {
  std::vector<uint64_t> lengths(strings.size());
  for (uint64_t& length : lengths) {
    for (int shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      if (content.empty() || shift > 28) fail("a tensor's content lacks its strings' lengths.");
      byte = static_cast<unsigned char>(content[0]);
      content.remove_prefix(1);
      length |= static_cast<uint64_t>(byte & 0x7F) << shift;
    }
  }
  for (size_t i = 0; i < strings.size(); ++i) {
    if (lengths[i] > content.size()) fail("a tensor's content ends within string {}.", i);
    strings[i] = content.substr(0, lengths[i]);
    content.remove_prefix(lengths[i]);
  }
  if (!content.empty()) fail("a tensor's content has {} bytes past its strings.", content.size());
}

void read_content(std::string_view content, Tensor& to) {
  if (to.dtype() == DType::kString) {
    return read_packed_strings(content, to.mutable_values<std::string>());
  }
  const std::span<std::byte> bytes = to.mutable_bytes();
  if (bytes.size() != content.size()) {
    fail("a tensor of {} needs {} bytes, but its content has {}.",
         ebb::type_name(to.dtype(), to.shape()), bytes.size(), content.size());
  }
  std::memcpy(bytes.data(), content.data(), bytes.size());
  if (to.dtype() != DType::kBool) return;
  for (std::byte& flag : bytes) flag = std::byte{flag != std::byte{0}};
}

template <class T, class Values, class Convert>
std::optional<Attr> list_attr(const Values& values, const Convert& convert) {
  std::vector<T> list;
  for (const auto& value : values) {
    const std::optional<T> converted = convert(value);
    if (!converted) return std::nullopt;
    list.push_back(*converted);
  }
  return list;
}

std::optional<Tensor> tensor_if_held(const proto::TensorProto& tensor) {
  return to_dtype(tensor.dtype()) ? std::optional(to_tensor(tensor)) : std::nullopt;
}

std::optional<Attr> to_list_attr(const proto::AttrValue::ListValue& list) {
  const auto same = [](const auto& value) { return value; };
  const auto dtype = [](int type) { return to_dtype(static_cast<proto::DataType>(type)); };
  if (list.func_size() > 0) return std::nullopt;
  if (list.s_size() > 0) return list_attr<std::string>(list.s(), same);
  if (list.f_size() > 0) return list_attr<double>(list.f(), same);
  if (list.b_size() > 0) return list_attr<bool>(list.b(), same);
  if (list.type_size() > 0) return list_attr<DType>(list.type(), dtype);
  if (list.shape_size() > 0) return list_attr<Shape>(list.shape(), to_shape);
  if (list.tensor_size() > 0) return list_attr<Tensor>(list.tensor(), tensor_if_held);
  return list_attr<int64_t>(list.i(), same);
}

// Sets a single value, or appends to a list.
struct AttrWriter {
  void operator()(int64_t x) const { list ? list->add_i(x) : value.set_i(x); }
  void operator()(bool x) const { list ? list->add_b(x) : value.set_b(x); }
  void operator()(const std::string& x) const { list ? list->add_s(x) : value.set_s(x); }
  void operator()(double x) const {
    list ? list->add_f(static_cast<float>(x)) : value.set_f(static_cast<float>(x));
  }
  void operator()(DType x) const {
    list ? list->add_type(to_proto(x)) : value.set_type(to_proto(x));
  }
  void operator()(const Shape& x) const {
    *(list ? list->add_shape() : value.mutable_shape()) = to_proto(x);
  }
  void operator()(const Tensor& x) const {
    *(list ? list->add_tensor() : value.mutable_tensor()) = to_proto(x);
  }
  void operator()(const Function& /*x*/) const {
    fail(Error::Code::kUnimplemented, "a function can be written only as part of its operation.");
  }
  template <class T>
  void operator()(const std::vector<T>& all) const {
    const AttrWriter appender{value, value.mutable_list()};
    for (const auto& x : all) appender(static_cast<const T&>(x));
  }

  proto::AttrValue& value;
  proto::AttrValue::ListValue* list = nullptr;
};

}  // namespace

proto::DataType without_ref(proto::DataType type) {
  constexpr int kRef = proto::DT_FLOAT_REF - proto::DT_FLOAT;
  return type > kRef ? static_cast<proto::DataType>(type - kRef) : type;
}

std::string type_name(proto::DataType type) {
  if (!proto::DataType_IsValid(type)) return fmt::format("dtype {}", static_cast<int>(type));
  return proto::DataType_Name(type);
}

std::optional<DType> to_dtype(proto::DataType type) {
  for (const auto& [own, theirs] : kTensorTypes) {
    if (theirs == without_ref(type)) return own;
  }
  return std::nullopt;
}

Shape to_shape(const proto::TensorShapeProto& shape) {
  if (shape.unknown_rank()) return Shape::unknown();
  std::vector<int64_t> dims;
  // Graph optimisers number the unknown sizes from -2 down.
  for (const auto& dim : shape.dim()) dims.push_back(std::max<int64_t>(dim.size(), -1));
  return dims;
}

// Repeating its last value, a message of a few bytes could fill the machine's memory.
int64_t repeated_bytes(const proto::TensorProto& tensor) {
  constexpr int64_t kMostRepeatedBytes = 1 << 28;
  const std::optional<DType> dtype = to_dtype(tensor.dtype());
  if (!dtype || !tensor.tensor_content().empty()) return 0;
  const Shape shape = to_shape(tensor.tensor_shape());
  if (!shape.is_known()) return 0;
  const auto& strings = tensor.string_val();
  const int64_t each = size_of(*dtype) + (strings.empty() ? 0 : std::ssize(*strings.rbegin()));
  const int64_t repeats = std::max<int64_t>(shape.elements() - listed_count(tensor), 0);
  if (repeats <= kMostRepeatedBytes / each) return repeats * each;
  fail(Error::Code::kResourceExhausted,
       "a tensor of {} lists {} values, and repeating the last would pass the limit of {}.",
       ebb::type_name(*dtype, shape), listed_count(tensor), readable_bytes(kMostRepeatedBytes));
}

Tensor to_tensor(const proto::TensorProto& tensor) {
  const std::optional<DType> dtype = to_dtype(tensor.dtype());
  if (!dtype) fail(Error::Code::kUnimplemented, "Ebb has no {}.", type_name(tensor.dtype()));
  const Shape shape = to_shape(tensor.tensor_shape());
  if (!shape.is_known()) fail("a tensor's shape must be fully known, but is {}.", shape);
  const std::string& content = tensor.tensor_content();
  if (!content.empty() && shape.elements() > std::ssize(content)) {
    fail("a tensor of {} has only {} bytes of content.", ebb::type_name(*dtype, shape),
         content.size());
  }
  repeated_bytes(tensor);  // It throws if they are too many.
  Tensor result = Tensor::zeros(*dtype, shape);
  if (!content.empty()) {
    read_content(content, result);
  } else if (result.size() > 0) {
    read_lists(tensor, result);
  }
  return result;
}

std::optional<Tensor> repeated_scalar(const proto::TensorProto& tensor) {
  if (!tensor.tensor_content().empty() || listed_count(tensor) > 1) return std::nullopt;
  proto::TensorProto scalar = tensor;
  scalar.clear_tensor_shape();
  return to_tensor(scalar);
}

std::optional<Attr> to_attr(const proto::AttrValue& value) {
  switch (value.value_case()) {
    case proto::AttrValue::kList:
      return to_list_attr(value.list());
    case proto::AttrValue::kS:
      return value.s();
    case proto::AttrValue::kI:
      return int64_t{value.i()};
    case proto::AttrValue::kF:
      return double{value.f()};
    case proto::AttrValue::kB:
      return value.b();
    case proto::AttrValue::kType:
      return to_dtype(value.type());
    case proto::AttrValue::kShape:
      return to_shape(value.shape());
    case proto::AttrValue::kTensor:
      return tensor_if_held(value.tensor());
    default:
      return std::nullopt;
  }
}

proto::DataType to_proto(DType dtype) {
  for (const auto& [own, theirs] : kTensorTypes) {
    if (own == dtype) return theirs;
  }
  return dtype == DType::kList ? proto::DT_VARIANT : proto::DT_RESOURCE;
}

proto::TensorShapeProto to_proto(const Shape& shape) {
  proto::TensorShapeProto message;
  message.set_unknown_rank(!shape.has_rank());
  for (const int64_t size : shape.dims()) message.add_dim()->set_size(size);
  return message;
}

proto::TensorProto to_proto(const Tensor& tensor) {
  proto::TensorProto message;
  message.set_dtype(to_proto(tensor.dtype()));
  *message.mutable_tensor_shape() = to_proto(tensor.shape());
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.values<std::string>()) message.add_string_val(text);
  } else if (tensor.size() == 1 && tensor.dtype() == DType::kFloat32) {
    message.add_float_val(tensor.item<float>());  // For those who read the text.
  } else if (tensor.size() == 1 && tensor.dtype() == DType::kInt32) {
    message.add_int_val(tensor.item<int32_t>());
  } else if (const std::span<const std::byte> bytes = tensor.bytes(); !bytes.empty()) {
    message.set_tensor_content(bytes.data(), bytes.size());
  }
  return message;
}

proto::AttrValue to_attr_value(const Attr& attr) {
  proto::AttrValue value;
  std::visit(AttrWriter{value}, attr);
  return value;
}

}  // namespace ebb::graph_def
