// The workloads of workloads.py, written as a user of Ebb would.
#include "workloads.h"

#include <cmath>
#include <numeric>

namespace ebb::bench {
namespace {

using Dims = std::vector<int64_t>;
using Name = const std::string&;

int64_t product(Dims::const_iterator begin, Dims::const_iterator end) {
  return std::accumulate(begin, end, int64_t{1}, std::multiplies<>());
}

// Draws weights and data in the order of workloads.py, and keeps what a step is fed.
class Recipe : public Workload {
 public:
  Output weight(Name name, const Dims& dims, double scale = 0) {
    if (scale == 0)
      scale = std::sqrt(3.0 / static_cast<double>(product(dims.begin(), dims.end() - 1)));
    const auto value = [&](double u) { return static_cast<float>((2 * u - 1) * scale); };
    return variable(graph, name, draw<float>(DType::kFloat32, dims, value));
  }
  Output filled(Name name, int64_t size, float value) {
    return variable(graph, name, Tensor({size}, std::vector<float>(size, value)));
  }
  Output reals(const Dims& dims) {
    return fed(
        draw<float>(DType::kFloat32, dims, [](double u) { return static_cast<float>(2 * u - 1); }));
  }
  Output integers(int limit, const Dims& dims) {
    return fed(draw<int32_t>(DType::kInt32, dims,
                             [&](double u) { return static_cast<int32_t>(u * limit); }));
  }
  void minimize(const Output& objective, Optimizer&& optimizer) {
    loss = objective;
    train = optimizer.minimize(loss);
  }

 private:
  template <class T, class F>
  Tensor draw(DType dtype, const Dims& dims, F value) {
    Tensor tensor = Tensor::zeros(dtype, dims);
    uint64_t index = ++streams_ << 32;
    for (T& element : tensor.mutable_values<T>()) {
      uint64_t z = index++ + 0x9E3779B97F4A7C15;
      z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
      z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
      element = value(static_cast<double>((z ^ (z >> 31)) >> 40) / (1 << 24));
    }
    return tensor;
  }
  Output fed(const Tensor& value) {
    data.push_back(value);
    return inputs.emplace_back(placeholder(graph, value.dtype(), value.shape()));
  }

