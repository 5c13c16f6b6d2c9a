#include "ebb/tensor.h"

#include <atomic>
#include <cstring>

#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/fail.h"
#include "tensor/float_mode.h"
#include "tensor/memory.h"
#include "tensor/out_of_memory.h"

namespace ebb {

struct detail::Storage {
  Storage() = default;
  explicit Storage(int64_t bytes) : block(allocate(bytes)), memory(block.get()), capacity(bytes) {}
  ~Storage() { cancel(); }

  void cancel() noexcept {
    if (!promised.load(std::memory_order_relaxed)) return;
    sender->cancel(memory);
    promised.store(false, std::memory_order_relaxed);
  }

  Block block;  // Unless the memory is in the same allocation as this.
  std::byte* memory = nullptr;
  int64_t capacity = 0;
  std::vector<std::string> strings;
  std::shared_ptr<Sender> sender;
  std::atomic<bool> promised = false;
};

namespace {

// Allocates `bytes` more than it is asked for, and says where those are.
template <class T>
struct WithTail {
  using value_type = T;
  WithTail(int64_t tail_bytes, std::byte** place) : bytes(tail_bytes), tail(place) {}
  template <class U>
  WithTail(const WithTail<U>& other) : bytes(other.bytes), tail(other.tail) {}

  T* allocate(size_t count) {
    void* head = ::operator new(count * sizeof(T) + kAlignment - 1 + bytes);
    auto* end = static_cast<std::byte*>(head) + count * sizeof(T);
    *tail = end + -reinterpret_cast<uintptr_t>(end) % kAlignment;
    return static_cast<T*>(head);
  }
  void deallocate(T* head, size_t /*count*/) { ::operator delete(head); }
  bool operator==(const WithTail&) const { return true; }

  int64_t bytes;
  std::byte** tail;
};

// A small one takes one plain allocation, which costs a fraction of an aligned one.
std::shared_ptr<detail::Storage> make_storage(int64_t bytes) {
  constexpr int64_t kMostSmall = int64_t{64} << 10;
  return reporting_memory("make a Tensor", [&] {
    if (bytes > kMostSmall) return std::make_shared<detail::Storage>(bytes);
    std::byte* tail = nullptr;
    auto storage = std::allocate_shared<detail::Storage>(WithTail<detail::Storage>(bytes, &tail));
    storage->memory = tail;
    storage->capacity = bytes;
    return storage;
  });
}

int64_t known_elements(const Shape& shape) {
  const int64_t count = shape.elements();
  if (count < 0) fail("A Tensor needs every size, but its shape would be {}.", shape);
  return count;
}

void expect_value(const Tensor& tensor) {
  if (!tensor.has_value()) {
    fail(
        "This Tensor holds nothing: it is default-constructed, moved from, or the result of "
        "fetching an Operation.");
  }
}

bool unshared(const std::shared_ptr<detail::Storage>& storage) {
  if (storage.use_count() != 1) return false;
  // Orders our writes after the reads of a thread that has just dropped its copy.
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}

}  // namespace

Tensor::Tensor() : shape_(Shape::unknown()) {}

Tensor::Tensor(DType dtype, const Shape& shape, size_t count)
    : dtype_(dtype), shape_(shape), size_(known_elements(shape)) {
  if (static_cast<size_t>(size_) != count) {
    fail("A Tensor of shape {} needs {} values, but {} were given.", shape, size_, count);
  }
  const int64_t bytes = size_ * size_of(dtype);
  if (dtype == DType::kString) {
    if (bytes > machine_memory()) {
      fail(Error::Code::kResourceExhausted, "{} does not fit in memory.", type_name(dtype, shape));
    }
    reporting_memory("make a Tensor", [&] {
      storage_ = std::make_shared<detail::Storage>();
      storage_->strings.resize(count);
    });
    data_ = storage_->strings.data();
  } else if (size_ > 1) {
    storage_ = make_storage(bytes);
    data_ = storage_->memory;
  }
}

Tensor::Tensor(Tensor&& other) noexcept { *this = std::move(other); }

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  dtype_ = other.dtype_;
  shape_ = std::exchange(other.shape_, Shape::unknown());
  size_ = std::exchange(other.size_, 0);
  storage_ = std::exchange(other.storage_, nullptr);
  data_ = std::exchange(other.data_, nullptr);
  std::memmove(scalar_, other.scalar_, sizeof scalar_);
  return *this;
}

