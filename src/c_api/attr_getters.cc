// Reading an operation's attributes.
#include <algorithm>

#include "c_api/attr_kind.h"
#include "c_api/buffer.h"
#include "c_api/graph.h"

namespace ebb::c_api {
namespace {

const proto::AttrValue& any_attr(const TF_Operation* oper, const char* name,
                                 TF_Code if_missing = TF_INVALID_ARGUMENT) {
  const auto& all = given(oper, "The operation").def.attr();
  const auto found = all.find(given_text(name, "The attribute's name"));
  if (found == all.end()) refuse(if_missing, "{} has no attribute \"{}\".", oper->label(), name);
  return found->second;
}

const proto::AttrValue& attr_of_kind(const TF_Operation* oper, const char* name, AttrKind wanted) {
  // TensorFlow has one code for a missing shape, tensor or single number, and another for the rest.
  const bool is_bytes = wanted.type == TF_ATTR_STRING;
  const bool not_found = wanted.type == TF_ATTR_SHAPE || wanted.type == TF_ATTR_TENSOR ||
                         (!wanted.is_list && !is_bytes);
  const proto::AttrValue& value =
      any_attr(oper, name, not_found ? TF_NOT_FOUND : TF_INVALID_ARGUMENT);
  if (const AttrKind kind = AttrKind::of(value); !kind.suits(wanted)) {
    refuse(TF_INVALID_ARGUMENT, "{}: the attribute \"{}\" is {}, not {}.", oper->label(), name,
           kind.str(), wanted.str());
  }
  return value;
}

const proto::AttrValue& single_attr(const TF_Operation* oper, const char* name, TF_AttrType type) {
  return attr_of_kind(oper, name, {false, type});
}

const proto::AttrValue::ListValue& list_attr(const TF_Operation* oper, const char* name,
                                             TF_AttrType type) {
  return attr_of_kind(oper, name, {true, type}).list();
}

// As much of the caller's array as `count` values fill.
template <class T>
std::span<T> room_for(int64_t count, T* first, int64_t room) {
  return given_array(first, std::clamp<int64_t>(room, 0, count), "The array to fill");
}

template <class T>
void write_values(const auto& values, T* to, int64_t room) {
  auto next = values.begin();
  for (T& one : room_for(values.size(), to, room)) one = static_cast<T>(*next++);
}

// Gives the caller all of the new objects, or none.
template <class T>
void write_objects(const auto& values, T** to, int room, const auto& make) {
  const std::span<T*> places = room_for(values.size(), to, room);
  std::vector<decltype(make(values[0]))> made(places.size());
  for (int i = 0; i < std::ssize(places); ++i) made[i] = make(values[i]);
  for (size_t i = 0; i < places.size(); ++i) places[i] = made[i].release();
}

// Copies `values` to the start of `storage`, which then starts after them.
template <class T>
T* store(const auto& values, std::span<T>& storage, const TF_Operation& oper, const char* name) {
  if (values.size() > storage.size()) {
    refuse(TF_INVALID_ARGUMENT,
           "{}: the storage is too small for \"{}\". TF_OperationGetAttrMetadata gives its size.",
           oper.label(), name);
  }
  T* start = storage.data();
  std::ranges::copy(values, start);
  storage = storage.subspan(values.size());
  return start;
}

std::vector<int64_t> sizes_in(const proto::TensorShapeProto& shape) {
  std::vector<int64_t> sizes;
  for (const auto& dim : shape.dim()) sizes.push_back(dim.size());
  return sizes;
}

int rank_in(const proto::TensorShapeProto& shape) {
  return shape.unknown_rank() ? -1 : shape.dim_size();
}

AttrKind kind_in(const TF_Operation& oper, const std::string& name, const proto::AttrValue& value) {
  const AttrKind kind = AttrKind::of(value);
  if (kind.type) return kind;
  if (oper.signature != nullptr) {
    for (const proto::OpDef::AttrDef& declared : oper.signature->attr()) {
      if (declared.name() == name) return AttrKind::of(declared);
    }
  }
  return {true, TF_ATTR_INT};  // Any getter of lists takes an empty one.
}

int64_t total_size(const proto::AttrValue& value, AttrKind kind) {
  if (kind.type != TF_ATTR_STRING && kind.type != TF_ATTR_SHAPE) return -1;
  if (!kind.is_list) return value.has_shape() ? rank_in(value.shape()) : std::ssize(value.s());
  if (list_size(value) == 0) return -1;
  int64_t total = 0;
  for (const std::string& text : value.list().s()) total += std::ssize(text);
  for (const auto& shape : value.list().shape()) total += std::max(rank_in(shape), 0);
  return total;
}

// In alphabetical order, since that of the map is not even the same in a copy.
std::string_view attr_name(const TF_Operation* oper, int index) {
  std::vector<std::string_view> names;
  for (const auto& [name, value] : given(oper, "The operation").def.attr()) names.push_back(name);
  if (index < 0 || index >= std::ssize(names)) {
    refuse(TF_OUT_OF_RANGE, "{} has {} attributes, so none has the index {}.", oper->label(),
           names.size(), index);
  }
  std::ranges::sort(names);
  return names[index];
}

}  // namespace
}  // namespace ebb::c_api

