// Layers: small structs that own variables and are called on Outputs.
//
//     const ebb::Dense hidden(graph, "hidden", 784, 128), head(graph, "head", 128, 10);
//     const ebb::Output logits = head(relu(hidden(x)));
//
// A constructor makes the variables, named after their members: "hidden/weight". Every call and
// every copy of a layer shares them. A constructor throws for a size below 1, and a call for an
// input whose rank is unknown, or whose dtype or sizes do not suit the layer.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ebb/ops/nn.h"
#include "ebb/variable.h"

namespace ebb {

/// Gives initial weights of a shape and dtype, as glorot_uniform() and he_normal() do.
using Initializer = std::function<Output(const Graph&, const Shape&, DType)>;

struct LayerOptions {
  bool bias = true;
  Initializer initializer = {};  ///< Of the weights; glorot_uniform() if empty. Biases start at 0.
  DType dtype = DType::kFloat32;
};

/// x weight + bias, from [..., in] to [..., out].
struct Dense {
  Dense(const Graph& graph, const std::string& layer_name, int64_t in, int64_t out,
        const LayerOptions& options = {});
  Output operator()(const Output& x) const;

  std::string name;              ///< With the name scopes it was made in. Its operations go there.
  Variable weight;               ///< [in, out]
  std::optional<Variable> bias;  ///< [out]
};

/// conv2d() of a batch of images with `in` channels, plus a bias.
///
///     const ebb::Conv2d conv(graph, "conv", 1, 32, 5, {.padding = ebb::Padding::kSame});
struct Conv2d {
  Conv2d(const Graph& graph, const std::string& layer_name, int64_t in, int64_t out, Pair window,
         const ConvOptions& conv_options = {}, const LayerOptions& options = {});
  Output operator()(const Output& x) const;

  std::string name;
  Variable weight;               ///< [height, width, in, out]
  std::optional<Variable> bias;  ///< [out]

 private:
  ConvOptions conv_;
};

struct EmbeddingOptions {
  Initializer initializer = {};  ///< random_normal() if empty.
  DType dtype = DType::kFloat32;
};

/// The rows of a table, from int32 or int64 ids to ids.shape + [width]. Its gradient is sparse.
struct Embedding {
  Embedding(const Graph& graph, const std::string& layer_name, int64_t rows, int64_t width,
            const EmbeddingOptions& options = {});
  Output operator()(const Output& ids) const;

  std::string name;
  Variable weight;  ///< [rows, width]
};

struct LayerNormOptions {
  double epsilon = 1e-5;
  DType dtype = DType::kFloat32;
};

/// layer_norm() of [..., width].
struct LayerNorm {
  LayerNorm(const Graph& graph, const std::string& layer_name, int64_t width,
            const LayerNormOptions& options = {});
  Output operator()(const Output& x) const;

  std::string name;
  Variable gain, bias;  ///< [width]

 private:
  double epsilon_;
};

// ---- What differs between training and evaluation -----------------------------------------------
// `training` is true, false, or a bool scalar Output. With a fed one, one graph does both:
//
//     const ebb::Output training = placeholder_with_default(constant(graph, false), {});
//
// An evaluation then still holds the Session's state exclusively, and counts as a run of dropout's
// random op. To avoid both, call the same layers a second time, with false.

/// dropout() in training, and `x` otherwise.
Output dropout(const Output& x, double rate, const Input& training);

struct BatchNormLayerOptions {
  double decay = 0.9;  ///< In [0, 1): moving = decay * moving + (1 - decay) * the batch's.
  double epsilon = 1e-5;
  Layout layout = Layout::kNHWC;
  DType dtype = DType::kFloat32;
};

/// Normalises each channel of a batch of rank 2 or more, then scales and shifts it. Training uses
/// the batch's mean and variance, and evaluation the moving ones.
///
/// A training run that computes the result or its gradient also updates the moving mean and
/// (unbiased) variance, once for each call: there is nothing else to fetch. A batch with fewer than
/// two values for each channel leaves them alone.
struct BatchNorm {
  BatchNorm(const Graph& graph, const std::string& layer_name, int64_t channels,
            const BatchNormLayerOptions& options = {});
  Output operator()(const Output& x, const Input& training) const;

  std::string name;
  Variable gain, bias;                    ///< [channels]
  Variable moving_mean, moving_variance;  ///< [channels], and not trainable.

 private:
  double decay_, epsilon_;
  Layout layout_;
};

// ---- Sequences ----------------------------------------------------------------------------------
// The recurrent layers have PyTorch's equations and order of gates. step() takes [batch, in]. A
// call takes [batch, time, in] and is one loop, so `time` may differ from run to run, and be 0.

/// With i, f, g, o the quarters of x input_weight + hidden hidden_weight + bias:
/// cell = sigmoid(f) * cell + sigmoid(i) * tanh(g), and hidden = sigmoid(o) * tanh(cell).
struct Lstm {
  struct State {
    Output hidden, cell;  ///< [batch, units]
  };
  struct Result {
    Output outputs;  ///< [batch, time, units]: `hidden` after each step.
    State last;
  };

  Lstm(const Graph& graph, const std::string& layer_name, int64_t in, int64_t units,
       const LayerOptions& options = {});
  State step(const Output& x, const State& state) const;
  /// From `initial`, or from zeros.
  Result operator()(const Output& x, const std::optional<State>& initial = {}) const;

  std::string name;
  Variable input_weight, hidden_weight;  ///< [in, 4 * units] and [units, 4 * units]
  std::optional<Variable> bias;          ///< [4 * units]. That of f starts at 1.
};

/// With the thirds r, z, n of x input_weight + input_bias, and R, Z, N of hidden hidden_weight +
/// hidden_bias: hidden = k * hidden + (1 - k) * tanh(n + sigmoid(r + R) * N), k = sigmoid(z + Z).
struct Gru {
  struct Result {
    Output outputs;  ///< [batch, time, units]
    Output last;     ///< [batch, units]
  };

  Gru(const Graph& graph, const std::string& layer_name, int64_t in, int64_t units,
      const LayerOptions& options = {});
  Output step(const Output& x, const Output& hidden) const;
  /// From `initial`, or from zeros.
  Result operator()(const Output& x, const std::optional<Output>& initial = {}) const;

  std::string name;
  Variable input_weight, hidden_weight;             ///< [in, 3 * units] and [units, 3 * units]
  std::optional<Variable> input_bias, hidden_bias;  ///< [3 * units]
};

/// attention() between four projections, on [..., tokens, width]. `heads` must divide `width`.
///
/// All heads share a mask, which broadcasts to [..., queries, keys]: for padding, it is
/// [batch, 1, keys]. Only one with more axes than `x` is [..., heads, queries, keys].
struct MultiHeadAttention {
  MultiHeadAttention(const Graph& graph, const std::string& layer_name, int64_t width,
                     int64_t head_count, const LayerOptions& options = {});
  Output operator()(const Output& x, const AttentionOptions& options = {}) const;
  /// With the queries from `x`, and the keys and values from `memory`, of the same rank.
  Output cross(const Output& x, const Output& memory, const AttentionOptions& options = {}) const;

  std::string name;
  Dense query, key, value, output;

 private:
  struct Guard;
  MultiHeadAttention(const Guard& guard, int64_t width, int64_t head_count,
                     const LayerOptions& options);

  int64_t heads_;
};

}  // namespace ebb
