// The kinds of an attribute's value, in the words of an OpDef: "int", "list(shape)".
#pragma once

#include <optional>
#include <string>

#include "c_api/tensor.h"

namespace ebb::c_api {

struct AttrKind {
  bool is_list = false;
  std::optional<TF_AttrType> type;  ///< Empty for an empty list, and where there is no value.

  static AttrKind of(const proto::AttrValue& value);
  static AttrKind of(const proto::OpDef::AttrDef& declared);

  /// Whether a value of this kind can stand where one of `wanted` should.
  bool suits(const AttrKind& wanted) const;
  std::string str() const;
};

/// 0 unless it is a list.
int list_size(const proto::AttrValue& value);

}  // namespace ebb::c_api
