// Running a graph.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ebb/graph.h"

namespace ebb {

namespace detail {
class Caller;
class EagerRequest;
class SessionState;
}  // namespace detail

/// A value that stands for an Output in one run. Any Output can be fed, unless it is inside a loop
/// or branch, or a shape was inferred from its value. The shape must be compatible and the dtype
/// must match, but a scalar is converted: floats round, integers must be exact.
struct Feed {
  Output output;
  Tensor value;
};
using Feeds = std::vector<Feed>;

/// What a run is asked for.
class Fetch {
 public:
  Fetch(const Output& output) : what_(output) {}
  Fetch(const Operation& op) : what_(op) {}  ///< Runs it and gives an empty Tensor.
  /// "x:1"; or "x", which is "x:0" unless the operation has no outputs.
  Fetch(const char* name) : what_(std::string(name != nullptr ? name : "")) {}
  Fetch(std::string name) : what_(std::move(name)) {}

 private:
  friend class detail::SessionState;
  std::variant<Output, Operation, std::string> what_;
};

enum class Backend {
  kCpu,        ///< Fused, vectorised and threaded.
  kReference,  ///< One primitive at a time on Eigen tensors, with no rewriting or buffer reuse.
  kCuda,       ///< Operations without a device go to GPU 0. kUnavailable if there is none.
};

struct SessionOptions {
  Backend backend = Backend::kCpu;
  int threads = 0;              ///< Up to 1024; 0 is the cores it may use. Never changes a result.
  uint64_t seed = 0;            ///< Fixes every random draw.
  bool soft_placement = false;  ///< Run on the CPU what is placed on a missing device.
  bool check_numerics = false;  ///< Throw at the first op to give NaN or infinity, naming it.
  int64_t memory_limit = 0;     ///< Bytes that a run may need; 0 is the machine's or container's.
  bool tf32 = false;            ///< Let a GPU's large float32 products round operands to 11 bits.
};

/// A run whose feeds and fetches are settled, for one thread at a time. It keeps its Session's
/// state alive.
///
///     ebb::Callable step = session.prepare({x, y}, {loss, train});
///     float now = step(images, labels)[0].item<float>();
///
/// With shapes it has seen, a call allocates nothing, unless the caller still holds an earlier
/// result, the plan has left the Session's cache, a loop runs longer than ever before, or the graph
/// has strings, custom ops or shapes that depend on computed values.
class Callable {
 public:
  Callable(Callable&& other) noexcept;
  Callable& operator=(Callable&& other) noexcept;
  ~Callable();

  /// One value for each feed; one result for each fetch. The span lasts until the next call, to
  /// which it may be fed; a Tensor copied out of it keeps its value for good.
  template <std::convertible_to<Tensor>... Values>
  std::span<const Tensor> operator()(const Values&... feeds) {
    const std::array<Tensor, sizeof...(Values)> tensors{Tensor(feeds)...};
    return run(tensors);
  }
  /// The same. Both throw as Session::run() does, and for the wrong number of feeds.
  std::span<const Tensor> run(std::span<const Tensor> feeds);

  /// The last plan used: kernels, the ops in each, memory. Its layout may change. Throws
  /// kFailedPrecondition before the first call.
  std::string explain() const;

 private:
  friend struct detail::Access;
  friend class detail::SessionState;
  Callable(std::unique_ptr<detail::Caller> caller, std::unique_ptr<detail::EagerRequest> eager);

  std::unique_ptr<detail::Caller> caller_;
  std::unique_ptr<detail::EagerRequest> eager_;  // Null for a static graph.
};

/// Holds variables and plans. Safe to run from several threads; the graph may grow between runs.
///
/// A run computes only what its fetches need, given its feeds. The first run with each set of feed
/// shapes makes a plan, which later ones reuse. A run that throws changes no variable. Runs that
/// assign or draw random numbers take turns, and others overlap.
///
/// A Session or Callable that has been moved from throws kFailedPrecondition.
class Session {
 public:
  /// Keeps `graph` alive. Throws for options that are out of range.
  explicit Session(const Graph& graph, const SessionOptions& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// Initializes the variables that have no value yet. `feeds` serve their initial values.
  void initialize(const Feeds& feeds = {});

  /// One result for each fetch, in order. They are the caller's, and later runs leave them alone.
  ///
  /// Throws kInvalidArgument for a feed that is missing or does not fit, and for a value that an op
  /// refuses; kNotFound for an unknown name; kFailedPrecondition for a variable without a value;
  /// and kResourceExhausted if the run would need more than SessionOptions::memory_limit.
  Tensor run(const Fetch& fetch, const Feeds& feeds = {});
  std::vector<Tensor> run(std::initializer_list<Fetch> fetches, const Feeds& feeds = {});
  std::vector<Tensor> run(const std::vector<Fetch>& fetches, const Feeds& feeds = {});
  std::vector<Tensor> run(const Outputs& fetches, const Feeds& feeds = {});

  /// Does once the work that each run() repeats. Throws if a placeholder would go unfed.
  Callable prepare(const Outputs& feeds, const std::vector<Fetch>& fetches);

  /// From another thread: runs in progress, Callables' too, throw kCancelled and change nothing.
  /// They stop between kernels, or on a GPU between iterations. One that has begun to write
  /// variables finishes. Later runs are not affected.
  void cancel();

  /// Writes every variable, optimizers' state included, and the position of every random stream, as
  /// they are between two runs. The file is safetensors, with a format version and a checksum, and
  /// is the same on any device. It replaces `file` whole or not at all, even if the process dies.
  /// Throws kFailedPrecondition if a variable has no value, and otherwise as write_safetensors().
  void save(const std::filesystem::path& file) const;
  /// Takes the place of initialize(). With the same graph and seed, runs then go on bit for bit as
  /// they would have after save(). Throws, having changed nothing, if the file is damaged, or lacks
  /// a variable of the graph or has it with another dtype or shape.
  ///
  /// Returns the names of the saved variables that the graph lacks, such as an optimizer's. For an
  /// eager graph, which would make them later, those are an error.
  std::vector<std::string> restore(const std::filesystem::path& file);

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::SessionState> state_;
};

}  // namespace ebb
