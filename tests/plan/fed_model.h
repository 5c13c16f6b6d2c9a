// Models whose programs the planner's tests transform and run by themselves.
#pragma once

#include <memory>
#include <vector>

#include "backends/values.h"
#include "ebb/ebb.h"
#include "plan/backend.h"
#include "session/lower.h"
#include "tensor/access.h"

namespace ebb::test {

/// Placeholders and their values.
struct FedModel {
  Output fed(Tensor value) {
    inputs.push_back(placeholder(graph, value.dtype(), value.shape()));
    values.push_back(std::move(value));
    return inputs.back();
  }
  Output data(const ir::Dims& dims, DType type) { return fed(noise(type, dims, values.size())); }
  Output weight(const ir::Dims& dims) { return weights.emplace_back(data(dims, dtype)); }

  /// `y`, then each order of derivative of a function of it, by every weight.
  Outputs derivatives(const Output& y, int orders) const {
    Outputs all{y};
    Output loss = reduce_sum(y * y);
    for (int order = 0; order < orders; ++order) {
      const Gradients found = gradients(loss, weights);
      Outputs terms;
      for (const std::optional<Output>& gradient : found) {
        all.push_back(gradient.value());
        terms.push_back(reduce_sum(sin(all.back())));
      }
      loss = add_n(terms);
    }
    return all;
  }

  ir::Program program(const Outputs& fetches) const {
    RequestKey key;
    for (const Output& input : inputs) key.feeds.push_back(Access::edge(input));
    for (const Output& fetch : fetches) key.fetches.push_back(Access::edge(fetch));
    Devices devices({});
    const Stage stage{std::make_shared<Request>(key, devices), 0, key.feeds};
    return lower(stage, values, {}).program;
  }

  std::vector<Tensor> run(const plan::Backend& backend, const ir::Program& code) const {
    return run(*backend.compile(code), code);
  }

  std::vector<Tensor> run(const plan::Executable& executable, const ir::Program& code) const {
    const Tensor arena = Tensor::zeros(DType::kUInt8, {executable.arena_bytes() + 64});
    std::vector<std::byte*> buffers{nullptr};
    const auto bind = [&](const Tensor& tensor) {
      buffers.push_back(const_cast<std::byte*>(TensorAccess::data(tensor)));
    };
    bind(arena);
    for (const Tensor& value : values) bind(value);
    std::vector<Tensor> results;
    results.reserve(code.results.size());  // A scalar lies in its Tensor, which must not move.
    for (const ir::Id id : code.results) {
      bind(results.emplace_back(TensorAccess::uninitialized(code[id].dtype, code[id].dims)));
    }
    executable.run(buffers.data());
    return results;
  }

  DType dtype = DType::kFloat64;
  Graph graph = {};
  Outputs inputs = {}, weights = {};
  std::vector<Tensor> values = {};
};

}  // namespace ebb::test
