// The updates of TensorFlow's optimizers. One rule serves Apply*, ResourceApply* and their sparse
// forms, which have the same arguments.
#include <deque>

#include "graph_def/import/conversion.h"

namespace ebb::graph_def {
namespace {

// A node's arguments by name. In a sparse update, a variable stands for its rows `indices`, which
// TensorFlow's optimizers make distinct.
class Update {
 public:
  explicit Update(Conversion& c) : c_(c), sparse_(position("indices") >= 0) {
    for (const auto& arg : args()) {
      if (!arg.is_ref() && arg.type() != proto::DT_RESOURCE) break;
      variables_.emplace_back(c, static_cast<int>(variables_.size()));
    }
  }

  bool has(std::string_view name) const { return position(name) >= 0; }
  bool flag(const std::string& name, bool otherwise = false) const {
    return c_.has_attr(name) ? c_.attr<bool>(name) : otherwise;
  }

  Output operator[](std::string_view name) const {
    const int i = position(name);
    if (i >= std::ssize(variables_)) return c_.input(i);
    return sparse_ ? gather(variables_[i].latest(), (*this)["indices"]) : variables_[i].latest();
  }

  /// Both give the new value.
  Output set(std::string_view name, const Output& value) {
    const Variable& variable = variables_[position(name)].variable();
    if (!sparse_) return record(variable.assign(value));
    record(variable.scatter_add((*this)["indices"], value - (*this)[name]));
    return value;
  }
  Outputs descend(const Output& step) {
    const Variable& variable = variables_[0].variable();
    return finish(sparse_ ? variable.scatter_add((*this)["indices"], -step)
                          : variable.assign_sub(step));
  }
  Outputs replace(const Output& value) {
    return sparse_ ? descend((*this)["var"] - value)
                   : finish(variables_[0].variable().assign(value));
  }

 private:
  const Args& args() const { return find_signature(c_.node().op())->input_arg(); }
  int position(std::string_view name) const {
    for (int i = 0; i < args().size(); ++i) {
      if (args()[i].name() == name) return i;
    }
    return -1;
  }
  Output record(const Output& assignment) {
    c_.add_effect(assignment.op());
    return assignment;
  }
  Outputs finish(const Output& assignment) { return updated(c_, assignment); }

  Conversion& c_;
  bool sparse_;
  std::deque<VariableInput> variables_;
};

// A running mean that keeps `share` of what it was.
Output mix_in(Update& u, std::string_view mean, const Output& value, const Output& share) {
  const Output before = u[mean];
  return u.set(mean, before + (value - before) * (1 - share));
}

Outputs gradient_descent(Update& u) { return u.descend(u["alpha"] * u["delta"]); }

Outputs momentum(Update& u) {
  const Output g = u["grad"], sum = u.set("accum", u["accum"] * u["momentum"] + g);
  return u.descend(u["lr"] * (u.flag("use_nesterov") ? g + sum * u["momentum"] : sum));
}

Outputs keras_momentum(Update& u) {
  const Output step = u["grad"] * u["lr"];
  const Output velocity = u.set("accum", u["accum"] * u["momentum"] - step);
  return u.descend(u.flag("use_nesterov") ? step - velocity * u["momentum"] : -velocity);
}

Outputs adam(Update& u) {
  const Output g = u["grad"], beta1 = u["beta1"], m = mix_in(u, "m", g, beta1);
  Output v = mix_in(u, "v", square(g), u["beta2"]);
  if (u.has("vhat")) v = u.set("vhat", maximum(u["vhat"], v));
  const Output rate = u["lr"] * sqrt(1 - u["beta2_power"]) / (1 - u["beta1_power"]);
  const Output direction = u.flag("use_nesterov") ? m * beta1 + g * (1 - beta1) : m;
  return u.descend(direction * rate / (sqrt(v) + u["epsilon"]));
}

Outputs adamax(Update& u) {
  const Output g = u["grad"], m = mix_in(u, "m", g, u["beta1"]);
  const Output v = u.set("v", maximum(u["beta2"] * u["v"], abs(g)));
  return u.descend(u["lr"] / (1 - u["beta1_power"]) * (m / (v + u["epsilon"])));
}

Outputs adagrad(Update& u) {
  const Output g = u["grad"];
  const Output root =
      sqrt(u.flag("update_slots", true) ? u.set("accum", u["accum"] + square(g)) : u["accum"]);
  return u.descend(u["lr"] * g / (u.has("epsilon") ? root + u["epsilon"] : root));
}

Outputs adadelta(Update& u) {
  const Output g = u["grad"], squares = mix_in(u, "accum", square(g), u["rho"]);
  const Output step = sqrt(u["accum_update"] + u["epsilon"]) * rsqrt(squares + u["epsilon"]) * g;
  mix_in(u, "accum_update", square(step), u["rho"]);
  return u.descend(u["lr"] * step);
}

Outputs rms_prop(Update& u) {
  const Output g = u["grad"];
  Output spread = mix_in(u, "ms", square(g), u["rho"]);
  if (u.has("mg")) spread = spread - square(mix_in(u, "mg", g, u["rho"]));
  const Output step = u["lr"] * g * rsqrt(spread + u["epsilon"]);
  return u.descend(u.set("mom", u["mom"] * u["momentum"] + step));
}

Outputs ftrl(Update& u) {
  if (u.flag("multiply_linear_by_lr")) unsupported("Ebb has no multiply_linear_by_lr.");
  const Output g = u["grad"], w = u["var"], rate = u["lr"], before = u["accum"];
  const Output shrunk = u.has("l2_shrinkage") ? g + 2 * u["l2_shrinkage"] * w : g;
  const Output weight = pow(u.set("accum", before + square(g)), -u["lr_power"]);
  const Output linear =
      u.set("linear", u["linear"] + shrunk - (weight - pow(before, -u["lr_power"])) / rate * w);
  const Output excess = minimum(maximum(linear, -u["l1"]), u["l1"]) - linear;
  return u.replace(div_no_nan(excess, weight / rate + 2 * u["l2"]));
}

template <Outputs (*kRule)(Update&)>
Outputs convert_update(Conversion& c) {
  Update update(c);
  return kRule(update);
}

}  // namespace

Converters converters::updates() {
  const Converters rules{
      {"GradientDescent", convert_update<gradient_descent>},
      {"Momentum", convert_update<momentum>},
      {"KerasMomentum", convert_update<keras_momentum>},
      {"Adam", convert_update<adam>},
      {"AdamWithAmsgrad", convert_update<adam>},
      {"AdaMax", convert_update<adamax>},
      {"Adagrad", convert_update<adagrad>},
      {"AdagradV2", convert_update<adagrad>},
      {"Adadelta", convert_update<adadelta>},
      {"RMSProp", convert_update<rms_prop>},
      {"CenteredRMSProp", convert_update<rms_prop>},
      {"Ftrl", convert_update<ftrl>},
      {"FtrlV2", convert_update<ftrl>},
  };
  Converters all;
  for (const char* form : {"Apply", "ResourceApply", "SparseApply", "ResourceSparseApply"}) {
    for (const Converter& rule : rules) {
      const proto::OpDef* signature = find_signature(form + std::string(rule.type));
      if (signature != nullptr) all.emplace_back(signature->name(), rule.several);
    }
  }
  return all;
}

}  // namespace ebb::graph_def
