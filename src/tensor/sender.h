// Elements that a device has promised to a Tensor, and may still be computing.
#pragma once

#include <cstddef>

namespace ebb {

/// A promise is known by the `block` that it is to fill. Both functions are safe from any thread,
/// and do nothing if no promise for that block is open.
class Sender {
 public:
  virtual ~Sender() = default;
  /// Waits for the elements and writes them. Throws kUnavailable if the device has failed.
  virtual void deliver(std::byte* block) = 0;
  virtual void cancel(std::byte* block) noexcept = 0;
};

}  // namespace ebb
