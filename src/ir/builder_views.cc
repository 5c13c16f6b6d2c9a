// Building Views and Copies.
#include <numeric>

#include "ir/builder.h"

namespace ebb::ir {
namespace {

Strided window_of(const Dims& dims, const Region& region) {
  Strided window{region.count, dense_strides(dims)};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    window.offset += region.begin[axis] * window.strides[axis];
    // A step that is never taken may be of any size.
    window.strides[axis] *= region.count[axis] > 1 ? region.step[axis] : 1;
  }
  return window;
}

Region whole(const Dims& dims) { return {Dims(dims.size(), 0), dims, Dims(dims.size(), 1)}; }

View place_of(const Dims& dims, const Region& region) {
  const Strided window = window_of(dims, region);
  return {window.strides, window.offset};
}

}  // namespace

Value view(Value x, const Strided& window) {
  Builder& builder = *x.builder;
  Strided result = window;
  if (x.node().is<View>() && Shape(window.dims).elements() > 0) {
    if (const std::optional<Strided> both = compose(window, builder.program.window(x.id))) {
      result = *both;
      x.id = builder.program.base(x.id);
    } else {
      x = map(Opcode::kIdentity, {x});
    }
  }
  if (result.dims == x.node().dims && result.offset == 0 && result.is_dense()) return x;
  // One spelling for each window, so that equal Views merge.
  for (size_t axis = 0; axis < result.dims.size(); ++axis) {
    if (result.dims[axis] == 1) result.strides[axis] = 0;
  }
  return builder.add(View{result.strides, result.offset}, {x}, x.dtype(), result.dims);
}

Value reshape(Value x, const Dims& dims) {
  return dims == x.node().dims ? x : view(x, Strided::dense(dims));
}

Value broadcast(Value x, const Dims& dims) {
  if (dims == x.node().dims) return x;
  const Dims from = x.dims(), unit = dense_strides(from);
  Dims strides(dims.size());
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1) strides[dims.size() - from.size() + axis] = unit[axis];
  }
  return view(x, {dims, strides});
}

Value transpose(Value x, const Dims& permutation) {
  const Strided from = Strided::dense(x.dims());
  Strided to;
  for (const int64_t axis : permutation) {
    to.dims.push_back(from.dims[axis]);
    to.strides.push_back(from.strides[axis]);
  }
  return view(x, to);
}

Value transpose_matrices(Value x) {
  Dims permutation(x.rank());
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[x.rank() - 2], permutation[x.rank() - 1]);
  return transpose(x, permutation);
}

Value slice(Value x, const Region& region) { return view(x, window_of(x.dims(), region)); }

Value slice(Value x, int axis, int64_t begin, int64_t count) {
  Region region = whole(x.dims());
  region.begin[axis] = begin;
  region.count[axis] = count;
  return slice(x, region);
}

Value reverse(Value x, int axis) {
  Region region = whole(x.dims());
  region.begin[axis] = x.dim(axis) - 1;
  region.step[axis] = -1;
  return slice(x, region);
}

Value embed(Value x, const Dims& dims, const Region& region, const Operand& fill) {
  Builder& builder = *x.builder;
  if (Shape(dims).elements() == 0 || x.size() == 0) return builder.full(x.dtype(), dims, fill);
  std::vector<Value> operands{reshape(x, region.count)};
  const Strided window = window_of(dims, region);
  if (region.count == dims && window.is_dense()) return operands[0];
  if (region.count != dims) operands.push_back(builder.full(x.dtype(), {}, fill));
  return builder.add(Copy{{View{window.strides, window.offset}}}, operands, x.dtype(), dims);
}

Value concat(const std::vector<Value>& parts, int axis) {
  Dims dims = parts[0].dims();
  dims[axis] = 0;
  for (const Value part : parts) dims[axis] += part.dim(axis);

  Copy copy;
  std::vector<Value> operands;
  Region region = whole(dims);
  for (const Value part : parts) {
    if (part.size() == 0) continue;
    region.count[axis] = part.dim(axis);
    copy.places.push_back(place_of(dims, region));
    operands.push_back(part);
    region.begin[axis] += part.dim(axis);
  }
  if (operands.size() == 1) return operands[0];
  return parts[0].builder->add(std::move(copy), operands, parts[0].dtype(), dims);
}

}  // namespace ebb::ir
