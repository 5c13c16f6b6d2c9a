// L-BFGS, for a smooth loss that is the same at every evaluation: no mini-batches and no dropout.
#pragma once

#include <functional>
#include <vector>

#include "ebb/session.h"
#include "ebb/variable.h"

namespace ebb {

/// How far one minimize() has come.
struct LbfgsProgress {
  enum class State {
    kUnfinished,  ///< More iterations would help.
    kConverged,   ///< The gradient is within its tolerance.
    kStalled,     ///< The loss has stopped falling, often at the limit of the dtype's precision.
  };
  State state = State::kUnfinished;
  double loss = 0;  ///< At the values that the variables now have.
  int64_t iterations = 0;
  int64_t evaluations = 0;  ///< Of the loss and its gradient.
};

struct LbfgsOptions {
  int64_t iterations = 1000;  ///< At most, in each minimize().
  int64_t history = 10;       ///< The steps it remembers: each costs two float64s for each weight.
  double gradient_tolerance = 1e-8;  ///< For the largest magnitude in the gradient.
  double loss_tolerance = 1e-12;     ///< For an iteration's gain, as a fraction of the loss.
  /// Called after each iteration, to report or save. If it gives false, minimize() returns.
  std::function<bool(const LbfgsProgress&)> keep_going = {};
};

/// Its line search, for the strong Wolfe conditions, runs the loss several times in an iteration.
/// So it is not an Optimizer: it drives a Session.
///
///     const ebb::Lbfgs lbfgs(loss);
///     session.initialize();
///     const double reached = lbfgs.minimize(session, {{x, points}}).loss;
class Lbfgs {
 public:
  /// Adds the operations it needs. `variables` are chosen, and a `loss` that is not a scalar is
  /// summed, as by Optimizer::compute_gradients(). The graph must not be eager.
  explicit Lbfgs(const Output& loss, const std::vector<Variable>& variables = {},
                 LbfgsOptions options = {});

  /// Starts from the variables' values, with an empty history. They are assigned once in each
  /// iteration, and only values that lower the loss, so an exception keeps what had been gained.
  /// Throws if the loss or its gradient is not finite at the start; the search backs away from any
  /// later such point.
  LbfgsProgress minimize(Session& session, const Feeds& feeds = {}) const;

 private:
  LbfgsOptions options_;
  Output loss_, gradient_, point_;  // float64. The last two have all the variables end to end.
  Outputs variables_, parts_;       // The parts are point_ cut up again, so that it can be fed.
  Operation assign_;                // Of the parts.
};

}  // namespace ebb
