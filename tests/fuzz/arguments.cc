#include "fuzz/arguments.h"

#include <cmath>

namespace ebb::fuzz {

double Arguments::make(As<double>) {
  return choices.one_of<double>({0.5, 1, 2, 0, -1, 3, -2.5, 1e-5, 1e300, -1e30, NAN, INFINITY});
}

std::string Arguments::make(As<std::string>) {
  return choices.one_of({"SAME", "VALID", "EXPLICIT", "NHWC", "NCHW", "REFLECT", "SYMMETRIC", "",
                         "ij,jk->ik", "...i,...i", "ii->i", "i...->", "{}{value}{", "\xFF"});
}

DType Arguments::make(As<DType>) {
  using enum DType;
  if (choices.one_in(16)) return choices.one_of({kString, kBFloat16, kFloat16, kList, kResource});
  return choices.one_of({kFloat32, kInt32, kFloat64, kInt64, kBool, kUInt8});
}

Shape Arguments::make(As<Shape>) {
  return choices.one_in(8) ? Shape::unknown() : Shape(next<std::vector<int64_t>>());
}

Shape Arguments::small_shape() {
  if (choices.flag()) return last_shape_;
  std::vector<int64_t> dims(choices.one_of({2, 1, 4, 3, 0, 4, 1, 7}));
  int64_t elements = 1;
  for (int64_t& size : dims) {
    size = elements > 200 ? 1 : choices.one_of({2, 1, 3, 2, 4, 2, 1, 3, 0, 5, 17});
    elements *= size;
  }
  return last_shape_ = dims;
}

// The first few elements are chosen, and the others repeat them.
Tensor Arguments::filled(DType dtype, const Shape& shape) {
  if (dtype == DType::kString) return Tensor::zeros(dtype, shape);
  const auto repeat = [&]<class T>(As<T> type) {
    std::vector<T> values(shape.elements());
    const size_t chosen = std::is_integral_v<T> ? 8 : 3;
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = i < chosen ? make(type) : values[i - chosen];
    }
    return Tensor(shape, values).cast(dtype);
  };
  return is_floating(dtype) ? repeat(As<double>()) : repeat(As<int64_t>());
}

Tensor Arguments::make(As<Tensor>) {
  if (choices.one_in(4)) last_dtype_ = make(As<DType>());
  return filled(last_dtype_, small_shape());
}

// The graph may know the value, its shape, part of that, or nothing.
Output Arguments::operand_of(const Tensor& value) {
  if (is_tracing()) trace(fmt::format("  {}", value));
  Shape known = value.shape();
  switch (choices.below(5)) {
    case 0:
      return constant(graph, value);
    case 1:
      known = Shape::unknown();
      break;
    case 2:
      for (int axis = 0; axis < known.rank(); ++axis) {
        if (choices.flag()) known = known.with_size(axis, -1);
      }
      break;
    default:
      if (choices.flag()) return constant(graph, value);
  }
  feeds.push_back({placeholder(graph, value.dtype(), known), value});
  return feeds.back().output;
}

Output Arguments::make(As<Output>) {
  const size_t source = choices.below(16);
  if (source >= 11 && !results.empty()) return results[choices.below(results.size())];
  // It is never fed, so it can be of any size.
  if (source == 10) return placeholder(graph, last_dtype_, make(As<Shape>()));
  return operand_of(make(As<Tensor>()));
}

// An Input is as often an axis, a list of sizes or a table of paddings as it is a tensor.
Input Arguments::make(As<Input>) {
  const auto integers = [&](const Shape& shape) {
    return operand_of(filled(choices.flag() ? DType::kInt64 : DType::kInt32, shape));
  };
  const int64_t rank = last_shape_.rank();
  switch (choices.below(8)) {
    case 0:
      return next<int64_t>();
    case 1:
      return next<double>();
    case 2:
      return integers({});
    case 3:
      return integers({rank});
    case 4:
      return integers({rank, 2});
    case 5:
      return integers({static_cast<int64_t>(choices.below(5))});
    default:
      return next<Output>();
  }
}

BatchNormOptions Arguments::make(As<BatchNormOptions>) {
  return fields<BatchNormOptions, std::optional<Moments>, double, Layout>();
}

SliceMasks Arguments::make(As<SliceMasks>) {
  const auto mask = [&] { return choices.one_in(4) ? next<int64_t>() : 0; };
  return {mask(), mask(), mask(), mask(), mask()};
}

Output Arguments::like(const Output& x) {
  const Shape shape = x.shape();
  const bool same = shape.is_known() && shape.elements() < 1000 && choices.flag();
  return operand_of(filled(x.dtype(), same ? shape : small_shape()));
}

Attr Arguments::like(const Attr& attr) {
  return std::visit(
      [&]<class T>(const T& value) -> Attr {
        if constexpr (std::is_same_v<T, Function> || std::is_same_v<T, std::vector<Function>>) {
          return value;
        } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
          if (value.empty() || choices.flag()) return next<T>();
          T changed = value;
          const size_t i = choices.below(value.size());
          changed[i] = next<int64_t>();
          return changed;
        } else {
          return next<T>();
        }
      },
      attr);
}

}  // namespace ebb::fuzz
