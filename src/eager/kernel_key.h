// What a Kernel was made for, as a list of words.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "eager/values.h"

namespace ebb::eager {

/// One is written for each operation, so it keeps its memory.
class KernelKey {
 public:
  /// The op, its device, its first `attrs` attributes, and the operands' dtypes and shapes.
  void start(const Operands& operands, int device, size_t attrs);
  void add_elements(const Tensor& value);

  std::span<const uint64_t> words() const { return {words_.data(), size_}; }
  bool is(const std::vector<uint64_t>& words) const {
    return words.size() == size_ && std::equal(words.begin(), words.end(), words_.begin());
  }
  uint64_t hash() const;

 private:
  uint64_t* extend(size_t count) {
    size_ += count;
    if (size_ > words_.size()) [[unlikely]]
      grow();
    return &words_[size_ - count];
  }
  void grow();
  void add(uint64_t word) { *extend(1) = word; }
  void add_type(DType dtype, const Shape& shape);
  void add_bytes(std::span<const std::byte> bytes);
  void add_attr(const Attr& attr);

  std::vector<uint64_t> words_;
  size_t size_ = 0;
};

}  // namespace ebb::eager
