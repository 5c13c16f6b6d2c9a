// Memory that shows whether a loop strays beyond it.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>

namespace ebb::cpu {

/// Room between two pages that fault when touched, even by a masked move that sanitizers ignore.
class GuardedMemory {
 public:
  explicit GuardedMemory(size_t capacity)
      : page_(static_cast<size_t>(sysconf(_SC_PAGESIZE))),
        size_((capacity + kMargin) / page_ * page_ + page_) {
    void* pages = mmap(nullptr, size_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    room_ = static_cast<uint8_t*>(pages) + page_;
    if (mprotect(room_, size_, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  }
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory() { munmap(room_ - page_, size_ + 2 * page_); }

  /// `count` elements that touch the page after them or the one before, with marked bytes on
  /// their other side.
  template <class T>
  std::span<T> place(size_t count, bool at_end = true) {
    const size_t bytes = count * sizeof(T);
    uint8_t* data = at_end ? room_ + size_ - bytes : room_;
    margin_ = {at_end ? data - kMargin : data + bytes, kMargin};
    std::fill_n(data, bytes, kMark);
    std::fill(margin_.begin(), margin_.end(), kMark);
    return {reinterpret_cast<T*>(data), count};
  }

  /// Whether the marks beside the last elements placed are as they were.
  bool intact() const {
    return std::all_of(margin_.begin(), margin_.end(), [](uint8_t byte) { return byte == kMark; });
  }

 private:
  static constexpr size_t kMargin = 64;
  static constexpr uint8_t kMark = 0xA5;

  size_t page_;
  size_t size_;
  uint8_t* room_;
  std::span<uint8_t> margin_;
};

/// On both sides of every vector size, and of the unrolled loops' steps.
inline constexpr size_t kLoopLengths[] = {1,  2,  3,  4,  5,  7,  8,  9,  10,  15,  16,
                                          17, 31, 32, 33, 63, 64, 65, 81, 127, 128, 129};

}  // namespace ebb::cpu
