#include "eager/kernel_key.h"

#include <bit>
#include <cstring>

#include "ir/random.h"

namespace ebb::eager {
namespace {

template <class T>
constexpr bool kIsList = false;
template <class T>
constexpr bool kIsList<std::vector<T>> = true;

}  // namespace

void KernelKey::grow() { words_.resize(2 * size_); }

inline void KernelKey::add_type(DType dtype, const Shape& shape) {
  const std::span<const int64_t> dims = shape.dims();
  uint64_t* word = extend(1 + dims.size());
  *word = static_cast<uint64_t>(dtype) << 16 | (shape.has_rank() ? 1 + dims.size() : 0);
  for (const int64_t size : dims) *++word = size;
}

void KernelKey::add_bytes(std::span<const std::byte> bytes) {
  const size_t count = (bytes.size() + sizeof(uint64_t) - 1) / sizeof(uint64_t);
  uint64_t* words = extend(1 + count);
  words[count] = 0;
  words[0] = bytes.size();
  if (count > 0) std::memcpy(words + 1, bytes.data(), bytes.size());
}

void KernelKey::add_elements(const Tensor& value) {
  if (value.dtype() != DType::kString) return add_bytes(value.bytes());
  for (const std::string& text : value.values<std::string>()) {
    add_bytes(std::as_bytes(std::span(text)));
  }
}

// The op's definition settles which kind of value it is.
void KernelKey::add_attr(const Attr& attr) {
  const auto add_one = [&]<class T>(const T& value) {
    if constexpr (std::same_as<T, std::string>) {
      add_bytes(std::as_bytes(std::span(value)));
    } else if constexpr (std::same_as<T, double>) {
      add(std::bit_cast<uint64_t>(value));
    } else if constexpr (std::same_as<T, Shape>) {
      add_type({}, value);
    } else if constexpr (std::same_as<T, Tensor>) {
      add_type(value.dtype(), value.shape());
      if (value.has_value()) add_elements(value);
    } else if constexpr (!std::same_as<T, Function>) {  // An op with functions has no Kernel.
      add(static_cast<uint64_t>(value));
    }
  };
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (kIsList<T>) {
          add(value.size());
          for (const typename T::value_type& item : value) add_one(item);
        } else {
          add_one(value);
        }
      },
      attr);
}

void KernelKey::start(const Operands& operands, int device, size_t attrs) {
  const Node& node = operands.node();
  size_ = 0;
  uint64_t* words = extend(2);
  words[0] = reinterpret_cast<uintptr_t>(node.def);
  words[1] = operands.size() << 32 | static_cast<uint32_t>(device);
  for (size_t i = 0; i < attrs; ++i) {
    const Attr& attr = node.attrs[i].second;
    const auto* flag = std::get_if<bool>(&attr);
    flag != nullptr ? add(*flag ? 1 : 0) : add_attr(attr);
  }
  for (size_t i = 0; i < operands.size(); ++i) add_type(operands.dtype(i), operands.shape(i));
}

uint64_t KernelKey::hash() const {
  uint64_t hash = size_;
  for (const uint64_t word : words()) hash = std::rotl((hash ^ word) * ir::kGoldenRatio, 29);
  return hash;
}

}  // namespace ebb::eager
