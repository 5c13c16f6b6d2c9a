// Testing gradients against finite differences.
#pragma once

#include <string>

#include "ebb/session.h"

namespace ebb {

/// The first order compares whole Jacobians; each further one, those of a random projection.
/// Random draws are held fixed, and variables end as they began.
struct CheckOptions {
  int order = 1;  ///< The highest derivative to check: 1 or more.
};

struct GradientCheck {
  double max_error;   ///< |symbolic - numeric| / max(1, |numeric|), over every order up to `order`.
  std::string worst;  ///< Which entry of which Jacobian, with both values.
};

/// Compares the derivatives of `y` by each of `xs`, at the values that they have given `feeds`,
/// with central differences. Use float64 and small tensors: it runs the graph for every element.
/// It adds the derivatives to the graph. A NaN on either side gives an infinite error. Throws if
/// `xs` is empty, if `y` or an x is not a float, or as Session::run() does.
GradientCheck check_gradients(Session& session, const Output& y, const Outputs& xs,
                              const Feeds& feeds = {}, CheckOptions options = {});

}  // namespace ebb
