#include "train/line_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ebb::train {
namespace {

constexpr double kLeastGain = 1e-4;  // Of what the first slope promises.
constexpr double kMostSlope = 0.9;   // Of the first slope.
constexpr double kMargin = 0.1;      // Of a bracket's width.
constexpr int kMostTrials = 40;

bool is_usable(const LinePoint& point) {
  return std::isfinite(point.loss) && std::isfinite(point.slope);
}

// The minimum of the cubic through two points, brought into [least, most]; the middle if none.
double cubic_minimum(const LinePoint& a, const LinePoint& b, double least, double most) {
  const double width = b.step - a.step;
  const double bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width;
  const double root = std::copysign(std::sqrt(bend * bend - a.slope * b.slope), width);
  const double step = b.step - width * (b.slope + root - bend) / (b.slope - a.slope + 2 * root);
  return std::isnan(step) ? (least + most) / 2 : std::clamp(step, least, most);
}

class LineSearch {
 public:
  LineSearch(const std::function<LinePoint(double)>& evaluate, const LinePoint& start)
      : evaluate_(evaluate), start_(start), best_(start) {}

  // Lengthens the step until it will do, or has passed a minimum.
  LinePoint from(double step) && {
    while (trials_++ < kMostTrials) {
      LinePoint trial = evaluate_(step);
      if (!improves(trial)) return narrow(std::move(trial));
      LinePoint before = std::exchange(best_, std::move(trial));
      if (is_flat(best_)) break;
      if (best_.slope >= 0) return narrow(std::move(before));
      step = cubic_minimum(before, best_, step + 0.01 * (step - before.step), 10 * step);
    }
    return std::move(best_);
  }

 private:
  bool improves(const LinePoint& point) const {
    return is_usable(point) && point.loss < best_.loss &&
           point.loss <= start_.loss + kLeastGain * point.step * start_.slope;
  }
  bool is_flat(const LinePoint& point) const {
    return std::abs(point.slope) <= -kMostSlope * start_.slope;
  }

  // A step that will do lies between `best_` and `other`.
  LinePoint narrow(LinePoint other) {
    bool crept = false;
    while (trials_++ < kMostTrials) {
      const double least = std::min(best_.step, other.step),
                   most = std::max(best_.step, other.step);
      double step = is_usable(other) ? cubic_minimum(best_, other, least, most)
                                     : std::lerp(best_.step, other.step, kMargin);
      // A step near an end barely narrows the bracket, so two may not follow each other.
      const double margin = kMargin * (most - least);
      const double inside = std::clamp(step, least + margin, most - margin);
      if (crept || step == least || step == most) step = inside;
      crept = step != inside;
      if (step == least || step == most) break;

      LinePoint trial = evaluate_(step);
      if (!improves(trial)) {
        other = std::move(trial);
        continue;
      }
      LinePoint before = std::exchange(best_, std::move(trial));
      if (is_flat(best_)) break;
      if (best_.slope * (other.step - before.step) >= 0) other = std::move(before);
    }
    return std::move(best_);
  }

  const std::function<LinePoint(double)>& evaluate_;
  const LinePoint& start_;
  LinePoint best_;
  int trials_ = 0;
};

}  // namespace

LinePoint search_line(const std::function<LinePoint(double step)>& evaluate, const LinePoint& start,
                      double first_step) {
  return LineSearch(evaluate, start).from(first_step);
}

}  // namespace ebb::train
