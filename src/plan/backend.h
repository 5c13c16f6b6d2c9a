// What a Session asks of a back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "ir/program.h"
#include "tensor/sender.h"

namespace ebb::plan {

/// A run is given one table of addresses: these two, then each Input, then each result.
enum Buffer : int32_t {
  kAbsolute,  ///< Always null, so that an offset from it is an address.
  kArena,     ///< Executable::arena_bytes() of working memory, aligned to kAlignment.
  kFirstInput,
};

/// A Program made ready to run. Immutable, so several threads may run it at once.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual int64_t arena_bytes() const = 0;
  /// The most memory that a run works in, apart from its inputs and results.
  virtual int64_t working_bytes() const = 0;

  /// Of the constants that the back end has computed and keeps.
  virtual int64_t constant_bytes() const { return 0; }

  /// Inputs and results are dense, and aligned only to their elements. Those that are not feeds
  /// have the same addresses in every run. Writes every result and assigned Input, or throws
  /// ir::Failure having changed no Input.
  virtual void run(std::byte* const* buffers) const = 0;

  /// Claims whatever a device needs for the run, so that run() fails only as the program does. It
  /// is true if that has moved memory which other plans had claimed. Only the state in `buffers` is
  /// read.
  virtual bool reserve(std::byte* const* /*buffers*/) const { return false; }

  /// If there is one, run() only promises its results, and this writes each when asked.
  virtual std::shared_ptr<Sender> sender() const { return nullptr; }

  /// One line for each kernel. `name` gives the operation that an origin stands for.
  virtual std::string explain(const std::function<std::string(int32_t origin)>& name) const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  /// `program` is pruned. The Executable must not outlive this Backend.
  virtual std::unique_ptr<Executable> compile(ir::Program program) const = 0;

  /// Memory for an Input that is not a feed, which must not outlive this Backend. The host's,
  /// unless overridden.
  virtual std::shared_ptr<std::byte> allocate_state(int64_t bytes, bool zeroed) const;
  /// Copies between such memory and the host's, after all the runs that have been started.
  virtual void read_state(const std::byte* state, std::span<std::byte> to) const;
  virtual void write_state(std::byte* state, std::span<const std::byte> from) const;
};

/// Computes one node from the values of its operands: how constants are folded.
using Evaluator = Tensor (*)(const ir::Node& node, std::span<const Tensor> operands);

}  // namespace ebb::plan
