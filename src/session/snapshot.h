// Copying a Session's state out, and putting it back.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ebb/session.h"
#include "ebb/variable.h"

namespace ebb {

struct RandomStreams {
  /// By name, how many successful runs each random operation has had. Those with none are left out.
  std::map<std::string, int64_t> runs;
  int64_t eager_draws = 0;  ///< How many random operations an eager graph has run itself.
};

struct Snapshot {
  std::map<std::string, Tensor> variables;
  RandomStreams streams;
  uint64_t seed = 0;
};

/// Calls `use` on the state between two runs. Throws if a variable has no value. If the graph is
/// split over tasks, every rank must take part: only rank 0 then calls `use`, and the others wait
/// for that.
void use_snapshot(detail::SessionState& session, const std::function<void(const Snapshot&)>& use);

/// Each value has its variable's dtype and shape.
using NewValues = std::vector<std::pair<Variable, Tensor>>;
/// Sets them, and all the streams unless that is null, between two runs; or throws and sets none.
/// What is placed on another rank is left to that one.
void set_state(detail::SessionState& session, const NewValues& values,
               const RandomStreams* streams);

}  // namespace ebb
