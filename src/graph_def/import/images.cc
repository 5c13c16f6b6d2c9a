// Pooling by inputs, blocks of pixels, resizing, and normalising across channels.
#include "ebb/ops/linalg.h"
#include "graph_def/import/conversion.h"

namespace ebb::graph_def {
namespace {

// The window and the strides are its last two inputs.
Output convert_pool_v2(Conversion& c) {
  const int count = static_cast<int>(c.inputs().size());
  const std::string& type = c.node().op();
  const Attrs attrs{{"ksize", c.constant_input(count - 2)},
                    {"strides", c.constant_input(count - 1)}};
  const Outputs inputs(c.inputs().begin(), c.inputs().end() - 2);
  return c.add_as(type.substr(0, type.size() - 2), inputs, attrs).output(0);
}

// The sizes of an input, as int64 scalars.
Outputs sizes_of_input(const Conversion& c, int rank) {
  return unstack(shape(with_shape(c.input(0), Dims(rank, -1)), DType::kInt64));
}

Output convert_depth_and_space(Conversion& c) {
  if (c.attr<std::string>("data_format") != "NHWC") unsupported("Ebb has it only for NHWC.");
  const auto block = c.attr<int64_t>("block_size");
  if (block < 2 || block > INT32_MAX) fail("its block_size is {}, but must be at least 2.", block);
  const Outputs s = sizes_of_input(c, 4);
  const auto swapped = [&](const Input& split) {
    return transpose(reshape(c.input(0), split), {0, 1, 3, 2, 4, 5});
  };
  if (c.node().op() == "DepthToSpace") {
    const Output depth = s[3] / (block * block);
    return reshape(swapped({s[0], s[1], s[2], block, block, depth}),
                   {s[0], s[1] * block, s[2] * block, depth});
  }
  const Output rows = s[1] / block, columns = s[2] / block;
  return reshape(swapped({s[0], rows, block, columns, block, s[3]}),
                 {s[0], rows, columns, s[3] * (block * block)});
}

// What SpaceToBatchND and BatchToSpaceND share. Space is [batch, size 1, block 1, ..., rest...],
// and the batch form is [block 1, ..., batch, size 1, ..., rest...].
struct Blocks {
  explicit Blocks(const Conversion& c)
      : sides(c.constant_input(1)), count(std::ssize(sides)), rank(c.rank_of_input(0)) {
    if (count >= rank) fail("it has {} block sizes, but its input is {}.", count, c.input(0));
    for (const int64_t side : sides) {
      if (side < 1 || side > INT32_MAX / volume) fail("{} are not block sizes.", listed(sides));
      volume *= side;
    }
    for (int64_t i = 0; i < count; ++i) to_batch.push_back(2 * i + 2);
    to_batch.push_back(0);
    for (int64_t i = 0; i < count; ++i) to_batch.push_back(2 * i + 1);
    for (int64_t i = 2 * count + 1; i < rank + count; ++i) to_batch.push_back(i);
    margins = pad(cast(c.input(2), DType::kInt64), {{1, rank - count - 1}, {0, 0}});
  }

  Dims sides, to_batch;
  int64_t count, rank, volume = 1;
  Output margins;  // For every axis.
};

Output convert_space_to_batch(Conversion& c) {
  const Blocks blocks(c);
  const Output padded = pad(c.input(0), blocks.margins);
  Outputs sizes = unstack(shape(padded, DType::kInt64)), split;
  for (int64_t axis = 0; axis < blocks.rank; ++axis) {
    const bool blocked = axis > 0 && axis <= blocks.count;
    if (blocked) sizes[axis] = sizes[axis] / blocks.sides[axis - 1];
    split.push_back(sizes[axis]);
    if (blocked) split.push_back(constant(c.graph(), blocks.sides[axis - 1]));
  }
  sizes[0] = sizes[0] * blocks.volume;
  return reshape(transpose(reshape(padded, stack(split)), blocks.to_batch), stack(sizes));
}

Output convert_batch_to_space(Conversion& c) {
  const Blocks blocks(c);
  Outputs sizes = sizes_of_input(c, static_cast<int>(blocks.rank)), split;
  sizes[0] = sizes[0] / blocks.volume;
  for (const int64_t side : blocks.sides) split.push_back(constant(c.graph(), side));
  split.insert(split.end(), sizes.begin(), sizes.end());
  for (int64_t i = 0; i < blocks.count; ++i) sizes[i + 1] = sizes[i + 1] * blocks.sides[i];
  Dims to_space(blocks.to_batch.size());
  for (int64_t i = 0; i < std::ssize(to_space); ++i) to_space[blocks.to_batch[i]] = i;
  const Output whole =
      reshape(transpose(reshape(c.input(0), stack(split)), to_space), stack(sizes));
  const Outputs cuts = unstack(blocks.margins, 1);
  return slice(whole, cuts[0], stack(sizes) - cuts[0] - cuts[1]);
}

// Along one axis of a resized image, the pixels that each result is taken from.
struct Samples {
  Samples(const Conversion& c, const Output& from, const Output& to) {
    const bool corners = c.attr<bool>("align_corners"),
               centres = c.attr<bool>("half_pixel_centers");
    const auto real = [](const Output& x) { return cast(x, DType::kFloat32); };
    // Once this is written, TensorFlow multiplies by a constant divisor's reciprocal. In float64
    // that still rounds to the float32 quotient, whose last bit can choose the pixel.
    const auto ratio = [&](const Output& a, const Output& b) {
      return real(cast(a, DType::kFloat64) / cast(b, DType::kFloat64));
    };
    Output scale = ratio(from, to);
    if (corners) scale = where(to > 1, ratio(from - 1, to - 1), scale);
    const Output steps = real(range(c.graph(), 0, to));
    const Output place = (centres ? steps + 0.5 : steps) * scale;
    const auto pixel = [&](const Output& x) {
      return minimum(maximum(cast(x, DType::kInt32), 0), from - 1);
    };
    if (c.node().op().starts_with("ResizeNearest")) {
      low = pixel(floor(corners ? place + 0.5 : place));
      return;
    }
    const Output between = centres ? place - 0.5 : place;
    low = pixel(floor(between));
    high = pixel(ceil(between));
    share = between - floor(between);
  }

