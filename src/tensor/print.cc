// Dtypes, shapes and tensors as text.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ostream>

#include "ebb/tensor.h"
#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

constexpr int64_t kMostPrintedWhole = 200;  // Elements.
constexpr int64_t kEnds = 3;                // Entries kept at each end of a shortened axis.

std::string element(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) {
    return fmt::format("{:?}", tensor.values<std::string>()[index]);
  }
  return with_type(tensor.dtype(), [&]<class T>(T) {
    const T x = reinterpret_cast<const T*>(TensorAccess::data(tensor))[index];
    if constexpr (kIsHalf<T>) {
      return fmt::to_string(widen(x));
    } else {
      return fmt::to_string(x);
    }
  });
}

// Appends the `count` elements from `first` on, which span the axes from `axis` on.
void append(std::string& text, const Tensor& tensor, int axis, int64_t first, int64_t count) {
  if (axis == tensor.shape().rank()) {
    text += element(tensor, first);
    return;
  }
  const int64_t size = tensor.shape()[axis], step = count / size;
  text += '[';
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) text += ", ";
    if (tensor.size() > kMostPrintedWhole && i == kEnds && size > 2 * kEnds) {
      text += "..., ";
      i = size - kEnds;
    }
    append(text, tensor, axis + 1, first + i * step, step);
  }
  text += ']';
}

}  // namespace

std::string to_string(DType dtype) {
  constexpr std::array kNames{"float32", "float64",  "int32",   "int64", "uint8",   "bool",
                              "string",  "bfloat16", "float16", "list",  "resource"};
  const auto index = static_cast<size_t>(dtype);
  return index < kNames.size() ? kNames[index] : fmt::format("dtype {}", static_cast<int>(dtype));
}

std::string to_string(const Shape& shape) {
  if (!shape.has_rank()) return "[...]";
  std::string text;
  for (const int64_t size : shape.dims()) {
    if (!text.empty()) text += ',';
    text += size < 0 ? "?" : fmt::to_string(size);
  }
  return fmt::format("[{}]", text);
}

std::string to_string(const Tensor& tensor) {
  if (!tensor.has_value()) return "(no tensor)";
  std::string text = type_name(tensor.dtype(), tensor.shape()) + ' ';
  if (tensor.size() == 0) return text + "[]";
  append(text, tensor, 0, 0, tensor.size());
  return text;
}

std::string type_name(DType dtype, const Shape& shape) {
  return to_string(dtype) + to_string(shape);
}

std::string listed(std::span<const int64_t> values) {
  return fmt::format("[{}]", fmt::join(values, ","));
}

std::string readable_bytes(int64_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  double size = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, kUnits[unit]);
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << to_string(dtype); }
std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }
std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}

}  // namespace ebb
