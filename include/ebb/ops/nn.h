// The parts of neural networks: activations, losses, normalisation, convolution and pooling.
// They keep their dtype, which is a float; for relu(), relu6() and bias_add(), also an integer.
#pragma once

#include <optional>
#include <variant>

#include "ebb/input.h"

namespace ebb {

// ---- Activations --------------------------------------------------------------------------------

Output relu(const Output& x);   ///< max(x, 0). Passes NaN on. Its slope at 0 is 0.
Output relu6(const Output& x);  ///< min(relu(x), 6)
Output leaky_relu(const Output& x, double alpha = 0.2);  ///< x above 0, else alpha * x.
Output elu(const Output& x, double alpha = 1);           ///< x from 0 up, else alpha * expm1(x).
Output selu(const Output& x);                            ///< About 1.0507 * elu(x, 1.6733).
Output sigmoid(const Output& x);                         ///< 1 / (1 + exp(-x))
Output softplus(const Output& x);                        ///< log(1 + exp(x)), without overflow.
Output softsign(const Output& x);                        ///< x / (1 + abs(x))
Output silu(const Output& x);                            ///< x * sigmoid(x)
struct GeluOptions {
  bool approximate = false;  ///< The tanh form.
};
/// x times the chance that a standard normal is below x.
Output gelu(const Output& x, GeluOptions options = {});
/// exp(logits), scaled to sum to 1 along `axis`, and its logarithm. Neither overflows.
/// A logit of -infinity masks its class; a row of nothing else gives NaN.
Output softmax(const Output& logits, int64_t axis = -1);
Output log_softmax(const Output& logits, int64_t axis = -1);

// ---- Losses: one for each example, whose classes lie along the last axis ------------------------

/// -sum(labels * log_softmax(logits)). The labels have the dtype and shape of `logits`. They need
/// not sum to 1, and a label of 0 adds nothing.
Output softmax_cross_entropy(const Output& logits, const Input& labels);
/// `labels` are integer class numbers, of shape logits.shape[:-1]. One out of range is an error.
Output sparse_softmax_cross_entropy(const Output& logits, const Input& labels);
/// softplus(logits) - logits * labels, for each element. `labels` is a scalar or like `logits`.
Output sigmoid_cross_entropy(const Output& logits, const Input& labels);
Output l2_loss(const Output& x);  ///< The scalar sum(x * x) / 2.

// ---- Layers' arithmetic -------------------------------------------------------------------------

/// Where the channels of a batch of images are: last, or right after the batch.
enum class Layout { kNHWC, kNCHW };

/// Adds `bias`, of shape [channels], to `x`, of rank 2 or more.
Output bias_add(const Output& x, const Output& bias, Layout layout = Layout::kNHWC);
/// Zeroes each element with probability `rate`, in [0, 1), and scales the rest to keep the mean.
Output dropout(const Output& x, const Input& rate);
/// (x - mean) / sqrt(variance + epsilon) * gain + bias, with the mean and variance of the last
/// axis. `gain` and `bias` broadcast to the shape of `x`.
Output layer_norm(const Output& x, const Output& gain, const Output& bias, double epsilon = 1e-5);

/// One value for each channel.
struct Moments {
  Output mean, variance;
};
struct BatchNormOptions {
  std::optional<Moments> moments = {};  ///< To use in place of the batch's, as in inference.
  double epsilon = 1e-4;
  Layout layout = Layout::kNHWC;
};
struct BatchNormResult {
  Output y;
  Moments moments;  ///< The batch's, with the unbiased variance; or those that were given.
};
/// Normalises each channel of `x`, of rank 4, then applies `gain` and `bias`, of shape [channels].
BatchNormResult batch_norm(const Output& x, const Output& gain, const Output& bias,
                           const BatchNormOptions& options = {});

struct AttentionOptions {
  bool causal = false;  ///< Query i sees keys 0 to i.
  /// Broadcasts to [..., queries, keys]. If bool, true means seen; if floats, added to the scores.
  std::optional<Output> mask = {};
};
/// softmax(q k' / sqrt(depth)) v, on [..., tokens, depth]. A query that sees no key gives zeros.
Output attention(const Output& q, const Output& k, const Output& v,
                 const AttentionOptions& options = {});

// ---- Convolution and pooling --------------------------------------------------------------------
// Images are [batch, height, width, channels], or for kNCHW [batch, channels, height, width].
// A window that does not fit in the padded image is an error.

/// kValid adds nothing. kSame pads so that the result has ceil(size / stride) positions; any odd
/// one goes at the end.
enum class Padding { kValid, kSame };
/// An amount for each of an image's two axes.
struct Pair {
  int64_t height, width;
  Pair(int64_t both) : height(both), width(both) {}
  Pair(int64_t rows, int64_t columns) : height(rows), width(columns) {}
};
struct ConvOptions {
  Pair stride = 1;
  std::variant<Padding, Pair> padding = Padding::kValid;  ///< A Pair pads both sides of each axis.
  Pair dilation = 1;
  Layout layout = Layout::kNHWC;
};
/// The filter is [height, width, in, out]. An `x` of g * in channels is convolved in g groups.
Output conv2d(const Output& x, const Output& filter, const ConvOptions& options = {});
/// The gradient of a conv2d() by its input, which had `output_shape`; `x` is like its result.
Output conv2d_transpose(const Output& x, const Output& filter, const Input& output_shape,
                        const ConvOptions& options = {});
/// The gradient of a conv2d() of `x` by its filter; `dy` is like its result.
Output conv2d_filter_gradient(const Output& x, const Output& dy, const Input& filter_shape,
                              const ConvOptions& options = {});
/// Each channel on its own: a filter of [height, width, in, m] gives in * m channels.
Output depthwise_conv2d(const Output& x, const Output& filter, const ConvOptions& options = {});

struct PoolOptions {
  Pair window = 2;
  Pair stride = 0;                                        ///< 0: the window.
  std::variant<Padding, Pair> padding = Padding::kValid;  ///< A Pair is less than the window.
  Layout layout = Layout::kNHWC;
};
/// Passes NaN on. The first maximum of a window gets the gradient.
Output max_pool2d(const Output& x, const PoolOptions& options = {});
Output avg_pool2d(const Output& x, const PoolOptions& options = {});  ///< Padding is not counted.

}  // namespace ebb
