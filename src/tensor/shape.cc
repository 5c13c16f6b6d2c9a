#include "ebb/shape.h"

#include <algorithm>

#include "tensor/fail.h"

namespace ebb {

void Shape::assign(std::span<const int64_t> dims) {
  if (dims.size() > kMaxRank) fail("A shape has at most {} axes, not {}.", kMaxRank, dims.size());
  if (std::any_of(dims.begin(), dims.end(), [](int64_t size) { return size < -1; })) {
    fail("{} is not a shape: a size is 0 or more, or -1 if unknown.", listed(dims));
  }
  rank_ = static_cast<int>(dims.size());
  if (rank_ > kInline) large_ = std::make_shared<int64_t[]>(dims.size());
  std::copy(dims.begin(), dims.end(), rank_ > kInline ? large_.get() : small_.data());
}

Shape Shape::unknown() {
  Shape shape;
  shape.rank_ = -1;
  return shape;
}

int Shape::rank() const {
  if (!has_rank()) fail("The rank of this shape is unknown. Ask has_rank() first.");
  return rank_;
}

int64_t Shape::operator[](int axis) const {
  if (axis < -rank() || axis >= rank()) fail("The shape {} has no axis {}.", *this, axis);
  return dims()[axis < 0 ? axis + rank_ : axis];
}

std::vector<int64_t> Shape::to_vector() const { return {dims().data(), dims().data() + rank()}; }

Shape Shape::with_size(int axis, int64_t size) const {
  if ((*this)[axis] == size) return *this;
  std::array<int64_t, kMaxRank> sizes;
  std::copy(dims().begin(), dims().end(), sizes.begin());
  sizes[axis < 0 ? axis + rank_ : axis] = size;
  Shape shape;
  shape.assign({sizes.data(), dims().size()});
  return shape;
}

bool Shape::is_known() const {
  bool known = has_rank();
  for (const int64_t size : dims()) known &= size != -1;
  return known;
}

int64_t Shape::elements() const {
  if (!is_known()) return -1;
  // Zeros are left out of the limit so that no product of some of the sizes can overflow either.
  constexpr int64_t kLimit = int64_t{1} << 56;
  int64_t product = 1;
  bool empty = false;
  for (const int64_t size : dims()) {
    empty |= size == 0;
    if (size > 1 && (__builtin_mul_overflow(product, size, &product) || product > kLimit)) {
      fail(Error::Code::kResourceExhausted, "The shape {} has more than 2^56 elements.", *this);
    }
  }
  return empty ? 0 : product;
}

bool Shape::compatible_with(const Shape& other) const {
  if (!has_rank() || !other.has_rank()) return true;
  return std::equal(dims().begin(), dims().end(), other.dims().begin(), other.dims().end(),
                    [](int64_t a, int64_t b) { return a == b || a < 0 || b < 0; });
}

bool Shape::same_large(const Shape& other) const {
  return std::equal(dims().begin(), dims().end(), other.dims().begin());
}

}  // namespace ebb
