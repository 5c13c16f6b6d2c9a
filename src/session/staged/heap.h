// The values that pass between the stages of a run, and the memory that they take turns in.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "ebb/tensor.h"
#include "tensor/memory.h"

namespace ebb::staged {

class Heap;

/// A tensor's dtype and shape. A Runner has one of each, so they compare by address.
struct Kind {
  DType dtype;
  Shape shape;
  int64_t bytes;
};

/// The head of a block of memory. Only one thread uses a Heap, so the count is not atomic.
struct alignas(kAlignment) Chunk {
  enum class Holds : uint8_t { kBytes, kTensor, kList };

  std::byte* payload() { return reinterpret_cast<std::byte*>(this + 1); }

  int32_t references;
  uint8_t size_class;
  Holds holds;
  Heap* heap;
  Chunk* next_free;
  // A list has `length` elements, or any number if that is -1. Its payload is `count` of them from
  // number `first`, and the rest are absent.
  int64_t length, first, count;
};

/// A share in a tensor or a list, or neither. Several small tensors may lie in one Chunk.
class Datum {
 public:
  Datum() = default;
  /// Takes a new share in `chunk`, which is null for memory that outlasts the run.
  Datum(Chunk* chunk, std::byte* data, const Kind* kind) : chunk_(chunk), data_(data), kind_(kind) {
    if (chunk != nullptr) ++chunk->references;
  }
  /// A tensor that is empty, or of which only the shape will be read.
  static Datum without_elements(const Kind* kind);

  Datum(const Datum& other) : Datum(other.chunk_, other.data_, other.kind_) {}
  Datum(Datum&& other) noexcept
      : chunk_(std::exchange(other.chunk_, nullptr)),
        data_(other.data_),
        kind_(std::exchange(other.kind_, nullptr)) {}
  Datum& operator=(const Datum& other) { return *this = Datum(other); }
  Datum& operator=(Datum&& other) noexcept {
    Chunk* old = std::exchange(chunk_, std::exchange(other.chunk_, nullptr));
    data_ = other.data_;
    kind_ = std::exchange(other.kind_, nullptr);
    release(old);
    return *this;
  }
  ~Datum() { release(chunk_); }

  void reset() {
    kind_ = nullptr;
    release(std::exchange(chunk_, nullptr));
  }

  Chunk* chunk() const { return chunk_; }
  std::byte* data() const { return data_; }
  const Kind* kind() const { return kind_; }  ///< Null unless it is a tensor.
  bool is_absent() const { return kind_ == nullptr && chunk_ == nullptr; }
  bool is_writable() const {
    return chunk_ != nullptr && chunk_->references == 1 && chunk_->holds != Chunk::Holds::kTensor;
  }

  Tensor borrow() const;
  int64_t integer(int64_t index = 0) const;  ///< Of an int32 or int64 tensor.

 private:
  static void release(Chunk* chunk);

  Chunk* chunk_ = nullptr;
  std::byte* data_ = nullptr;
  const Kind* kind_ = nullptr;
};

/// It keeps what is given back, by size, so a run that repeats an earlier one allocates nothing.
class Heap {
 public:
  explicit Heap(int64_t limit) : limit_(limit) {}

  /// Throws kResourceExhausted past the limit.
  Datum allocate(int64_t bytes, const Kind* kind, Chunk::Holds holds = Chunk::Holds::kBytes) {
    const int size_class = class_of(bytes);
    Chunk* chunk = free_[size_class];
    if (chunk == nullptr) chunk = make_chunk(size_class);
    free_[size_class] = chunk->next_free;
    chunk->holds = holds;
    return {chunk, chunk->payload(), kind};
  }
  Datum hold(const Tensor& tensor, const Kind* kind);  ///< Shares its elements, which it must own.
  Datum copy(const Datum& numbers);

  void recycle(Chunk* chunk) {
    if (chunk->holds != Chunk::Holds::kBytes) destroy_payload(chunk);
    chunk->next_free = std::exchange(free_[chunk->size_class], chunk);
  }
  static int64_t capacity(int size_class);

 private:
  // Whole cache lines up to 1 KiB, and then four sizes for each doubling.
  static constexpr int kLineClasses = 16, kClasses = 240;
  static int class_of(int64_t bytes) {
    const auto lines = static_cast<uint64_t>(std::max<int64_t>(bytes - 1, 0) / kAlignment);
    if (lines < kLineClasses) return static_cast<int>(lines);
    const int shift = static_cast<int>(std::bit_width(lines)) - 3;
    return 4 * shift + 4 + static_cast<int>(lines >> shift);
  }

  Chunk* make_chunk(int size_class);
  std::byte* reserve(int64_t bytes);
  void free_idle_blocks();
  static void destroy_payload(Chunk* chunk);

  int64_t limit_, reserved_ = 0;
  std::array<Chunk*, kClasses> free_{};
  std::vector<Block> blocks_;
  std::byte* slab_ = nullptr;  // Where the next small chunk goes.
  int64_t slab_bytes_ = 0;
};

inline void Datum::release(Chunk* chunk) {
  if (chunk != nullptr && --chunk->references == 0) chunk->heap->recycle(chunk);
}

/// A Session's heaps: one for each run in progress that has several stages.
class HeapPool {
 public:
  class Loan {
   public:
    Loan(HeapPool& pool, int64_t limit);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();
    Heap& heap() const { return *heap_; }

   private:
    HeapPool& pool_;
    std::unique_ptr<Heap> heap_;
    int exceptions_;
  };

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Heap>> idle_;
  size_t made_ = 0;
};

}  // namespace ebb::staged
