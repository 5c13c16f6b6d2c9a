// The layers that are products and look-ups: dense, convolution, embedding and attention.
#include "ebb/layers.h"

#include <numeric>

#include "ebb/ops/array.h"
#include "ebb/ops/random.h"
#include "train/arguments.h"
#include "train/layer_parts.h"

namespace ebb {
namespace {

// Between [..., tokens, heads, depth] and [..., heads, tokens, depth].
Output swap_tokens_and_heads(const Output& x) {
  std::vector<int64_t> order(x.shape().rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[order.size() - 3], order[order.size() - 2]);
  return transpose(x, order);
}

}  // namespace

Dense::Dense(const Graph& graph, const std::string& layer_name, int64_t in, int64_t out,
             const LayerOptions& options) {
  const train::LayerScope layer("Dense", graph, layer_name, options.dtype);
  name = layer.name();
  const Shape shape{layer.size("in", in), layer.size("out", out)};
  weight = layer.weights("weight", shape, options.initializer);
  bias = layer.bias("bias", out, options);
}

Output Dense::operator()(const Output& x) const {
  const train::LayerScope layer("Dense", name, weight);
  return train::affine(layer.input(x, {"[...,{}]", weight.shape()[0], 1}), weight, bias);
}

Conv2d::Conv2d(const Graph& graph, const std::string& layer_name, int64_t in, int64_t out,
               Pair window, const ConvOptions& conv_options, const LayerOptions& options)
    : conv_(conv_options) {
  const train::LayerScope layer("Conv2d", graph, layer_name, options.dtype);
  name = layer.name();
  const Shape shape{layer.size("the window's height", window.height),
                    layer.size("the window's width", window.width), layer.size("in", in),
                    layer.size("out", out)};
  weight = layer.weights("weight", shape, options.initializer);
  bias = layer.bias("bias", out, options);
}

Output Conv2d::operator()(const Output& x) const {
  const train::LayerScope layer("Conv2d", name, weight);
  const int64_t in = weight.shape()[2];
  // conv2d() itself would take a multiple of the channels for groups.
  const Output images = conv_.layout == Layout::kNHWC
                            ? layer.input(x, {"[batch,height,width,{}]", in, 4, 4})
                            : layer.input(x, {"[batch,{},height,width]", in, 4, 4, 1});
  const Output y = conv2d(images, weight, conv_);
  return bias ? bias_add(y, *bias, conv_.layout) : y;
}

Embedding::Embedding(const Graph& graph, const std::string& layer_name, int64_t rows, int64_t width,
                     const EmbeddingOptions& options) {
  const train::LayerScope layer("Embedding", graph, layer_name, options.dtype);
  name = layer.name();
  weight = layer.weights("weight", {layer.size("rows", rows), layer.size("width", width)},
                         options.initializer ? options.initializer : random_normal);
}

Output Embedding::operator()(const Output& ids) const {
  const train::LayerScope layer("Embedding", name, weight);
  layer.expect_in_graph(ids);
  return gather(weight, ids);
}

// As an argument of the delegated constructor, it lasts while the four projections are made.
struct MultiHeadAttention::Guard : train::LayerScope {
  Guard(const Graph& in, const std::string& layer_name, int64_t width, int64_t head_count,
        DType dtype)
      : LayerScope("MultiHeadAttention", in, layer_name, dtype) {
    if (size("width", width) % size("heads", head_count) != 0) {
      train::reject(who(), fmt::format("{} heads do not divide the width, {}.", head_count, width));
    }
  }
};

MultiHeadAttention::MultiHeadAttention(const Graph& graph, const std::string& layer_name,
                                       int64_t width, int64_t head_count,
                                       const LayerOptions& options)
    : MultiHeadAttention(Guard(graph, layer_name, width, head_count, options.dtype), width,
                         head_count, options) {}

MultiHeadAttention::MultiHeadAttention(const Guard& guard, int64_t width, int64_t head_count,
                                       const LayerOptions& options)
    : name(guard.name()),
      query(guard.graph(), "query", width, width, options),
      key(guard.graph(), "key", width, width, options),
      value(guard.graph(), "value", width, width, options),
      output(guard.graph(), "output", width, width, options),
      heads_(head_count) {}

Output MultiHeadAttention::operator()(const Output& x, const AttentionOptions& options) const {
  return cross(x, x, options);
}

Output MultiHeadAttention::cross(const Output& x, const Output& memory,
                                 const AttentionOptions& options) const {
  const train::LayerScope layer("MultiHeadAttention", name, query.weight);
  const int64_t width = query.weight.shape()[0], depth = width / heads_;
  const Output tokens = layer.input(x, {"[...,tokens,{}]", width, 2});
  const Output others = layer.input(memory, {"[...,tokens,{}]", width, 2});
  const int rank = tokens.shape().rank();
  if (others.shape().rank() != rank) {
    train::reject(layer.who(), fmt::format("the memory {} must have the rank of {}.", memory, x));
  }

  AttentionOptions adjusted = options;
  if (options.mask) {
    layer.expect_in_graph(*options.mask);
    const Shape mask = options.mask->shape();
    if (!mask.has_rank() || mask.rank() > rank + 1) {
      train::reject(layer.who(), fmt::format("the mask {} must have a known rank of at most {}.",
                                             *options.mask, rank + 1));
    }
    if (mask.rank() > 2 && mask.rank() <= rank) adjusted.mask = expand_dims(*options.mask, -3);
  }
  const auto by_head = [&](const Output& all) {
    return swap_tokens_and_heads(train::reshape_ending(all, all, 1, {heads_, depth}));
  };
  const Output q = by_head(query(tokens)), k = by_head(key(others)), v = by_head(value(others));
  const Output mixed = swap_tokens_and_heads(attention(q, k, v, adjusted));
  return output(train::reshape_ending(mixed, mixed, 2, {width}));
}

}  // namespace ebb
