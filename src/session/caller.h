// One thread's runs of one request: what a Callable holds.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "session/session_state.h"

namespace ebb::staged {
class Runner;
}  // namespace ebb::staged

namespace ebb::detail {

class Caller {
 public:
  Caller(std::shared_ptr<SessionState> session, std::shared_ptr<const Stage> stage);
  ~Caller();

  /// The results last until the next run, and may be moved from.
  std::span<Tensor> run(std::span<const Tensor> feeds);
  std::string explain() const;

 private:
  bool needs_conversion(std::span<const Tensor> feeds) const;
  void check_shapes(std::span<const Tensor> feeds) const;
  bool reads_results(std::span<const Tensor> feeds);
  void run_converted(std::span<const Tensor> feeds);
  void run_checked(std::span<const Tensor> feeds);

  std::shared_ptr<SessionState> session_;
  std::shared_ptr<const Stage> stage_;
  std::vector<DType> dtypes_;  // Of the feeds.
  std::shared_ptr<const Plan> plan_;
  std::unique_ptr<staged::Runner> runner_;  // For a run of several stages.
  bool staged_ = false;                     // Whether the last was one.

  // Kept from run to run for their memory.
  std::vector<Tensor> converted_, results_, spare_results_;
  std::vector<std::byte*> buffers_;
  std::vector<uintptr_t> addresses_;  // Of the feeds.
};

}  // namespace ebb::detail
