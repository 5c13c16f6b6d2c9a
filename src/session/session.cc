// Session and Callable: the public faces of SessionState and Caller.
#include "ebb/session.h"

#include <algorithm>
#include <iterator>

#include "graph/emit.h"
#include "graph/trial.h"
#include "session/caller.h"
#include "tensor/fail.h"
#include "tensor/out_of_memory.h"

namespace ebb {
namespace {

using detail::Caller;
using detail::SessionState;

template <class Pointer>
const Pointer& not_moved(const Pointer& pointer, std::string_view handle) {
  if (!pointer) fail(Error::Code::kFailedPrecondition, "This {} has been moved from.", handle);
  return pointer;
}

std::vector<Tensor> run_once(const std::shared_ptr<SessionState>& state,
                             std::span<const Fetch> fetches, const Feeds& feeds) {
  return reporting_memory("run", [&] {
    Outputs outputs;
    std::vector<Tensor> values, results;
    for (const Feed& feed : feeds) {
      outputs.push_back(feed.output);
      values.push_back(feed.value);
    }
    results.reserve(fetches.size());  // After the run, a failure would be too late.
    const auto eager = not_moved(state, "Session")->eager_request(outputs, fetches);
    Caller caller(state, state->stage_for(outputs, fetches));
    const std::span<Tensor> given = eager ? eager->run(caller, values) : caller.run(values);
    std::move(given.begin(), given.end(), std::back_inserter(results));
    return results;
  });
}

}  // namespace

Callable::Callable(std::unique_ptr<Caller> caller, std::unique_ptr<detail::EagerRequest> eager)
    : caller_(std::move(caller)), eager_(std::move(eager)) {}
Callable::Callable(Callable&& other) noexcept = default;
Callable& Callable::operator=(Callable&& other) noexcept = default;
Callable::~Callable() = default;

std::span<const Tensor> Callable::run(std::span<const Tensor> feeds) {
  Caller& caller = *not_moved(caller_, "Callable");
  return reporting_memory("run",
                          [&] { return eager_ ? eager_->run(caller, feeds) : caller.run(feeds); });
}

std::string Callable::explain() const { return not_moved(caller_, "Callable")->explain(); }

Session::Session(const Graph& graph, const SessionOptions& options)
    : state_(reporting_memory("make a Session",
                              [&] { return std::make_shared<SessionState>(graph, options); })) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

void Session::initialize(const Feeds& feeds) {
  const std::scoped_lock lock(not_moved(state_, "Session")->initializing());
  reporting_memory("initialize", [&] {
    if (!Access::state(state_->graph()).is_eager()) {
      run_once(state_, state_->missing_initializers(), feeds);
      return;
    }
    // In turn, since one's initial value may read another.
    for (const Variable& variable : global_variables(state_->graph())) {
      if (has_value(variable)) continue;
      run(variable.assign(counted(Access::node(variable.op())).kept[0]).op(), feeds);
    }
  });
}

Tensor Session::run(const Fetch& fetch, const Feeds& feeds) {
  return std::move(run_once(state_, {&fetch, 1}, feeds)[0]);
}

std::vector<Tensor> Session::run(std::initializer_list<Fetch> fetches, const Feeds& feeds) {
  return run_once(state_, {fetches.begin(), fetches.size()}, feeds);
}

std::vector<Tensor> Session::run(const std::vector<Fetch>& fetches, const Feeds& feeds) {
  return run_once(state_, fetches, feeds);
}

std::vector<Tensor> Session::run(const Outputs& fetches, const Feeds& feeds) {
  const auto listed = [&] { return std::vector<Fetch>(fetches.begin(), fetches.end()); };
  return run_once(state_, reporting_memory("run", listed), feeds);
}

Callable Session::prepare(const Outputs& feeds, const std::vector<Fetch>& fetches) {
  SessionState& state = *not_moved(state_, "Session");
  return reporting_memory("prepare a run", [&] { return state.prepare(feeds, fetches); });
}

void Session::cancel() { ++not_moved(state_, "Session")->cancels(); }

SessionState& Access::state(Session& session) { return *not_moved(session.state_, "Session"); }

Callable prepare_trial(Session& session, const Outputs& feeds, const std::vector<Fetch>& fetches) {
  return Access::state(session).prepare(feeds, fetches, /*commit=*/false);
}

}  // namespace ebb