Tensor Tensor::zeros(DType dtype, const Shape& shape) {
  Tensor tensor = TensorAccess::uninitialized(dtype, shape);
  if (dtype != DType::kString) std::memset(tensor.own(), 0, tensor.size_ * size_of(dtype));
  return tensor;
}

Tensor Tensor::borrow(DType dtype, const Shape& shape, const void* values) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = shape;
  tensor.size_ = known_elements(shape);
  tensor.data_ = values;
  if (values == nullptr && tensor.size_ > 0) {
    fail("Cannot borrow {} from a null pointer.", type_name(dtype, shape));
  }
  return tensor;
}

const void* Tensor::awaited() const {
  if (storage_->promised.load(std::memory_order_acquire)) {
    storage_->sender->deliver(storage_->memory);
    storage_->promised.store(false, std::memory_order_release);
  }
  return storage_->memory;
}

void* Tensor::own() {
  if (!is_inline() && !unshared(storage_)) {
    Tensor copy(dtype_, shape_, size_);
    void* to = const_cast<void*>(copy.data());
    if (dtype_ == DType::kString) {
      reporting_memory("copy a Tensor", [&] {
        std::copy_n(static_cast<const std::string*>(data_), size_, static_cast<std::string*>(to));
      });
    } else {
      std::memcpy(to, data(), size_ * size_of(dtype_));
    }
    *this = std::move(copy);
  }
  return const_cast<void*>(data());
}

void Tensor::fail_item() const {
  expect_value(*this);
  fail("item() needs exactly one element, but this Tensor is {}.", type_name(dtype_, shape_));
}

void Tensor::fail_access(DType wanted) const {
  expect_value(*this);
  fail("Cannot read {} as {}. Use the matching C++ type, or cast() it first.",
       type_name(dtype_, shape_), wanted);
}

std::span<const std::byte> Tensor::bytes() const& {
  expect_value(*this);
  if (dtype_ == DType::kString) fail("A string Tensor has no bytes(); use values<std::string>().");
  return {static_cast<const std::byte*>(data()), static_cast<size_t>(size_ * size_of(dtype_))};
}

std::span<std::byte> Tensor::mutable_bytes() & {
  const size_t count = bytes().size();
  return {static_cast<std::byte*>(own()), count};
}

Tensor Tensor::rows(int64_t begin, int64_t end) const {
  expect_value(*this);
  if (shape_.rank() == 0 || begin < 0 || begin > end || end > shape_[0]) {
    fail("Cannot take rows {} to {} of {}.", begin, end, type_name(dtype_, shape_));
  }
  const int64_t row = shape_[0] == 0 ? 0 : size_ / shape_[0];
  Tensor part = *this;
  part.shape_ = shape_.with_size(0, end - begin);
  part.size_ = (end - begin) * row;
  if (!is_inline()) part.data_ = TensorAccess::data(*this) + begin * row * size_of(dtype_);
  return part;
}

Tensor Tensor::reshape(const Shape& shape) const {
  expect_value(*this);
  Tensor result = *this;
  result.shape_ = shape;
  const auto open = std::find(shape.dims().begin(), shape.dims().end(), -1);
  if (open != shape.dims().end()) {
    const int axis = static_cast<int>(open - shape.dims().begin());
    const int64_t others = shape.with_size(axis, 1).elements();
    if (others > 0) result.shape_ = shape.with_size(axis, size_ / others);
  }
  if (result.shape_.elements() != size_) {
    fail("Cannot reshape {}, which has {} elements, to {}.", type_name(dtype_, shape_), size_,
         shape);
  }
  return result;
}

