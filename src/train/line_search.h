// Finding a step that meets the strong Wolfe conditions, by bracketing and cubic interpolation:
// algorithms 3.5 and 3.6 of Nocedal and Wright's Numerical Optimization.
#pragma once

#include <functional>
#include <vector>

namespace ebb::train {

/// A function at one point of a line.
struct LinePoint {
  double step, loss, slope;
  std::vector<double> gradient;  ///< Carried along for the caller.
};

/// From `start`, whose step is 0 and whose slope is negative, trying `first_step` first. If no
/// point that it tries will do, it gives the best that lowered the loss enough, which may be
/// `start`.
LinePoint search_line(const std::function<LinePoint(double step)>& evaluate, const LinePoint& start,
                      double first_step);

}  // namespace ebb::train