  Output low;
  std::optional<Output> high, share;  // Of the higher pixel, if it is bilinear.
};

Output convert_resize(Conversion& c) {
  Output x = with_shape(c.input(0), {-1, -1, -1, -1});
  if (c.node().op() == "ResizeBilinear") x = cast(x, DType::kFloat32);
  for (const int axis : {2, 1}) {
    const Samples samples(c, shape(x)[axis], c.input(1)[axis - 1]);
    const Output low = gather(x, samples.low, {.axis = axis});
    if (samples.high) {
      const Output share = reshape(*samples.share, axis == 1 ? Dims{-1, 1, 1} : Dims{-1, 1});
      x = low + (gather(x, *samples.high, {.axis = axis}) - low) * share;
    } else {
      x = low;
    }
  }
  return x;
}

// Input 1 is the original image, or for the nearest neighbour, its size.
Output convert_resize_grad(Conversion& c) {
  const bool bilinear = c.node().op() == "ResizeBilinearGrad";
  Output dy = with_shape(c.input(0), {-1, -1, -1, -1});
  for (const int axis : {1, 2}) {
    const Output from = bilinear ? shape(c.input(1))[axis] : c.input(1)[axis - 1];
    const Samples samples(c, from, shape(dy)[axis]);
    const Dims swap = axis == 1 ? Dims{1, 0, 2, 3} : Dims{2, 1, 0, 3};
    const Output rows = transpose(dy, swap);
    if (bilinear) {
      const Output upper = rows * reshape(*samples.share, {-1, 1, 1, 1});
      dy = unsorted_segment_sum(rows - upper, samples.low, from) +
           unsorted_segment_sum(upper, *samples.high, from);
    } else {
      dy = unsorted_segment_sum(rows, samples.low, from);
    }
    dy = transpose(dy, swap);
  }
  return bilinear ? cast(dy, c.input(1).dtype()) : dy;
}

// For each channel, the sum of those within the node's radius.
Output channel_sums(const Conversion& c, const Output& x) {
  const auto radius = c.attr<int64_t>("depth_radius");
  if (radius < 0) fail("its depth_radius is {}, but cannot be negative.", radius);
  const Output depth = shape(x, DType::kInt64)[-1], steps = range(c.graph(), 0, depth);
  const Output near = cast(abs(expand_dims(steps, 1) - steps) <= radius, x.dtype());
  return with_shape(reshape(matmul(reshape(x, {-1, depth}), near), shape(x)), x.shape());
}

Output local_response(const Conversion& c, const Output& x) {
  return channel_sums(c, x * x) * c.attr<double>("alpha") + c.attr<double>("bias");
}

Output convert_lrn(Conversion& c) {
  const Output x = with_shape(c.input(0), {-1, -1, -1, -1});
  return x * pow(local_response(c, x), -c.attr<double>("beta"));
}

Output convert_lrn_grad(Conversion& c) {
  const Output dy = c.input(0), x = c.input(1), response = local_response(c, x);
  const auto alpha = c.attr<double>("alpha"), beta = c.attr<double>("beta");
  return dy * pow(response, -beta) -
         x * channel_sums(c, dy * c.input(2) / response) * (2 * alpha * beta);
}

}  // namespace

Converters converters::images() {
  return {
      {"MaxPoolV2", convert_pool_v2},
      {"MaxPoolGradV2", convert_pool_v2},
      {"MaxPoolGradGradV2", convert_pool_v2},
      {"LRN", convert_lrn},
      {"LRNGrad", convert_lrn_grad},
      {"DepthToSpace", convert_depth_and_space},
      {"SpaceToDepth", convert_depth_and_space},
      {"SpaceToBatchND", convert_space_to_batch},
      {"BatchToSpaceND", convert_batch_to_space},
      {"ResizeBilinear", convert_resize},
      {"ResizeNearestNeighbor", convert_resize},
      {"ResizeBilinearGrad", convert_resize_grad},
      {"ResizeNearestNeighborGrad", convert_resize_grad},
  };
}

}  // namespace ebb::graph_def
