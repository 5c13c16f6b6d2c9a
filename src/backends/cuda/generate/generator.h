// Turning a schedule into steps. Each family of primitives has a file of its own.
#pragma once

#include "backends/cuda/generate/layout.h"
#include "backends/cuda/generate/libraries.h"

namespace ebb::cuda {

struct Capabilities {
  int processors;
  Libraries& libraries;
  bool tf32;  ///< The libraries may use it, which makes them worth calling for less.
};

struct Generated {
  std::vector<Step> steps;
  Footprint footprint;
  bool can_fail = false;
};

/// The steps of a whole run: from reading the feeds, which are the first `feeds` Inputs, to sending
/// the results and a Receipt.
Generated generate(const plan::Schedule& schedule, int feeds, const Capabilities& device);

/// What the families share.
struct Generator {
  const ir::Program& program;
  const Capabilities& device;
  Layout layout;
  bool can_fail;
  bool has_verdict = false;  ///< A step so far has written one.
  std::vector<Step> steps;

  /// A step that writes there must do nothing once the run has failed.
  bool is_guarded(const Pointer& result) const {
    return can_fail && result.address.space >= kFirstState;
  }
};

/// Copies elements between two windows of equal size, whose offsets are in the pointers.
struct Move {
  Pointer from;
  ir::Strided from_window;
  Pointer to;
  ir::Strided to_window;
  int64_t element_bytes;

  static Move of_bytes(const Pointer& from, const Pointer& to, int64_t bytes) {
    return {from, ir::Strided::dense({bytes}), to, ir::Strided::dense({bytes}), 1};
  }
};

// moves.cc
void add_moves(Generator& out, std::string_view name, std::vector<Move> moves);
void add_copy(Generator& out, ir::Id id);
void add_gather(Generator& out, ir::Id id);
void add_iota(Generator& out, ir::Id id);
void add_random(Generator& out, ir::Id id);

// lines.cc
void add_reduce(Generator& out, const ir::Reduce& reduce, DType dtype, const Pointer& x,
                const Pointer& y);
void add_scan(Generator& out, ir::Id id);

// sorting.cc
void add_sort(Generator& out, ir::Id id);
void add_scatter(Generator& out, ir::Id id);

// windows.cc
void add_convolution(Generator& out, const plan::Group& group, ir::Id id);
void add_pool(Generator& out, ir::Id id);

// matmul.cc
void add_matmul(Generator& out, const plan::Group& group);

// checks.cc
void add_check(Generator& out, ir::Id id);
void add_factorize(Generator& out, ir::Id id);
void add_receipt(Generator& out);

}  // namespace ebb::cuda
