// L-BFGS. The Session evaluates the loss, with each trial point fed in the variables' place, and
// the host does the rest in float64.
#include "ebb/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <utility>

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/emit.h"
#include "graph/node.h"
#include "train/arguments.h"
#include "train/line_search.h"

namespace ebb {
namespace {

using Doubles = std::vector<double>;

double inner(const Doubles& a, const Doubles& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

Doubles plus_multiple(Doubles sum, double factor, const Doubles& term) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term[i];
  return sum;
}

Doubles multiple(double factor, Doubles x) {
  for (double& element : x) element *= factor;
  return x;
}

// The latest steps, and how each changed the gradient.
class Curvature {
 public:
  explicit Curvature(int64_t capacity) : capacity_(capacity) {}

  bool empty() const { return records_.empty(); }
  void clear() { records_.clear(); }

  // A step along which the loss did not bend upward would make later directions climb.
  void remember(Doubles step, Doubles change) {
    const double product = inner(step, change), squared = inner(change, change);
    const double noise =
        std::numeric_limits<double>::epsilon() * std::sqrt(squared) * std::sqrt(inner(step, step));
    if (!(product > noise)) return;
    if (std::ssize(records_) == capacity_) records_.pop_front();
    records_.push_back({std::move(step), std::move(change), product});
    scale_ = product / squared;
  }

  // Minus the gradient, times the estimate of the inverse Hessian: the two-loop recursion.
  Doubles descent(const Doubles& gradient) const {
    Doubles direction = multiple(-1, gradient), shares(records_.size());
    if (empty()) return direction;
    for (size_t i = records_.size(); i-- > 0;) {
      shares[i] = inner(records_[i].step, direction) / records_[i].product;
      direction = plus_multiple(std::move(direction), -shares[i], records_[i].change);
    }
    direction = multiple(scale_, std::move(direction));
    for (size_t i = 0; i < records_.size(); ++i) {
      const double back = inner(records_[i].change, direction) / records_[i].product;
      direction = plus_multiple(std::move(direction), shares[i] - back, records_[i].step);
    }
    return direction;
  }

 private:
  struct Record {
    Doubles step, change;
    double product;
  };
  int64_t capacity_;
  std::deque<Record> records_;
  double scale_ = 1;
};

// Only for its compute_gradients(), with messages in this name.
struct LbfgsGradients : Optimizer {
  LbfgsGradients() : Optimizer("Lbfgs") {}
  Operation update(const Variable& /*variable*/, const Output& /*gradient*/) override { return {}; }
};

Output end_to_end(const Outputs& values) {
  Outputs flat;
  for (const Output& value : values) flat.push_back(cast(flatten(value), DType::kFloat64));
  return concat(flat, 0);
}

Tensor borrowed(const Doubles& x) { return Tensor::borrow({std::ssize(x)}, x.data()); }

// With no curvature to go by, the first trial moves the weights by 1 in all, whatever the scale.
double blind_step(const Doubles& gradient) {
  double total = 0;
  for (const double element : gradient) total += std::abs(element);
  return 1 / total;
}

}  // namespace

Lbfgs::Lbfgs(const Output& loss, const std::vector<Variable>& variables, LbfgsOptions options)
    : options_(std::move(options)) {
  train::expect_at_least("Lbfgs", "iterations", options_.iterations, 0);
  train::expect_at_least("Lbfgs", "history", options_.history, 1);
  train::expect_non_negative("Lbfgs", "gradient_tolerance", options_.gradient_tolerance);
  train::expect_non_negative("Lbfgs", "loss_tolerance", options_.loss_tolerance);
  const Graph graph = loss.graph();
  if (Access::state(graph).is_eager()) {
    train::reject("Lbfgs", "it runs the loss many times, so it needs a graph that is not eager.");
  }
  const Transaction transaction(graph);
  const Scope scope = graph.name_scope("Lbfgs");
  const std::vector<GradientAndVariable> found =
      LbfgsGradients().compute_gradients(loss, variables);
  Outputs slopes;
  for (const auto& [gradient, variable] : found) {
    slopes.push_back(gradient);
    variables_.push_back(variable);
  }
  loss_ = reduce_sum(cast(loss, DType::kFloat64));
  gradient_ = end_to_end(slopes);
  point_ = end_to_end(variables_);

  std::vector<Operation> assignments;
  int64_t start = 0;
  for (const auto& [gradient, variable] : found) {
    const int64_t size = variable.shape().elements();
    const Output part = slice(point_, {start}, {size});
    parts_.push_back(cast(reshape(part, variable.shape()), variable.dtype()));
    assignments.push_back(variable.assign(parts_.back()).op());
    start += size;
  }
  assign_ = group_ops(assignments);
}

LbfgsProgress Lbfgs::minimize(Session& session, const Feeds& feeds) const {
  Outputs fed = variables_;
  std::vector<Tensor> values(fed.size());
  for (const auto& [output, value] : feeds) {
    fed.push_back(output);
    values.push_back(value);
  }
  Callable cut = session.prepare({point_}, {parts_.begin(), parts_.end()});
  Callable measure = session.prepare(fed, {loss_, gradient_});
  Callable assign = session.prepare({point_}, {assign_});

  LbfgsProgress progress;
  const auto evaluate = [&](const Doubles& point) {
    std::ranges::copy(cut(borrowed(point)), values.begin());
    const std::span<const Tensor> results = measure.run(values);
    ++progress.evaluations;
    return train::LinePoint{0, results[0].item<double>(), 0, results[1].to_vector<double>()};
  };
  const auto is_level = [&](const Doubles& gradient) {
    return std::ranges::all_of(
        gradient, [&](double element) { return std::abs(element) <= options_.gradient_tolerance; });
  };

  Doubles point = session.run(point_).to_vector<double>();
  train::LinePoint here = evaluate(point);
  if (!std::isfinite(here.loss) || !std::isfinite(inner(here.gradient, here.gradient))) {
    train::reject("Lbfgs",
                  fmt::format("it must start from a finite loss and gradient, not {} and {}.",
                              here.loss, borrowed(here.gradient)));
  }
  using State = LbfgsProgress::State;
  progress.loss = here.loss;
  if (is_level(here.gradient)) progress.state = State::kConverged;

  Curvature curvature(options_.history);
  while (progress.state == State::kUnfinished && progress.iterations < options_.iterations) {
    const Doubles direction = curvature.descent(here.gradient);
    const auto along = [&](double step) {
      train::LinePoint there = evaluate(plus_multiple(point, step, direction));
      there.step = step;
      there.slope = inner(there.gradient, direction);
      return there;
    };
    here.step = 0;
    here.slope = inner(here.gradient, direction);
    const double first_step = curvature.empty() ? blind_step(here.gradient) : 1;
    train::LinePoint next = here.slope < 0 ? train::search_line(along, here, first_step) : here;
    if (next.step == 0) {
      // Before giving up, it tries straight downhill.
      if (curvature.empty()) progress.state = State::kStalled;
      curvature.clear();
      continue;
    }

    point = plus_multiple(std::move(point), next.step, direction);
    assign(borrowed(point));
    curvature.remember(multiple(next.step, direction),
                       plus_multiple(next.gradient, -1, here.gradient));
    if (is_level(next.gradient)) {
      progress.state = State::kConverged;
    } else if (here.loss - next.loss <= options_.loss_tolerance * std::abs(here.loss)) {
      progress.state = State::kStalled;
    }
    here = std::move(next);
    progress.loss = here.loss;
    ++progress.iterations;
    if (options_.keep_going && !options_.keep_going(progress)) break;
  }
  return progress;
}

}  // namespace ebb
