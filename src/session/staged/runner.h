// One thread's runs of a request that has several stages.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "session/staged/routine.h"

namespace ebb::staged {

class Runner {
 public:
  Runner(detail::SessionState& session, const std::shared_ptr<const Request>& request);

  /// As Plan::run(). The caller holds the lock on the Session's state.
  void run(std::span<const Tensor> feeds, std::vector<Tensor>& results);
  /// Whether it has seen so many shapes that it is best replaced.
  bool is_bloated() const;
  std::string explain() const { return routine_.explain(); }

 private:
  const Request& request_;
  Workspace workspace_;
  Routine routine_;
};

}  // namespace ebb::staged
