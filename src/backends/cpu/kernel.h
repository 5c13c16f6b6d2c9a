// A step of a plan on the CPU: a closure over fixed offsets.
//
// A kernel decides all it can when it is made. Running allocates nothing, and its results do not
// depend on the number of threads: work is cut by shape alone and summed in a fixed order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "backends/cpu/isa.h"
#include "backends/cpu/thread_pool.h"
#include "ir/program.h"

namespace ebb::cpu {

/// A place in one of a run's buffers (see plan::Buffer).
struct Address {
  int32_t buffer = 0;
  int64_t offset = 0;  ///< In bytes.
  bool operator==(const Address&) const = default;
};

/// Bytes of working memory that a kernel needs. It holds garbage when the kernel starts.
struct Scratch {
  int64_t shared = 0;
  int64_t per_worker = 0;
};

/// What one run gives its kernels.
struct Frame {
  std::byte* const* buffers;
  ThreadPool& pool;
  std::byte* shared;  ///< Scratch, aligned to kAlignment like each worker's.
  std::byte* workers;
  int64_t worker_stride;

  template <class T = std::byte>
  T* at(Address address) const {
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(buffers[address.buffer]) +
                                address.offset);
  }
  std::byte* scratch_of(int worker) const { return workers + worker * worker_stride; }
};

class Streams;

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual Scratch scratch() const { return {}; }
  virtual void run(const Frame& frame) const = 0;  ///< May throw ir::Failure.

  /// Adds the memory that it would otherwise wait for when it starts.
  virtual void list_start(const Frame& /*frame*/, Streams& /*streams*/) const {}
  /// Lets it fetch the start of `later`, which outlives its runs, as it ends. The nearest come
  /// first.
  virtual void fetch_for(const Kernel& /*later*/) {}
};

struct Operand {
  DType dtype;
  ir::Dims dims;
  ir::Dims strides;  ///< In elements. Dense, except for the operands of MatMul and Copy.
  Address address;   ///< Of element (0, 0, ...).
};

/// One primitive to be run by a kernel of its own. Neither it nor `node` outlives the making.
struct KernelSpec {
  const ir::Node& node;
  std::vector<Operand> operands;
  Address result;  ///< Dense. It overlaps no operand, except a Scatter's base and a Copy's parts.
  Isa isa;
};

/// Fused work that follows a product, run on each block of whole rows while that is in cache.
/// The caller cuts the product into numbered parts by its shape alone, runs each part once, on any
/// thread, and then calls finish(). Each part costs some scratch, so there should be few.
class Epilogue {
 public:
  struct Part {
    int64_t index;
    int64_t begin, end;   ///< Elements of the whole product, batch included, in row-major order.
    const void* product;  ///< Those elements.
  };

  virtual ~Epilogue() = default;
  virtual Scratch scratch(int64_t parts) const = 0;
  /// Adds the memory that running on the elements [begin, end) will read or write.
  virtual void list_memory(const Frame& /*frame*/, int64_t /*begin*/, int64_t /*end*/,
                           Streams& /*streams*/) const {}
  /// `shared` and `own` are aligned scratch of the sizes above, set aside by the caller.
  virtual void run(const Frame& frame, const Part& part, std::byte* shared,
                   std::byte* own) const = 0;
  virtual void finish(const Frame& frame, int64_t parts, std::byte* shared) const = 0;
};

}  // namespace ebb::cpu
