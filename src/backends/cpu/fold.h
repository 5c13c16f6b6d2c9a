// The arithmetic of one Reduction on one dtype, apart from how the work is cut.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "backends/cpu/isa.h"
#include "ir/primitives.h"

namespace ebb::cpu {

/// Carries a state for each line being reduced: a wide total, or the best element so far.
class Fold {
 public:
  /// Part of a dense tensor of the sizes `whole`. Its lines are its columns.
  struct Tile {
    ir::Axis whole;
    ir::Axis begin, count;
  };

  virtual ~Fold() = default;
  virtual int64_t state_bytes() const = 0;
  /// Sets `states` [count.outer, count.inner] from the tile of `tensor`.
  virtual void start(void* states, const void* tensor, const Tile& tile) const = 0;
  /// Takes in the states of a later part of the same lines.
  virtual void merge(void* states, const void* later, int64_t count) const = 0;
  virtual void finish(void* results, const void* states, int64_t count) const = 0;
};

std::unique_ptr<Fold> make_fold(ir::Reduction reduction, DType dtype, Isa isa);

}  // namespace ebb::cpu
