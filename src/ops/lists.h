// The lists that loops and their gradients are made of. An element that is absent counts as zeros.
#pragma once

#include "ebb/input.h"

namespace ebb::ops {

inline bool is_list(const Output& x) { return x.dtype() == DType::kList; }

Output list_zeros(const Output& like);  ///< With no elements. It does not depend on `like`.
Output list_add(const Output& a, const Output& b);
/// Element `index`, or zeros in the shape of the tensor `like`.
Output list_pick(const Output& list, const Input& index, const Output& like);
/// `list`, with zeros for the tensors that only the list `like` has.
Output list_fill(const Output& list, const Output& like);

Output list_split(const Output& x);  ///< The slices of axis 0.
/// The elements, along a new axis 0, as a tensor of `shape`.
Output list_join(const Output& list, const Output& shape);
/// The elements joined along their axis 0. `row_shape` holds their other sizes.
Output list_concat(const Output& list, const Input& row_shape);

}  // namespace ebb::ops
