// A stage of a run, made ready for one set of feed shapes.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/backend.h"
#include "session/lower.h"
#include "session/memory.h"

namespace ebb {

/// Immutable, so runs on several threads share it.
class Plan {
 public:
  /// Throws if the shapes do not suit the graph, or if a run would exceed the memory limit.
  Plan(std::shared_ptr<const Stage> stage, std::span<const Tensor> feeds,
       const SessionOptions& options, Devices& devices, CellStore& cells);

  /// The same for any feeds that a plan of `stage` accepts.
  static uint64_t hash(const Stage& stage, std::span<const Tensor> feeds);
  /// `feeds` are of the stage's number and dtypes.
  bool accepts(const Stage& stage, std::span<const Tensor> feeds) const;

  /// Sets `results`, in the memory they have if it suits; that must not be a feed's. `buffers` is
  /// working space. The caller holds the lock on the Session's state.
  void run(std::span<const Tensor> feeds, std::vector<Tensor>& results,
           std::vector<std::byte*>& buffers, ArenaPool& arenas) const;

  const std::optional<Cut>& cut() const { return cut_; }
  const std::vector<Pin>& pins() const { return pins_; }

  // A plan with a Cut and no strings is run on a table of addresses: see plan::Buffer. Its Inputs
  // are the feeds, cell_memory() and the hoisted values.

  bool has_strings() const { return strings_.has_value(); }
  const std::vector<std::byte*>& cell_memory() const { return cell_memory_; }
  void expect_initialized() const;
  int64_t arena_bytes() const { return arena_bytes_; }
  /// Writes the hoisted values. Null if there is nothing to run, as executable() may be.
  const plan::Executable* hoisted() const { return hoisted_.get(); }
  const plan::Executable* executable() const { return executable_.get(); }
  Sender* sender() const { return sender_.get(); }

  int64_t estimated_bytes() const { return estimated_bytes_; }  ///< Of the plan itself.
  std::string explain() const;

 private:
  void prepare_handovers(ir::Program& program, const SessionOptions& options, Devices& devices);
  void bind_cells(const std::vector<const Node*>& nodes, const std::vector<bool>& read,
                  const std::vector<bool>& written, Devices& devices, CellStore& store);
  void run_numeric(std::span<const Tensor> feeds, std::vector<Tensor>& results,
                   std::vector<std::byte*>& buffers, ArenaPool& arenas) const;

  std::shared_ptr<const Stage> stage_;
  std::vector<Shape> shapes_;
  std::vector<Pin> pins_;
  std::vector<std::optional<Type>> results_;
  std::optional<StringTable> strings_;  // Only if a feed or result holds strings.
  std::optional<Cut> cut_;
  std::unique_ptr<plan::Executable> hoisted_, executable_;
  std::shared_ptr<Sender> sender_;
  int64_t arena_bytes_ = 0, estimated_bytes_ = 0;

  std::vector<std::byte*> cell_memory_;  // The Inputs after the feeds.
  std::vector<Cell*> read_, written_;
  mutable std::atomic<bool> has_run_ = false;  // Then all those cells are initialized for good.
};

}  // namespace ebb
