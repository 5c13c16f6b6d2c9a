// Training: operations that move variables against their gradients.
//
//     const ebb::Operation train = ebb::Adam({.learning_rate = 1e-3}).minimize(loss);
//     session.initialize();  // After minimize(), which makes the optimizer's own variables.
//     session.run(train, feeds);
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ebb/gradients.h"
#include "ebb/input.h"
#include "ebb/variable.h"

namespace ebb {

/// A variable, and the gradient that a step moves it against.
struct GradientAndVariable {
  Output gradient;  ///< Of the variable's dtype and shape. It may be sparse: see IndexedSlices.
  Variable variable;
};

/// Adds training steps to a graph, and need not outlive them. Its state is kept in variables that
/// are not trainable, which all the steps that one Optimizer makes share. For one thread at a time.
///
/// To write your own, override update():
///
///     class Signum : public ebb::Optimizer {
///       ebb::Operation update(const ebb::Variable& w, const ebb::Output& gradient) override {
///         const ebb::Variable mean = slot(w, "mean");
///         return w.assign_sub(0.01 * sign(mean.assign(0.9 * mean + 0.1 * gradient))).op();
///       }
///     };
class Optimizer {
 public:
  virtual ~Optimizer();

  /// For `variables`, or by default the trainable ones. Those that no gradient reaches are left
  /// out, unless they are listed and Unconnected::kZero is given; it throws if that leaves none.
  /// A `loss` that is not a scalar is summed.
  std::vector<GradientAndVariable> compute_gradients(const Output& loss,
                                                     const std::vector<Variable>& variables = {},
                                                     const GradientOptions& options = {});
  /// One step, for a list that is not empty and names no variable twice. Whatever else the same
  /// run computes from the variables sees their values from before the step.
  Operation apply_gradients(const std::vector<GradientAndVariable>& gradients);
  /// Both of the above.
  Operation minimize(const Output& loss, const std::vector<Variable>& variables = {},
                     const GradientOptions& options = {});

 protected:
  Optimizer();
  /// `name` is the name scope of its steps and state, in place of "Optimizer".
  explicit Optimizer(std::string name);
  Optimizer(const Optimizer&) = default;
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(const Optimizer&) = default;
  Optimizer& operator=(Optimizer&&) = default;

  /// Called once by each apply_gradients(), before the updates: the place for what they share.
  virtual void begin_step(const Graph& graph);
  /// Adds the update of one variable, colocated with it, and gives an operation that runs all of
  /// it. As an Output, a sparse gradient has its repeated rows summed; as_indexed_slices() has not.
  virtual Operation update(const Variable& variable, const Output& gradient) = 0;

  /// State of the dtype and shape of `variable`, colocated with it and named "Optimizer/w/name". It
  /// is made, filled with `initial`, when first asked for.
  Variable slot(const Variable& variable, const std::string& name, double initial = 0);
  /// State that belongs to no one variable, such as a count of steps; made once in each graph.
  Variable state(const Graph& graph, const std::string& name, const Tensor& initial);

 private:
  struct Slot {
    Variable owner, value;
  };
  std::string name_;
  std::map<std::string, std::vector<Slot>> slots_;
  std::map<std::string, std::vector<Variable>> states_;  // One for each graph.
};

// A learning rate is a number that is finite and not negative, or a scalar Output of either float
// dtype, which may be fed or computed. The constructors throw for options that are out of range.

struct SgdOptions {
  Input learning_rate = 0.01;
  double momentum = 0;    ///< In [0, 1).
  bool nesterov = false;  ///< Needs momentum.
};

/// velocity = momentum * velocity + gradient, then w -= rate * velocity; with `nesterov`,
/// w -= rate * (gradient + momentum * velocity). Without momentum it keeps no state, and a sparse
/// gradient costs only the rows that it touches.
class Sgd : public Optimizer {
 public:
  explicit Sgd(SgdOptions options = {});

 protected:
  void begin_step(const Graph& graph) override;
  Operation update(const Variable& variable, const Output& gradient) override;

 private:
  SgdOptions options_;
  Output descent_;  // Minus the rate, for the step being built.
};

struct AdamOptions {
  Input learning_rate = 1e-3;
  double beta1 = 0.9, beta2 = 0.999;  ///< In [0, 1).
  double epsilon = 1e-8;              ///< Added to the root of the bias-corrected second moment.
  double weight_decay = 0;            ///< Decoupled, as in AdamW.
  bool lazy = false;                  ///< Leaves alone the rows that a sparse gradient lacks.
};

/// With m and v the running means of the gradient and of its square, step t = 1, 2, ... makes
/// w -= rate * (m / (1 - beta1^t) / (sqrt(v / (1 - beta2^t)) + epsilon) + weight_decay * w).
/// One count serves all the variables. A sparse gradient acts exactly as its dense form, unless
/// `lazy` is set: a step then changes w, m and v only in the gradient's rows, and costs only those.
/// It stores m / (1 - beta1) and v / (1 - beta2), so resume a checkpoint with the same betas:
/// others rescale the moments until those have decayed.
class Adam : public Optimizer {
 public:
  explicit Adam(AdamOptions options = {});

 protected:
  void begin_step(const Graph& graph) override;
  Operation update(const Variable& variable, const Output& gradient) override;

 private:
  AdamOptions options_;
  Output descent_, epsilon_, decay_;  // The scalars of the step being built.
};

struct RmsPropOptions {
  Input learning_rate = 1e-3;
  double decay = 0.9;     ///< In [0, 1).
  double epsilon = 1e-8;  ///< Added to the root.
  double momentum = 0;    ///< In [0, 1).
  bool centered = false;  ///< Takes the square of the gradient's running mean off v.
};

/// v = decay * v + (1 - decay) * gradient^2, from 0. Then velocity = momentum * velocity +
/// gradient / (sqrt(v) + epsilon), and w -= rate * velocity. A sparse gradient acts exactly as its
/// dense form.
class RmsProp : public Optimizer {
 public:
  explicit RmsProp(RmsPropOptions options = {});

 protected:
  void begin_step(const Graph& graph) override;
  Operation update(const Variable& variable, const Output& gradient) override;

 private:
  RmsPropOptions options_;
  Output descent_;
};

struct AdagradOptions {
  Input learning_rate = 0.01;
  double initial_sum = 0;
  double epsilon = 1e-10;  ///< Added to the root.
};

/// sum += gradient^2, then w -= rate * gradient / (sqrt(sum) + epsilon). A sparse gradient acts as
/// its dense form, but costs only the rows that it touches.
class Adagrad : public Optimizer {
 public:
  explicit Adagrad(AdagradOptions options = {});

 protected:
  void begin_step(const Graph& graph) override;
  Operation update(const Variable& variable, const Output& gradient) override;

 private:
  AdagradOptions options_;
  Output descent_;
};

// ---- Clipping, between compute_gradients() and apply_gradients() --------------------------------
// A limit is a finite number above 0, or a scalar float Output. Sparse gradients stay sparse, and
// their repeated rows are summed first.

/// The root of the sum of the squares of all the gradients, as a float64 scalar.
Output global_norm(const std::vector<GradientAndVariable>& gradients);
/// Scales all the gradients by one factor, so that their global_norm() is at most `limit`. If any
/// element is NaN or infinite, all become NaN.
std::vector<GradientAndVariable> clip_by_global_norm(std::vector<GradientAndVariable> gradients,
                                                     const Input& limit);
/// Brings each element into [-limit, limit]. NaN stays NaN.
std::vector<GradientAndVariable> clip_by_value(std::vector<GradientAndVariable> gradients,
                                               const Input& limit);

}  // namespace ebb
