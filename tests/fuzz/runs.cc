#include "fuzz/runs.h"

#include <algorithm>
#include <optional>

#include "fuzz/target.h"
#include "tensor/access.h"

namespace ebb::fuzz {
namespace {

struct Outcome {
  std::vector<Tensor> results;
  std::optional<Error> error;

  bool is_too_large() const { return error && error->code() == Error::Code::kResourceExhausted; }
};

Outcome run_on(Backend backend, const Graph& graph, const Outputs& fetches, const Feeds& feeds) {
  Outcome outcome;
  try {
    Session session(graph, {.backend = backend, .threads = 1, .memory_limit = kMemoryLimit});
    session.initialize(feeds);
    outcome.results = session.run(fetches, feeds);
  } catch (const Error& error) {
    trace(error.what());
    outcome.error = error;
  }
  for (size_t i = 0; i < outcome.results.size(); ++i) {
    const Tensor& result = outcome.results[i];
    if (is_tracing()) trace(to_string(fetches[i]) + " = " + to_string(result));
    require(
        result.dtype() == fetches[i].dtype() && result.shape().compatible_with(fetches[i].shape()),
        "a result does not fit its static type");
  }
  return outcome;
}

bool has_floats(const Graph& graph) {
  return std::ranges::any_of(graph.operations(), [](const Operation& op) {
    return std::ranges::any_of(op.outputs(), is_floating, &Output::dtype);
  });
}

}  // namespace

void check_runs(const Graph& graph, const Outputs& fetches, const Feeds& feeds) {
  const Outcome plain = run_on(Backend::kReference, graph, fetches, feeds);
  if (plain.is_too_large()) return;  // Fused, it might need no memory, but hours.
  const Outcome fused = run_on(Backend::kCpu, graph, fetches, feeds);
  if (plain.error || fused.is_too_large() || has_floats(graph)) return;
  if (fused.error) found(std::string("only the CPU back end fails: ") + fused.error->what());
  require(std::ranges::equal(plain.results, fused.results, TensorAccess::identical),
          "the back ends disagree");
}

}  // namespace ebb::fuzz