Tensor Tensor::cast(DType dtype) const {
  expect_value(*this);
  if (dtype == dtype_) return TensorAccess::owned(*this);
  if (dtype == DType::kString || dtype_ == DType::kString) {
    fail("Cannot cast {} to {}.", type_name(dtype_, shape_), dtype);
  }
  Tensor result(dtype, shape_, size_);
  const DefaultFloatMode float_mode;
  with_type(dtype_, [&]<class From>(From) {
    with_type(dtype, [&]<class To>(To) {
      const From* from = static_cast<const From*>(data());
      std::transform(from, from + size_, static_cast<To*>(result.own()),
                     [](From x) { return convert<To>(x); });
    });
  });
  return result;
}

Tensor TensorAccess::uninitialized(DType dtype, const Shape& shape) {
  return {dtype, shape, static_cast<size_t>(known_elements(shape))};
}

Tensor TensorAccess::owned(Tensor tensor) {
  if (!tensor.storage_) tensor.own();
  return tensor;
}

const std::byte* TensorAccess::address(const Tensor& tensor) {
  const bool promised = tensor.data_ == nullptr && tensor.storage_;
  return promised ? tensor.storage_->memory : data(tensor);
}

std::byte* TensorAccess::recycle(Tensor& tensor, DType dtype, const Shape& shape) {
  const bool writable = tensor.is_inline() || unshared(tensor.storage_);
  if (writable && tensor.storage_) tensor.storage_->cancel();
  if (!writable || tensor.dtype_ != dtype || tensor.shape_ != shape) {
    const int64_t size = known_elements(shape);
    if (!writable || !tensor.storage_ || tensor.storage_->capacity < size * size_of(dtype)) {
      return renew(tensor, dtype, shape, size);
    }
    tensor.dtype_ = dtype;
    tensor.shape_ = shape;
    tensor.size_ = size;
    tensor.data_ = tensor.storage_->memory;
  }
  return const_cast<std::byte*>(data(tensor));
}

std::byte* TensorAccess::renew(Tensor& tensor, DType dtype, const Shape& shape, int64_t size) {
  tensor.storage_ = size > 1 ? make_storage(size * size_of(dtype)) : nullptr;
  tensor.dtype_ = dtype;
  tensor.shape_ = shape;
  tensor.size_ = size;
  tensor.data_ = size > 1 ? tensor.storage_->memory : nullptr;
  return size > 1 ? tensor.storage_->memory : tensor.scalar_;
}

std::byte* TensorAccess::promise(Tensor& tensor, DType dtype, const Shape& shape,
                                 const std::shared_ptr<Sender>& sender) {
  const int64_t size = known_elements(shape), bytes = size * size_of(dtype);
  if (size == 0) return recycle(tensor, dtype, shape);
  if (!unshared(tensor.storage_) || tensor.storage_->capacity < bytes) {
    tensor.storage_ = make_storage(bytes);
  }
  detail::Storage& storage = *tensor.storage_;
  storage.cancel();
  storage.sender = sender;
  storage.promised.store(true, std::memory_order_relaxed);
  tensor.dtype_ = dtype;
  tensor.shape_ = shape;
  tensor.size_ = size;
  tensor.data_ = nullptr;
  return storage.memory;
}

bool TensorAccess::identical(const Tensor& a, const Tensor& b) {
  if (a.dtype_ != b.dtype_ || a.shape_ != b.shape_) return false;
  if (a.dtype_ != DType::kString) {
    return std::memcmp(a.data(), b.data(), a.size_ * size_of(a.dtype_)) == 0;
  }
  const std::span<const std::string> strings = a.values<std::string>();
  return std::equal(strings.begin(), strings.end(), b.values<std::string>().begin());
}

}  // namespace ebb
