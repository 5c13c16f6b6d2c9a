// Writing the source of one step.
#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "backends/cuda/generate/generator.h"
#include "tensor/elements.h"
#include "tensor/fail.h"
#include "tensor/memory.h"

namespace ebb::cuda {

/// The widest access to memory, in bytes, and the elements of a run in a fused group.
inline constexpr int64_t kWidestAccess = 16, kRunLength = 4;

std::string_view type_of(DType dtype);
/// The type that long sums and products of `dtype` are carried in.
std::string_view wide_type_of(DType dtype);

inline int64_t power_of_two_above(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(n)));
}

/// An expression for where element `index` of `window` is, leaving out the window's own offset.
std::string offset_of(const ir::Strided& window, std::string_view index);

/// Whether each `count` elements of `window` from a multiple of that are contiguous and aligned.
bool is_packed(const ir::Strided& window, const Pointer& pointer, int64_t element_bytes,
               int64_t count);

/// A body can use the type `Index`, which is wide enough for all the memory that it is given.
class StepWriter {
 public:
  StepWriter(Generator& generator, std::string_view name);

  /// These add an argument and give its number.
  int add_input(const Pointer& pointer);
  int add_output(const Pointer& pointer);
  /// These also declare a variable for it, and give its name.
  std::string input(const Pointer& pointer, std::string_view type);
  std::string output(const Pointer& pointer, std::string_view type);
  std::string immediate(uint64_t bits, std::string_view type);
  std::string input(ir::Id id);
  std::string output(ir::Id id);

  bool reads(const Pointer& pointer) const;
  /// Makes `Index` wide enough to count this far.
  void count_to(int64_t count) { most_ = std::max(most_, count); }
  /// Waits for whatever writes there.
  void follow(const Region& region) { step_.reads.push_back(region); }
  void describe(std::string detail) { step_.detail = std::move(detail); }
  void include(std::string header) { step_.headers.insert(std::move(header)); }

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    lines_ += "  " + fmt::vformat(format, fmt::make_format_args(args...)) + '\n';
  }

  /// Gives each of `count` threads an `item`; the body ends there for the others.
  Grid for_each_item(int64_t count);

  void finish(const Grid& grid) &&;
  void finish(std::shared_ptr<const LibraryCall> call) &&;

 private:
  int add_argument(const Address& address);

  Generator& generator_;
  Step step_;
  std::string declarations_, lines_;
  int64_t most_ = 0;
  bool guarded_ = false;
};

}  // namespace ebb::cuda
