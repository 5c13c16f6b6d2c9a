// One op, made ready for operands of certain shapes.
#pragma once

#include <memory>
#include <vector>

#include "eager/lowered_op.h"
#include "plan/backend.h"
#include "session/devices.h"
#include "tensor/memory.h"

namespace ebb::eager {

/// What the Kernels of one graph share. They run one at a time, under its lock.
struct Workspace {
  explicit Workspace(const SessionOptions& chosen) : options(chosen), devices(chosen) {}

  std::byte* arena_of(int64_t bytes);  ///< Of at least so many.

  SessionOptions options;
  Devices devices;
  int64_t draws = 0;  ///< How many random operations have run.

 private:
  Block arena_;
  int64_t arena_bytes_ = 0;
};

/// It is compiled when it first runs.
class Kernel {
 public:
  Kernel(const Operands& operands, LoweredOp lowered, int device, Workspace& workspace);

  const std::vector<Type>& types() const { return lowered_.types; }
  bool measures() const { return lowered_.measures; }
  const std::vector<int>& reads() const { return reads_; }  ///< Operands whose elements it needs.
  /// Those whose values, if they are constants, the graph builds on.
  const std::vector<int>& builds_on() const { return builds_on_; }
  int64_t estimated_bytes() const;

  /// Throws an Error that names the operation.
  void run(const Operands& operands, Results& results);
  /// Fails as run() would, but computes only what that takes. Not for strings.
  void check(const Operands& operands);

 private:
  struct Compiled {
    std::unique_ptr<plan::Executable> executable;
    std::shared_ptr<Sender> sender;
    int64_t arena_bytes = 0;
  };

  Compiled compile(const Node& node, bool with_results) const;
  void run_with_strings(const Operands& operands, Results& results);
  void launch(Compiled& compiled, const Operands& operands, Results* results);

  LoweredOp lowered_;
  const plan::Backend& backend_;
  Workspace& workspace_;
  std::vector<int> reads_, builds_on_;
  std::vector<int> passed_;     // If it only passes operands on, which one each result is.
  std::vector<int64_t> sizes_;  // Of the results, in elements.
  bool has_strings_ = false;
  Compiled whole_, checks_;
};

}  // namespace ebb::eager
