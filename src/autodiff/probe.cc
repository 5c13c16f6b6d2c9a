#include "autodiff/probe.h"

#include <limits>

#include "graph/trial.h"

namespace ebb::autodiff {
namespace {

Outputs fed_outputs(const Feeds& feeds) {
  Outputs outputs;
  for (const Feed& feed : feeds) outputs.push_back(feed.output);
  return outputs;
}

}  // namespace

Doubles as_doubles(std::span<const Tensor> tensors) {
  Doubles all;
  for (const Tensor& tensor : tensors) {
    const Tensor wide = tensor.cast(DType::kFloat64);
    const std::span<const double> values = wide.values<double>();
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

Tensor shaped_like(const Tensor& like, const Doubles& values) {
  return Tensor(like.shape(), values).cast(like.dtype());
}

Probe::Probe(Session& session, const Feeds& feeds, const Outputs& fetches)
    : run_(prepare_trial(session, fed_outputs(feeds),
                         std::vector<Fetch>(fetches.begin(), fetches.end()))) {
  for (const Feed& feed : feeds) point_.push_back(feed.value);
}

std::vector<Tensor> Probe::values() {
  const std::span<const Tensor> results = run_.run(point_);
  return {results.begin(), results.end()};
}

Doubles Probe::with(size_t feed, const Tensor& value) {
  std::vector<Tensor> moved = point_;
  moved[feed] = value;
  return as_doubles(run_.run(moved));
}

Doubles Probe::slopes(size_t feed, const Tensor& low, const Tensor& high, double width,
                      size_t count) {
  const Doubles before = with(feed, low), after = with(feed, high);
  Doubles quotients(count, std::numeric_limits<double>::quiet_NaN());
  if (before.size() != count || after.size() != count) return quotients;
  for (size_t i = 0; i < count; ++i) quotients[i] = (after[i] - before[i]) / width;
  return quotients;
}

}  // namespace ebb::autodiff
