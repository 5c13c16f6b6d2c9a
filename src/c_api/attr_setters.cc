// Giving attributes to an operation in the making.
#include "c_api/attr_kind.h"
#include "c_api/buffer.h"
#include "c_api/description.h"
#include "graph_def/encoding.h"

namespace ebb::c_api {
namespace {

using proto::AttrValue;

void put_attr(TF_OperationDescription& description, const char* name, AttrValue value) {
  const std::string key = given_text(name, "The attribute's name");
  TF_Operation& oper = *description.oper;
  if (key == kColocationAttr) {
    if (const AttrKind kind = AttrKind::of(value); !kind.suits({true, TF_ATTR_STRING})) {
      refuse(TF_INVALID_ARGUMENT, "{}: the attribute \"{}\" must be list(string), but is {}.",
             oper.label(), key, kind.str());
    }
    description.colocation_groups = {value.list().s().begin(), value.list().s().end()};
  } else if (!oper.def.attr().contains(key)) {
    (*oper.def.mutable_attr())[key] = std::move(value);
  } else if (graph_def::to_binary(oper.def.attr().at(key)) != graph_def::to_binary(value)) {
    refuse(TF_INVALID_ARGUMENT, "{}: the attribute \"{}\" was given two different values.",
           oper.label(), key);
  }
}

// `fill` writes the value. A failure of its own goes to `status`, and leaves the attribute unset.
void set_attr(TF_OperationDescription* description, const char* name, TF_Status* status,
              const auto& fill) {
  guarded(status, [&] {
    given(description, "The description");
    AttrValue value;
    fill(value);
    keeping_mistake(description, [&] { put_attr(*description, name, std::move(value)); });
  });
}

void set_attr(TF_OperationDescription* description, const char* name, const auto& fill) {
  keeping_mistake(description, [&] {
    AttrValue value;
    fill(value);
    put_attr(*description, name, std::move(value));
  });
}

// Calls `add(list, value, index)` for each of `values`.
template <class T>
auto list_of(const T* values, int count, auto add) {
  return [=](AttrValue& value) {
    AttrValue::ListValue& list = *value.mutable_list();
    int index = 0;
    for (const T& one : given_array(values, count, "The attribute's list")) add(list, one, index++);
  };
}

proto::TensorShapeProto shape_proto(const int64_t* dims, int num_dims) {
  if (num_dims < 0) return graph_def::to_proto(Shape::unknown());
  const std::span sizes = given_array(dims, num_dims, "dims");
  return graph_def::to_proto(Shape(std::vector(sizes.begin(), sizes.end())));
}

proto::TensorProto tensor_proto(const TF_Tensor* tensor) {
  return to_proto(given(tensor, "The attribute's tensor"), "The attribute's tensor");
}

}  // namespace
}  // namespace ebb::c_api

using namespace ebb::c_api;

void TF_SetAttrString(TF_OperationDescription* description, const char* name, const void* value,
                      size_t length) {
  set_attr(description, name,
           [&](auto& attr) { attr.set_s(std::string(given_bytes(value, length, "value"))); });
}

void TF_SetAttrStringList(TF_OperationDescription* description, const char* name,
                          const void* const* values, const size_t* lengths, int count) {
  set_attr(description, name, list_of(values, count, [&](auto& list, const void* bytes, int i) {
             const size_t length = given_array(lengths, count, "lengths")[i];
             list.add_s(std::string(given_bytes(bytes, length, "A string")));
           }));
}

void TF_SetAttrInt(TF_OperationDescription* description, const char* name, int64_t value) {
  set_attr(description, name, [&](auto& attr) { attr.set_i(value); });
}

void TF_SetAttrIntList(TF_OperationDescription* description, const char* name,
                       const int64_t* values, int count) {
  set_attr(description, name,
           list_of(values, count, [](auto& list, int64_t one, int) { list.add_i(one); }));
}

void TF_SetAttrFloat(TF_OperationDescription* description, const char* name, float value) {
  set_attr(description, name, [&](auto& attr) { attr.set_f(value); });
}

void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name,
                         const float* values, int count) {
  set_attr(description, name,
           list_of(values, count, [](auto& list, float one, int) { list.add_f(one); }));
}

void TF_SetAttrBool(TF_OperationDescription* description, const char* name, unsigned char value) {
  set_attr(description, name, [&](auto& attr) { attr.set_b(value != 0); });
}

void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name,
                        const unsigned char* values, int count) {
  set_attr(description, name,
           list_of(values, count, [](auto& list, int one, int) { list.add_b(one != 0); }));
}

void TF_SetAttrType(TF_OperationDescription* description, const char* name, TF_DataType value) {
  set_attr(description, name,
           [&](auto& attr) { attr.set_type(static_cast<proto::DataType>(value)); });
}

void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name,
                        const TF_DataType* values, int count) {
  set_attr(description, name, list_of(values, count, [](auto& list, TF_DataType one, int) {
             list.add_type(static_cast<proto::DataType>(one));
           }));
}

void TF_SetAttrShape(TF_OperationDescription* description, const char* name, const int64_t* dims,
                     int num_dims) {
  set_attr(description, name,
           [&](auto& attr) { *attr.mutable_shape() = shape_proto(dims, num_dims); });
}

void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name,
                         const int64_t* const* dims, const int* num_dims, int count) {
  set_attr(description, name, list_of(dims, count, [&](auto& list, const int64_t* sizes, int i) {
             *list.add_shape() = shape_proto(sizes, given_array(num_dims, count, "num_dims")[i]);
           }));
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription* description, const char* name,
                                const void* proto, size_t length, TF_Status* status) {
  set_attr(description, name, status,
           [&](auto& attr) { parse(proto, length, "TensorShapeProto", *attr.mutable_shape()); });
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description, const char* name,
                                    const void* const* protos, const size_t* lengths, int count,
                                    TF_Status* status) {
  set_attr(description, name, status,
           list_of(protos, count, [&](auto& list, const void* bytes, int i) {
             const size_t length = given_array(lengths, count, "lengths")[i];
             parse(bytes, length, "TensorShapeProto", *list.add_shape());
           }));
}

void TF_SetAttrTensor(TF_OperationDescription* description, const char* name, TF_Tensor* value,
                      TF_Status* status) {
  set_attr(description, name, status,
           [&](auto& attr) { *attr.mutable_tensor() = tensor_proto(value); });
}

void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name,
                          TF_Tensor* const* values, int count, TF_Status* status) {
  set_attr(description, name, status,
           list_of(values, count, [](auto& list, const TF_Tensor* one, int) {
             *list.add_tensor() = tensor_proto(one);
           }));
}

void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name,
                        const char* function, size_t length) {
  set_attr(description, name, [&](auto& attr) {
    attr.mutable_func()->set_name(std::string(given_bytes(function, length, "The function")));
  });
}

void TF_SetAttrPlaceholder(TF_OperationDescription* description, const char* name,
                           const char* placeholder) {
  set_attr(description, name,
           [&](auto& attr) { attr.set_placeholder(given_text(placeholder, "The placeholder")); });
}

void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name, const void* proto,
                          size_t length, TF_Status* status) {
  set_attr(description, name, status, [&](auto& attr) { parse(proto, length, "AttrValue", attr); });
}
