// Running part of a graph again and again near one point, as finite differences need.
#pragma once

#include <span>
#include <vector>

#include "ebb/session.h"

namespace ebb::autodiff {

using Doubles = std::vector<double>;

/// The elements of `tensors`, one after another.
Doubles as_doubles(std::span<const Tensor> tensors);
inline Doubles as_doubles(const Tensor& tensor) { return as_doubles({&tensor, 1}); }
/// `values`, with the dtype and shape of `like`.
Tensor shaped_like(const Tensor& like, const Doubles& values);

/// Some fetches as a function of some feeds. Its runs change no variable and repeat their draws.
class Probe {
 public:
  Probe(Session& session, const Feeds& feeds, const Outputs& fetches);

  std::vector<Tensor> values();
  /// The fetches' elements, with `value` in place of feed number `feed`.
  Doubles with(size_t feed, const Tensor& value);
  /// Their difference quotients between two values of a feed that are `width` apart. If their
  /// number is not `count` at both ends, they have no derivative, and all are NaN.
  Doubles slopes(size_t feed, const Tensor& low, const Tensor& high, double width, size_t count);

 private:
  Callable run_;
  std::vector<Tensor> point_;
};

}  // namespace ebb::autodiff