using namespace ebb::c_api;

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name,
                                            TF_Status* status) {
  return guarded(status, TF_AttrMetadata{}, [&] {
    const proto::AttrValue& value = any_attr(oper, name);
    const AttrKind kind = kind_in(*oper, name, value);
    return TF_AttrMetadata{kind.is_list, kind.is_list ? list_size(value) : -1,
                           kind.type.value_or(TF_ATTR_INT), total_size(value, kind)};
  });
}

int TF_OperationGetNumAttrs(TF_Operation* oper) { return oper->def.attr_size(); }

int TF_OperationGetAttrNameLength(TF_Operation* oper, int index) {
  return guarded(nullptr, -1, [&]() -> int { return attr_name(oper, index).size(); });
}

void TF_OperationGetAttrName(TF_Operation* oper, int index, char* name, TF_Status* status) {
  guarded(status, [&] { write_values(attr_name(oper, index), name, INT64_MAX); });
}

void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t room,
                               TF_Status* status) {
  guarded(status, [&] {
    const std::string& text = single_attr(oper, name, TF_ATTR_STRING).s();
    write_values(text, static_cast<char*>(value), std::min(room, text.size()));
  });
}

void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values,
                                   size_t* lengths, int room, void* storage, size_t storage_size,
                                   TF_Status* status) {
  guarded(status, [&] {
    const auto& all = list_attr(oper, name, TF_ATTR_STRING).s();
    const std::span starts = room_for(all.size(), values, room);
    const std::span sizes = room_for(all.size(), lengths, room);
    std::span left = given_array(static_cast<char*>(storage), storage_size, "The storage");
    for (int i = 0; i < std::ssize(starts); ++i) {
      starts[i] = store(all[i], left, *oper, name);
      sizes[i] = all[i].size();
    }
  });
}

void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value,
                            TF_Status* status) {
  guarded(status, [&] { given(value, "value") = single_attr(oper, name, TF_ATTR_INT).i(); });
}

void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int room,
                                TF_Status* status) {
  guarded(status, [&] { write_values(list_attr(oper, name, TF_ATTR_INT).i(), values, room); });
}

void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value,
                              TF_Status* status) {
  guarded(status, [&] { given(value, "value") = single_attr(oper, name, TF_ATTR_FLOAT).f(); });
}

void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int room,
                                  TF_Status* status) {
  guarded(status, [&] { write_values(list_attr(oper, name, TF_ATTR_FLOAT).f(), values, room); });
}

void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value,
                             TF_Status* status) {
  guarded(status, [&] { given(value, "value") = single_attr(oper, name, TF_ATTR_BOOL).b(); });
}

void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values,
                                 int room, TF_Status* status) {
  guarded(status, [&] { write_values(list_attr(oper, name, TF_ATTR_BOOL).b(), values, room); });
}

void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value,
                             TF_Status* status) {
  guarded(status, [&] {
    given(value, "value") = static_cast<TF_DataType>(single_attr(oper, name, TF_ATTR_TYPE).type());
  });
}

void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values,
                                 int room, TF_Status* status) {
  guarded(status, [&] { write_values(list_attr(oper, name, TF_ATTR_TYPE).type(), values, room); });
}

void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int room,
                              TF_Status* status) {
  guarded(status, [&] {
    write_values(sizes_in(single_attr(oper, name, TF_ATTR_SHAPE).shape()), dims, room);
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims,
                                  int* num_dims, int room, int64_t* storage, int storage_size,
                                  TF_Status* status) {
  guarded(status, [&] {
    const auto& all = list_attr(oper, name, TF_ATTR_SHAPE).shape();
    const std::span starts = room_for(all.size(), dims, room);
    const std::span ranks = room_for(all.size(), num_dims, room);
    std::span left = given_array(storage, storage_size, "The storage");
    for (int i = 0; i < std::ssize(starts); ++i) {
      starts[i] = store(sizes_in(all[i]), left, *oper, name);
      ranks[i] = rank_in(all[i]);
    }
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                         TF_Status* status) {
  guarded(status, [&] { serialize(single_attr(oper, name, TF_ATTR_SHAPE).shape(), value); });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* name,
                                             TF_Buffer** values, int room, TF_Status* status) {
  guarded(status, [&] {
    write_objects(list_attr(oper, name, TF_ATTR_SHAPE).shape(), values, room, serialized);
  });
}

void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value,
                               TF_Status* status) {
  guarded(status, [&] {
    given(value, "value") = nullptr;
    *value = from_proto(single_attr(oper, name, TF_ATTR_TENSOR).tensor()).release();
  });
}

void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values,
                                   int room, TF_Status* status) {
  guarded(status, [&] {
    write_objects(list_attr(oper, name, TF_ATTR_TENSOR).tensor(), values, room, from_proto);
  });
}

void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                   TF_Status* status) {
  guarded(status, [&] { serialize(any_attr(oper, name), value); });
}
