#include "c_api/attr_kind.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace ebb::c_api {
namespace {

using Value = proto::AttrValue;

// These three are in the order of TF_AttrType.
constexpr std::array kKindNames{"string", "int",    "float",       "bool", "type",
                                "shape",  "tensor", "placeholder", "func"};
constexpr std::array kKindCases{Value::kS,      Value::kI,           Value::kF,
                                Value::kB,      Value::kType,        Value::kShape,
                                Value::kTensor, Value::kPlaceholder, Value::kFunc};

std::array<int, kKindNames.size()> sizes_by_kind(const Value::ListValue& list) {
  return {list.s_size(),      list.i_size(),      list.f_size(),
          list.b_size(),      list.type_size(),   list.shape_size(),
          list.tensor_size(), /*placeholders*/ 0, list.func_size()};
}

std::optional<TF_AttrType> first_kind(const auto& holds) {
  for (int type = 0; type < std::ssize(kKindNames); ++type) {
    if (holds(type)) return static_cast<TF_AttrType>(type);
  }
  return std::nullopt;
}

}  // namespace

AttrKind AttrKind::of(const Value& value) {
  if (!value.has_list()) {
    return {false, first_kind([&](int type) { return kKindCases[type] == value.value_case(); })};
  }
  const auto sizes = sizes_by_kind(value.list());
  return {true, first_kind([&](int type) { return sizes[type] > 0; })};
}

AttrKind AttrKind::of(const proto::OpDef::AttrDef& declared) {
  const bool is_list = declared.type().starts_with("list(");
  return {is_list, first_kind([&](int type) {
            return AttrKind{is_list, static_cast<TF_AttrType>(type)}.str() == declared.type();
          })};
}

bool AttrKind::suits(const AttrKind& wanted) const {
  if (!type) return wanted.is_list;  // Old GraphDefs write an empty list as no value.
  return is_list == wanted.is_list && type == wanted.type;
}

std::string AttrKind::str() const {
  if (!type) return is_list ? "an empty list" : "no value";
  return is_list ? fmt::format("list({})", kKindNames[*type]) : kKindNames[*type];
}

int list_size(const Value& value) {
  const auto sizes = sizes_by_kind(value.list());
  return std::accumulate(sizes.begin(), sizes.end(), 0);
}

}  // namespace ebb::c_api
