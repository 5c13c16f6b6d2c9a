// check_gradients(). Each order has some values, and their gradients under fed weights. Those
// gradients are the values of the next order, and the weights join its inputs, so that a backward
// op is also checked by its incoming gradient, even where the function is linear.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "autodiff/backward.h"
#include "autodiff/conform.h"
#include "autodiff/probe.h"
#include "ebb/gradient_checker.h"
#include "ebb/ops/array.h"
#include "graph/emit.h"
#include "graph/node.h"
#include "tensor/fail.h"

namespace ebb {
namespace {

using autodiff::as_doubles;
using autodiff::Doubles;
using autodiff::Probe;
using autodiff::shaped_like;

constexpr double kInfiniteError = std::numeric_limits<double>::infinity();

struct Order {
  int number;
  Outputs values;
  Outputs weights;    // A placeholder for each value.
  Outputs gradients;  // Of sum(weights * values): by each x, then by each weight of a lower order.
};

std::vector<Order> add_orders(const Output& y, Outputs inputs, const Feeds& feeds, int count) {
  const Graph graph = y.graph();
  const Transaction transaction(graph);
  const Scope scope = autodiff::enter_without_overrides(graph, "check_gradients");

  // A run does not look behind a fed value, so neither may the derivatives.
  GradientOptions options{.unconnected = Unconnected::kZero};
  for (const Feed& feed : feeds) options.stop_at.push_back(feed.output);

  std::vector<Order> orders;
  for (int number = 1; number <= count; ++number) {
    Order order{number, number == 1 ? Outputs{y} : orders.back().gradients};
    for (const Output& value : order.values) {
      order.weights.push_back(placeholder(graph, value.dtype(), value.shape(), "weights"));
    }
    options.grad_ys = order.weights;
    for (const std::optional<Output>& one :
         autodiff::walk_backward(order.values, inputs, options)) {
      order.gradients.push_back(*one);
    }
    inputs.insert(inputs.end(), order.weights.begin(), order.weights.end());
    orders.push_back(std::move(order));
  }
  return orders;
}

// "[1,0]": where element `flat` of a tensor of `shape` is.
std::string position_in(const Shape& shape, size_t flat) {
  return listed(ir::unravel(static_cast<int64_t>(flat), shape.to_vector()));
}

// The cube root of the rounding error balances that error against the quotient's own.
double relative_step(DType a, DType b) {
  const bool narrow = a == DType::kFloat32 || b == DType::kFloat32;
  return std::cbrt(narrow ? std::numeric_limits<float>::epsilon()
                          : std::numeric_limits<double>::epsilon());
}

// The place of `output` among `feeds`, or their number if it is not there.
size_t place_among(const Feeds& feeds, const Output& output) {
  const auto is_it = [&](const Feed& feed) { return feed.output.same_as(output); };
  return std::find_if(feeds.begin(), feeds.end(), is_it) - feeds.begin();
}

// The xs with their values. Those that are fed or have no inputs are put in `feeds` too, so that
// one plan serves for moving them all. Feeding any other would cut the paths through it.
Feeds settle_inputs(Session& session, const Outputs& xs, Feeds& feeds) {
  const std::vector<Tensor> values = Probe(session, feeds, xs).values();
  Feeds inputs;
  for (size_t i = 0; i < xs.size(); ++i) {
    inputs.push_back({xs[i], values[i]});
    const size_t place = place_among(feeds, xs[i]);
    if (place < feeds.size()) {
      feeds[place] = inputs.back();
    } else if (xs[i].op().inputs().empty()) {
      feeds.push_back(inputs.back());
    }
  }
  return inputs;
}

class Checker {
 public:
  Checker(Session& session, const Output& y, const Outputs& xs, Feeds feeds)
      : session_(session),
        y_(y),
        x_count_(xs.size()),
        feeds_(std::move(feeds)),
        inputs_(settle_inputs(session, xs, feeds_)),
        probe_(session, feeds_, {y}),
        values_(probe_.values()) {}

  const GradientCheck& result() const { return result_; }

  /// Takes the orders in turn.
  void check(const Order& order) {
    Feeds weights, all_feeds = feeds_;
    std::vector<Tensor> drawn;
    for (size_t i = 0; i < values_.size(); ++i) {
      drawn.push_back(shaped_like(values_[i], random_weights(values_[i].size())));
      weights.push_back({order.weights[i], drawn.back()});
      all_feeds.push_back(weights.back());
    }
    Probe backward(session_, all_feeds, order.gradients);
    std::vector<Tensor> gradients = backward.values();

    if (have_the_inputs_shapes(order, gradients)) {
      projection_ = as_doubles(drawn);
      symbolic_ = order.number == 1 ? whole_jacobian(backward)
                                    : std::vector<Doubles>{as_doubles(gradients)};
      for (size_t i = 0, column = 0; i < inputs_.size(); column += inputs_[i++].value.size()) {
        if (i < x_count_) {
          compare_each_element(order, inputs_[i], column);
        } else {
          compare_along_a_direction(order, inputs_[i], column);
        }
      }
    }
    feeds_ = std::move(all_feeds);
    inputs_.insert(inputs_.end(), weights.begin(), weights.end());
    probe_ = std::move(backward);
    values_ = std::move(gradients);
  }

 private:
  // Of either sign and away from 0, so that none hides an error. The same on every machine.
  Doubles random_weights(int64_t count) {
    Doubles weights(count);
    for (double& weight : weights) {
      const double draw = std::ldexp(static_cast<double>(random_()), -32) - 0.5;
      weight = draw + std::copysign(0.5, draw);
    }
    return weights;
  }

