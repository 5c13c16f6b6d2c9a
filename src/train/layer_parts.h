// What the constructors and calls of all layers share.
#pragma once

#include <string>
#include <string_view>

#include "ebb/layers.h"
#include "graph/emit.h"
#include "ir/strides.h"

namespace ebb::train {

/// Lives while a layer is made or called: a Transaction, in the layer's name scope.
class LayerScope {
 public:
  /// For a constructor. `name` is within the current name scope.
  LayerScope(std::string_view kind, const Graph& graph, const std::string& name, DType dtype);
  /// For a call. `name` is the full one, and `weight` any of the layer's variables.
  LayerScope(std::string_view kind, const std::string& name, const Variable& weight);

  const Graph& graph() const { return graph_; }
  const std::string& name() const { return name_; }
  std::string who() const;  ///< `Dense "hidden"`

  /// `size`, which must be at least 1, `times` over.
  int64_t size(std::string_view what, int64_t size, int64_t times = 1) const;
  /// By glorot_uniform(), if `initializer` is empty.
  Variable weights(const std::string& name, const Shape& shape,
                   const Initializer& initializer) const;
  Variable filled(const std::string& name, int64_t size, double value,
                  VariableOptions options = {}) const;
  std::optional<Variable> bias(const std::string& name, int64_t size,
                               const LayerOptions& options) const;

  /// What a layer takes: from `least` to `most` axes, of which `axis` has `size`.
  struct Form {
    std::string_view text;  ///< Such as "[batch,time,{}]", where {} is the size.
    int64_t size;
    int least, most = Shape::kMaxRank, axis = -1;
  };
  /// `x`, which must have the layer's graph and dtype, and `form`. If only a run can tell the size,
  /// the result fails that run.
  Output input(const Output& x, const Form& form) const;
  void expect_in_graph(const Output& x) const;

 private:
  std::string_view kind_;
  Graph graph_;
  DType dtype_;
  Transaction transaction_;
  std::string name_;
  Scope scope_;
};

/// `value`, in the shape of `model` without its last `dropped` axes, and then `last`.
Output reshape_ending(const Output& value, const Output& model, int dropped, const ir::Dims& last);

/// x weight + bias, on the last axis of `x`, whose size is known.
Output affine(const Output& x, const Variable& weight, const std::optional<Variable>& bias);

}  // namespace ebb::train
