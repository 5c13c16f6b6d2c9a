#include "session/staged/heap.h"

#include <algorithm>
#include <cstring>
#include <exception>

#include "tensor/access.h"
#include "tensor/fail.h"

namespace ebb::staged {
namespace {

// Smaller chunks are cut from slabs, which grow with the heap.
constexpr int64_t kLeastOwnBlock = 16 << 10, kLargestSlab = 2 << 20;

int64_t block_bytes(int size_class) { return Heap::capacity(size_class) + int64_t{sizeof(Chunk)}; }

}  // namespace

Datum Datum::without_elements(const Kind* kind) {
  alignas(kAlignment) static std::byte nowhere[kAlignment];
  return {nullptr, nowhere, kind};
}

Tensor Datum::borrow() const { return TensorAccess::borrow(kind_->dtype, kind_->shape, data_); }

int64_t Datum::integer(int64_t index) const {
  return kind_->dtype == DType::kInt32 ? reinterpret_cast<const int32_t*>(data_)[index]
                                       : reinterpret_cast<const int64_t*>(data_)[index];
}

int64_t Heap::capacity(int size_class) {
  if (size_class < kLineClasses) return (size_class + 1) * kAlignment;
  return (int64_t{size_class % 4 + 5} << (size_class / 4 - 2)) * kAlignment;
}

Datum Heap::hold(const Tensor& tensor, const Kind* kind) {
  const Datum room = allocate(sizeof(Tensor), nullptr);
  const Tensor* held = new (room.data()) Tensor(tensor);
  room.chunk()->holds = Chunk::Holds::kTensor;
  return {room.chunk(), const_cast<std::byte*>(TensorAccess::data(*held)), kind};
}

Datum Heap::copy(const Datum& numbers) {
  Datum own = allocate(numbers.kind()->bytes, numbers.kind());
  std::memcpy(own.data(), numbers.data(), numbers.kind()->bytes);
  return own;
}

Chunk* Heap::make_chunk(int size_class) {
  const int64_t bytes = block_bytes(size_class);
  std::byte* memory = nullptr;
  if (bytes >= kLeastOwnBlock) {
    memory = reserve(bytes);
  } else {
    if (slab_bytes_ < bytes) {
      const int64_t wanted = std::clamp(reserved_ / 8, kLeastOwnBlock, kLargestSlab);
      slab_ = reserve(wanted);
      slab_bytes_ = wanted;
    }
    memory = std::exchange(slab_, slab_ + bytes);
    slab_bytes_ -= bytes;
  }
  return new (memory) Chunk{.size_class = static_cast<uint8_t>(size_class), .heap = this};
}

std::byte* Heap::reserve(int64_t bytes) {
  if (bytes > limit_ - reserved_) free_idle_blocks();
  if (bytes > limit_ - reserved_) {
    fail(Error::Code::kResourceExhausted,
         "The values that this run keeps need more than its limit of {}. recompute() keeps fewer "
         "for a gradient.",
         readable_bytes(limit_));
  }
  std::byte* memory = blocks_.emplace_back(ebb::allocate(bytes)).get();
  reserved_ += bytes;
  return memory;
}

void Heap::free_idle_blocks() {
  std::vector<const void*> idle;
  for (int size_class = class_of(kLeastOwnBlock); size_class < kClasses; ++size_class) {
    for (Chunk*& chunk = free_[size_class]; chunk != nullptr; chunk = chunk->next_free) {
      idle.push_back(chunk);
      reserved_ -= block_bytes(size_class);
    }
  }
  std::ranges::sort(idle);
  std::erase_if(blocks_, [&](const Block& block) {
    return std::ranges::binary_search(idle, static_cast<const void*>(block.get()));
  });
}

void Heap::destroy_payload(Chunk* chunk) {
  if (chunk->holds == Chunk::Holds::kTensor) {
    std::destroy_at(reinterpret_cast<Tensor*>(chunk->payload()));
  } else {
    std::destroy_n(reinterpret_cast<Datum*>(chunk->payload()), chunk->count);
  }
}

HeapPool::Loan::Loan(HeapPool& pool, int64_t limit)
    : pool_(pool), exceptions_(std::uncaught_exceptions()) {
  const std::scoped_lock lock(pool.mutex_);
  if (pool.idle_.empty()) {
    pool.idle_.reserve(++pool.made_);  // So that returning a loan cannot throw.
    heap_ = std::make_unique<Heap>(limit);
  } else {
    heap_ = std::move(pool.idle_.back());
    pool.idle_.pop_back();
  }
}

// A run that failed or was cancelled may have filled the memory first, so its heap is not kept.
HeapPool::Loan::~Loan() {
  const std::scoped_lock lock(pool_.mutex_);
  if (std::uncaught_exceptions() == exceptions_) {
    pool_.idle_.push_back(std::move(heap_));
  } else {
    --pool_.made_;
  }
}

}  // namespace ebb::staged