  bool have_the_inputs_shapes(const Order& order, const std::vector<Tensor>& gradients) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (gradients[i].shape() == inputs_[i].value.shape()) continue;
      result_ = {kInfiniteError,
                 fmt::format("order {}: the gradient by {} has the shape {}, not {}", order.number,
                             inputs_[i].output, gradients[i].shape(), inputs_[i].value.shape())};
      return false;
    }
    return true;
  }

  std::vector<Doubles> whole_jacobian(Probe& backward) const {
    std::vector<Doubles> rows;
    Doubles unit(values_[0].size());
    for (double& element : unit) {
      element = 1;
      rows.push_back(backward.with(feeds_.size(), shaped_like(values_[0], unit)));
      element = 0;
    }
    return rows;
  }

  // One number for each row of symbolic_.
  Doubles project(const Order& order, const Doubles& slopes) const {
    if (order.number == 1) return slopes;
    return {std::inner_product(slopes.begin(), slopes.end(), projection_.begin(), 0.0)};
  }

  void compare_each_element(const Order& order, const Feed& x, size_t first_column) {
    const size_t feed = place_among(feeds_, x.output);
    std::optional<Probe> own;
    if (feed == feeds_.size()) {
      Feeds with_x = feeds_;
      with_x.push_back(x);
      own.emplace(session_, with_x, order.values);
    }
    Probe& probe = own ? *own : probe_;

    const Doubles middle = as_doubles(x.value);
    const auto moved = [&](size_t element, double by) {
      Doubles values = middle;
      values[element] += by;
      return shaped_like(x.value, values);
    };
    const double relative = relative_step(x.value.dtype(), y_.dtype());
    for (size_t i = 0; i < middle.size(); ++i) {
      const double step = relative * std::max(1.0, std::abs(middle[i]));
      const Tensor low = moved(i, -step), high = moved(i, step);
      const double width = as_doubles(high)[i] - as_doubles(low)[i];  // As rounded.
      const Doubles numeric =
          project(order, probe.slopes(feed, low, high, width, projection_.size()));
      for (size_t row = 0; row < numeric.size(); ++row) {
        record(symbolic_[row][first_column + i], numeric[row], [&] {
          return fmt::format("{} by {}{}", describe(order, row),
                             quoted_name(Access::edge(x.output)), position_in(x.value.shape(), i));
        });
      }
    }
  }

  void compare_along_a_direction(const Order& order, const Feed& weights, size_t first_column) {
    const double step = relative_step(weights.value.dtype(), y_.dtype());
    const Doubles direction = random_weights(weights.value.size());
    Doubles low = as_doubles(weights.value), high = low;
    double symbolic = 0;
    for (size_t i = 0; i < direction.size(); ++i) {
      low[i] -= step * direction[i];
      high[i] += step * direction[i];
      symbolic += symbolic_[0][first_column + i] * direction[i];
    }
    const Doubles slopes =
        probe_.slopes(place_among(feeds_, weights.output), shaped_like(weights.value, low),
                      shaped_like(weights.value, high), 2 * step, projection_.size());
    record(symbolic, project(order, slopes)[0],
           [&] { return describe(order, 0) + " by an incoming gradient"; });
  }

  std::string describe(const Order& order, size_t row) const {
    const std::string name = quoted_name(Access::edge(y_));
    if (order.number > 1) {
      return fmt::format("order {}: a projection of the derivatives of {}", order.number, name);
    }
    return fmt::format("order 1: {}{}", name, position_in(values_[0].shape(), row));
  }

  template <class Entry>
  void record(double symbolic, double numeric, const Entry& entry) {
    double error = std::abs(symbolic - numeric) / std::max(1.0, std::abs(numeric));
    if (std::isnan(error)) error = kInfiniteError;
    if (error <= result_.max_error && !result_.worst.empty()) return;
    result_ = {error, fmt::format("{}: symbolic {}, numeric {}", entry(), symbolic, numeric)};
  }

  Session& session_;
  Output y_;
  size_t x_count_;
  std::mt19937 random_;
  GradientCheck result_{0, ""};

  // For the order being checked:
  Feeds feeds_;                    // What its values need.
  Feeds inputs_;                   // The xs, then the weights of lower orders.
  Probe probe_;                    // Of its values, from feeds_.
  std::vector<Tensor> values_;     // At the point itself.
  Doubles projection_;             // Its weights.
  std::vector<Doubles> symbolic_;  // Rows of a Jacobian, with a column for each input element.
};

void expect_float_to_check(const Output& x) {
  if (!is_floating(x.dtype())) fail("check_gradients: {} is not a float, so it has none.", x);
}

}  // namespace

GradientCheck check_gradients(Session& session, const Output& y, const Outputs& xs,
                              const Feeds& feeds, CheckOptions options) {
  if (options.order < 1)
    fail("check_gradients: the order must be at least 1, not {}.", options.order);
  if (xs.empty()) fail("check_gradients: xs is empty, so there is nothing to check.");
  autodiff::expect_in_graph("check_gradients", "xs", xs, graph_of("check_gradients", {y}));
  expect_float_to_check(y);
  std::for_each(xs.begin(), xs.end(), expect_float_to_check);

  // Running y first finds a missing feed before anything is added to the graph.
  Checker checker(session, y, xs, feeds);
  for (const Order& order : add_orders(y, xs, feeds, options.order)) checker.check(order);
  return checker.result();
}

}  // namespace ebb
