// Short ways to write the attributes of convolution and pooling.
#pragma once

#include <string>
#include <vector>

#include "ebb/graph.h"

namespace ebb::test {

using Ints = std::vector<int64_t>;

/// `attrs`, and where they do not say otherwise, VALID padding and `stride` in NHWC.
inline Attrs sliding(Attrs attrs = {}, int64_t stride = 1) {
  attrs.emplace("strides", Ints{1, stride, stride, 1});
  attrs.emplace("padding", std::string("VALID"));
  return attrs;
}

inline Attrs same_padding() { return {{"padding", std::string("SAME")}}; }
inline Attrs channels_first() { return {{"data_format", std::string("NCHW")}}; }
inline Attrs explicit_padding(const Ints& amounts) {
  return {{"padding", std::string("EXPLICIT")}, {"explicit_paddings", amounts}};
}

}  // namespace ebb::test