  uint64_t streams_ = 0;
};

struct Dense {
  Output w, b;
  Dense(Recipe& m, Name name, const Dims& dims)
      : w(m.weight(name + "_w", dims)), b(m.filled(name + "_b", dims.back(), 0)) {}
  Output operator()(const Output& x) const { return matmul(x, w) + b; }
  Output convolve(const Output& x) const { return conv2d(x, w, {.padding = Padding::kSame}) + b; }
};

struct Norm {
  Output g, b;
  Norm(Recipe& m, Name name, int64_t size)
      : g(m.filled(name + "_g", size, 1)), b(m.filled(name + "_b", size, 0)) {}
  Output operator()(const Output& x) const { return layer_norm(x, g, b); }
};

Output cross_entropy(const Output& logits, const Output& labels) {
  return reduce_mean(sparse_softmax_cross_entropy(logits, labels));
}

void linreg(Recipe& m, int64_t scale) {
  const Output w = m.weight("w", {1}, 1), b = m.filled("b", 1, 0);
  const Output x = m.reals({17 * scale}), y = m.reals({17 * scale});
  const Output error = x * w + b - y;
  m.minimize(reduce_mean(error * error), Sgd({.learning_rate = 0.01}));
}

// The angle, the speed and the cost so far, one time step later.
Outputs swing(const Dense& hidden, const Dense& out, const Outputs& state) {
  Output angle = state[0], speed = state[1];
  const Output torque = out(tanh(hidden(concat({sin(angle), cos(angle), speed}, 1))));
  speed = speed + 0.02 * (torque - 2.0 * sin(angle));
  angle = angle + 0.02 * speed;
  return {angle, speed,
          state[2] + (angle * angle + 0.1 * (speed * speed) + 0.01 * (torque * torque))};
}

void rollout(Recipe& m, int64_t scale) {
  const Dense hidden(m, "hidden", {3, 16}), out(m, "out", {16, 1});
  Outputs state{m.reals({16 * scale, 1}), m.reals({16 * scale, 1}), constant(m.graph, 0.0F)};
  for (int i = 0; i < 100; ++i) state = swing(hidden, out, state);
  m.minimize(reduce_mean(state[2]) * 0.01, Adam({.learning_rate = 1e-3}));
}

void rollout_loop(Recipe& m, int64_t scale) {
  const Dense hidden(m, "hidden", {3, 16}), out(m, "out", {16, 1});
  const Output angle = m.reals({16 * scale, 1}), speed = m.reals({16 * scale, 1});
  const auto body = [&](const Outputs& state) {
    Outputs next = swing(hidden, out, state);
    next.push_back(state[3] + 1);
    return next;
  };
  const Outputs end = while_loop([](const Outputs& state) { return state[3] < 100; }, body,
                                 {angle, speed, zeros_like(angle), constant(m.graph, 0)});
  m.minimize(reduce_mean(end[2]) * 0.01, Adam({.learning_rate = 1e-3}));
}

void embedding(Recipe& m, int64_t scale) {
  const Output users = m.weight("users", {500'000, 64}, 0.3),
               items = m.weight("items", {50'000, 64}, 0.3);
  const Output user = m.integers(500'000, {1024 * scale}),
               item = m.integers(50'000, {1024 * scale});
  const Output rating = m.reals({1024 * scale});
  const Output error = reduce_sum(gather(users, user) * gather(items, item), 1) - rating;
  m.minimize(reduce_mean(error * error), Sgd({.learning_rate = 5.0}));
}

void mlp(Recipe& m, int64_t scale) {
  const Dense l1(m, "l1", {784, 256}), l2(m, "l2", {256, 128}), l3(m, "l3", {128, 10});
  const Output x = m.reals({128 * scale, 784}), y = m.integers(10, {128 * scale});
  m.minimize(cross_entropy(l3(relu(l2(relu(l1(x))))), y), Adam({.learning_rate = 1e-4}));
}

void pinn(Recipe& m, int64_t scale) {
  const Dense layers[] = {
      {m, "l0", {2, 64}}, {m, "l1", {64, 64}}, {m, "l2", {64, 64}}, {m, "l3", {64, 64}}};
  const Dense out(m, "out", {64, 1});
  const Output x = m.reals({1024 * scale, 1}), t = m.reals({1024 * scale, 1});
  Output h = concat({x, t}, 1);
  for (const Dense& layer : layers) h = tanh(layer(h));
  const Output u = out(h);
  const Gradients du = gradients(u, {x, t});
  const Output residual = *du[1] + u * *du[0] - 0.01 * gradient(*du[0], x);
  m.minimize(reduce_mean(residual * residual), Adam({.learning_rate = 1e-4}));
}

void lstm(Recipe& m, int64_t scale) {
  const int64_t steps = 32, units = 128, batch = 32 * scale;
  const Output table = m.weight("table", {96, 64}, 1);
  const Dense cell(m, "cell", {64 + units, 4 * units}), out(m, "out", {units, 96});
  const Output x = m.integers(96, {steps, batch}), y = m.integers(96, {steps * batch});
  Output h = zeros(m.graph, {batch, units}), c = h;
  Outputs states;
  for (const Output& embedded : unstack(gather(table, x))) {
    const Outputs gate = split(cell(concat({embedded, h}, 1)), 4, 1);
    c = sigmoid(gate[1]) * c + sigmoid(gate[0]) * tanh(gate[2]);
    h = sigmoid(gate[3]) * tanh(c);
    states.push_back(h);
  }
  m.minimize(cross_entropy(out(concat(states, 0)), y), Adam({.learning_rate = 1e-3}));
}

void cnn(Recipe& m, int64_t scale) {
  const Dense c1(m, "c1", {5, 5, 1, 32}), c2(m, "c2", {5, 5, 32, 64});
  const Dense l1(m, "l1", {3136, 256}), l2(m, "l2", {256, 10});
  const Output x = m.reals({64 * scale, 28, 28, 1}), y = m.integers(10, {64 * scale});
  const Output h = max_pool2d(relu(c2.convolve(max_pool2d(relu(c1.convolve(x))))));
  m.minimize(cross_entropy(l2(relu(l1(reshape(h, {-1, 3136})))), y), Adam({.learning_rate = 1e-5}));
}

void gpt(Recipe& m, int64_t scale) {
  const int64_t heads = 4, width = 128, tokens = 64, batch = 12 * scale;
  struct Block {
    Norm n1;
    Dense qkv, proj;
    Norm n2;
    Dense up, down;
  };
  const Output table = m.weight("table", {96, width}, 0.5),
               position = m.weight("position", {tokens, width}, 0.5);
  std::vector<Block> blocks;
  for (const std::string i : {"0", "1", "2", "3"}) {
    blocks.push_back({{m, "n1_" + i, width},
                      {m, "qkv" + i, {width, 3 * width}},
                      {m, "proj" + i, {width, width}},
                      {m, "n2_" + i, width},
                      {m, "up" + i, {width, 4 * width}},
                      {m, "down" + i, {4 * width, width}}});
  }
  const Norm last(m, "last", width);
  const Dense out(m, "out", {width, 96});
  const Output x = m.integers(96, {batch, tokens}), y = m.integers(96, {batch * tokens});

  const auto by_head = [&](const Output& v) {
    return transpose(reshape(v, {batch, tokens, heads, -1}), {0, 2, 1, 3});
  };
  Output h = reshape(gather(table, x) + position, {-1, width});
  for (const Block& b : blocks) {
    const Outputs qkv = split(b.qkv(b.n1(h)), 3, 1);
    const Output mixed =
        attention(by_head(qkv[0]), by_head(qkv[1]), by_head(qkv[2]), {.causal = true});
    h = h + b.proj(reshape(transpose(mixed, {0, 2, 1, 3}), {-1, width}));
    h = h + b.down(gelu(b.up(b.n2(h)), {.approximate = true}));
  }
  m.minimize(cross_entropy(out(last(h)), y), Adam({.learning_rate = 1e-4}));
}

const std::map<std::string, void (*)(Recipe&, int64_t)> kRecipes{
    {"linreg", linreg}, {"rollout", rollout}, {"embedding", embedding},
    {"mlp", mlp},       {"pinn", pinn},       {"lstm", lstm},
    {"cnn", cnn},       {"gpt", gpt},         {"rollout_loop", rollout_loop}};

}  // namespace

std::vector<std::string> workload_names() {
  std::vector<std::string> names;
  names.reserve(kRecipes.size());
  for (const auto& [name, recipe] : kRecipes) names.push_back(name);
  return names;
}

Workload make_workload(const std::string& name, int64_t scale) {
  Recipe recipe;
  kRecipes.at(name)(recipe, scale);
  return std::move(static_cast<Workload&>(recipe));
}

Callable prepare_step(const Workload& workload, const SessionOptions& options) {
  Session session(workload.graph, options);
  session.initialize();
  return session.prepare(workload.inputs, {workload.loss, workload.train.value()});
}

}  // namespace ebb::bench
