#include "session/staged/runner.h"

#include "tensor/access.h"

namespace ebb::staged {

Runner::Runner(detail::SessionState& session, const std::shared_ptr<const Request>& request)
    : request_(*request), workspace_(session), routine_(workspace_, request) {}

bool Runner::is_bloated() const {
  constexpr size_t kSpareKinds = 4096;
  return workspace_.kinds() > kSpareKinds + static_cast<size_t>(request_.slots());
}

void Runner::run(std::span<const Tensor> feeds, std::vector<Tensor>& results) {
  const int64_t limit = workspace_.session.options().memory_limit;
  const HeapPool::Loan loan(workspace_.session.heaps(), limit > 0 ? limit : machine_memory());
  workspace_.heap = &loan.heap();
  workspace_.results = &results;
  workspace_.feeds = feeds;

  // The heap goes back to the Session, so no value may outlast the run.
  struct Tidy {
    Runner& runner;
    ~Tidy() {
      runner.routine_.abandon();
      runner.workspace_.release_arena();
    }
  };
  const Tidy tidy{*this};
  for (size_t i = 0; i < feeds.size(); ++i) {
    const int32_t slot = request_.slot(request_.key().feeds[i]);
    if (slot < 0) continue;
    routine_.frame()[slot] = Datum(nullptr, const_cast<std::byte*>(TensorAccess::data(feeds[i])),
                                   workspace_.kind(feeds[i].dtype(), feeds[i].shape()));
  }
  routine_.run();
}

}  // namespace ebb::staged
