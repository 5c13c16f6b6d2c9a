// load_weights(): finding each variable's tensor, and giving it the variable's layout and dtype.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "ebb/checkpoints.h"
#include "io/errors.h"
#include "io/permute.h"
#include "io/safetensors.h"
#include "session/session_state.h"
#include "session/snapshot.h"
#include "tensor/access.h"
#include "tensor/elements.h"

namespace ebb {
namespace {

using StoredWeights = std::map<std::string, Tensor>;

StoredWeights::const_iterator find_weight(const StoredWeights& stored, std::string name) {
  if (const auto found = stored.find(name); found != stored.end()) return found;
  std::replace(name.begin(), name.end(), '/', '.');
  return stored.find(name);
}

Tensor with_layout_of(const Variable& variable, const Tensor& stored,
                      const std::vector<int>& axes) {
  std::vector<int> in_order(stored.shape().rank());
  std::iota(in_order.begin(), in_order.end(), 0);
  if (!axes.empty() && !std::ranges::is_permutation(axes, in_order)) {
    fail("{} is not an order of its axes.", listed(std::vector<int64_t>(axes.begin(), axes.end())));
  }
  Tensor value = io::permute_axes(stored, axes);
  if (value.shape() == variable.shape()) return value;
  const bool reordering_helps =
      std::ranges::is_permutation(value.shape().to_vector(), variable.shape().to_vector());
  fail("{}.{}", axes.empty() ? "the shapes differ" : "its axes give " + to_string(value.shape()),
       reordering_helps ? " WeightSource::axes can reorder them." : "");
}

Tensor with_dtype(DType dtype, const Tensor& stored) {
  if (stored.dtype() == dtype) return stored;
  const auto is_float = [](DType one) { return is_floating(one) || is_half(one); };
  const bool floats = is_float(dtype) && is_float(stored.dtype());
  if (!floats && !(is_integer(dtype) && is_integer(stored.dtype()))) {
    fail("{} does not convert to {}.", stored.dtype(), dtype);
  }
  Tensor value = stored.cast(dtype);
  if (size_of(dtype) > size_of(stored.dtype())) return value;
  const Tensor before = stored.cast(DType::kFloat64), after = value.cast(DType::kFloat64);
  const std::span<const double> was = before.values<double>(), is = after.values<double>();
  for (size_t i = 0; i < was.size(); ++i) {
    if (floats ? std::isinf(is[i]) && !std::isinf(was[i]) : is[i] != was[i]) {
      fail("{} cannot hold its value {}.", dtype, was[i]);
    }
  }
  return value;
}

Tensor weight_for(const Variable& variable, const StoredWeights::value_type& entry,
                  const std::vector<int>& axes) {
  const auto& [name, stored] = entry;
  if (!stored.has_value()) fail("the Tensor for {} holds nothing.", io::excerpt(name));
  try {
    return with_dtype(variable.dtype(), with_layout_of(variable, stored, axes));
  } catch (const Error& error) {
    fail(error.code(), "the variable {} cannot take {} {}: {}", variable, io::excerpt(name),
         type_name(stored.dtype(), stored.shape()), error.what());
  }
}

WeightReport load_stored(Session& session, const StoredWeights& stored,
                         const WeightOptions& options) {
  detail::SessionState& state = Access::state(session);
  WeightReport report;
  NewValues values;
  std::set<std::string> taken;
  for (const Variable& variable :
       options.variables.empty() ? global_variables(state.graph()) : options.variables) {
    if (variable.graph() != state.graph()) {
      fail("the variable {} is not in the graph that this Session was made for.", variable);
    }
    const std::string name = variable.op().name();
    const WeightSource source = options.source ? options.source(name) : WeightSource{name};
    const auto found = find_weight(stored, source.name);
    (found == stored.end() ? report.missing : report.loaded).push_back(name);
    if (found == stored.end()) continue;
    values.emplace_back(variable, weight_for(variable, *found, source.axes));
    taken.insert(found->first);
  }
  for (const auto& [name, tensor] : stored) {
    if (!taken.contains(name)) report.left_over.push_back(name);
  }
  if (values.empty()) {
    fail(Error::Code::kNotFound,
         "no variable has a tensor of its name. Variables: {}. Tensors: {}. WeightOptions::source "
         "can match them.",
         io::some_of(report.missing), io::some_of(report.left_over));
  }
  set_state(state, values, nullptr);
  return report;
}

}  // namespace

std::string to_string(const WeightReport& report) {
  return fmt::format("Loaded {} variable{}. Missing: {}. Left over: {}.", report.loaded.size(),
                     report.loaded.size() == 1 ? "" : "s", io::some_of(report.missing),
                     io::some_of(report.left_over));
}

WeightReport load_weights(Session& session, const std::filesystem::path& file,
                          const WeightOptions& options) {
  return io::naming_file("load weights from", file, [&] {
    return load_stored(session, io::load_safetensors(file).tensors, options);
  });
}

WeightReport load_weights(Session& session, const std::map<std::string, Tensor>& stored,
                          const WeightOptions& options) {
  try {
    return load_stored(session, stored, options);
  } catch (const Error& error) {
    fail(error.code(), "Cannot load weights: {}", error.what());
  }
}

}  // namespace ebb
