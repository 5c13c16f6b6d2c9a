// LSTM and GRU. For a sequence, the inputs' share of all the steps is one product before the loop.
#include "ebb/control_flow.h"
#include "ebb/layers.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "train/arguments.h"
#include "train/layer_parts.h"

namespace ebb {
namespace {

Output checked_state(const train::LayerScope& layer, const Output& state, int64_t units,
                     const Output& x) {
  const Output checked = layer.input(state, {"[batch,{}] as its state", units, 2, 2});
  if (!Shape{checked.shape()[0]}.compatible_with({x.shape()[0]})) {
    train::reject(layer.who(),
                  fmt::format("the state {} and the input {} differ in batch size.", state, x));
  }
  return checked;
}

Output zero_state(const Output& x, int64_t units) {
  return zeros(x.graph(), {shape(x, DType::kInt64)[0], units}, x.dtype());
}

Output swap_batch_and_time(const Output& x) { return transpose(x, {1, 0, 2}); }

// Of what scan() gives; `initial` if that is empty.
Output last_state(const Output& states, const Output& initial) {
  const Output at_most_one = strided_slice(states, {-1}, {0}, {1}, {.end = 1});
  return concat({expand_dims(initial, 0), at_most_one}, 0)[-1];
}

// Here and for the GRU, add_n() keeps a batch of 1 from being broadcast.
Lstm::State lstm_cell(const Lstm& lstm, const Output& projected, const Lstm::State& state) {
  const Output recurrent = train::affine(state.hidden, lstm.hidden_weight, std::nullopt);
  const Outputs gate = split(add_n({recurrent, projected}), 4, 1);
  const Output cell = add_n({sigmoid(gate[1]) * state.cell, sigmoid(gate[0]) * tanh(gate[2])});
  return {sigmoid(gate[3]) * tanh(cell), cell};
}

Output gru_cell(const Gru& gru, const Output& projected, const Output& hidden) {
  const Outputs in = split(projected, 3, 1);
  const Outputs own = split(train::affine(hidden, gru.hidden_weight, gru.hidden_bias), 3, 1);
  const Output reset = sigmoid(add_n({in[0], own[0]})), keep = sigmoid(add_n({in[1], own[1]}));
  const Output fresh = tanh(reset * own[2] + in[2]);
  return keep * (hidden - fresh) + fresh;
}

}  // namespace

Lstm::Lstm(const Graph& graph, const std::string& layer_name, int64_t in, int64_t units,
           const LayerOptions& options) {
  const train::LayerScope layer("Lstm", graph, layer_name, options.dtype);
  name = layer.name();
  const int64_t gates = layer.size("units", units, 4);
  input_weight = layer.weights("input_weight", {layer.size("in", in), gates}, options.initializer);
  hidden_weight = layer.weights("hidden_weight", {units, gates}, options.initializer);
  if (!options.bias) return;
  // The cell then starts out remembering, which lets gradients reach far back.
  bias = variable(graph, "bias", pad(ones(graph, {units}, options.dtype), {{units, 2 * units}}));
}

Lstm::State Lstm::step(const Output& x, const State& state) const {
  const train::LayerScope layer("Lstm", name, input_weight);
  const int64_t units = hidden_weight.shape()[0];
  const Output input = layer.input(x, {"[batch,{}]", input_weight.shape()[0], 2, 2});
  const State checked{checked_state(layer, state.hidden, units, x),
                      checked_state(layer, state.cell, units, x)};
  return lstm_cell(*this, train::affine(input, input_weight, bias), checked);
}

Lstm::Result Lstm::operator()(const Output& x, const std::optional<State>& initial) const {
  const train::LayerScope layer("Lstm", name, input_weight);
  const int64_t units = hidden_weight.shape()[0];
  const Output inputs = layer.input(x, {"[batch,time,{}]", input_weight.shape()[0], 3, 3});
  const Output start = initial ? stack({checked_state(layer, initial->hidden, units, x),
                                        checked_state(layer, initial->cell, units, x)})
                               : stack(Outputs(2, zero_state(x, units)));
  const auto advance = [&](const Output& both, const Output& projected) {
    const Outputs state = unstack(both);
    const State next = lstm_cell(*this, projected, {state[0], state[1]});
    return stack({next.hidden, next.cell});
  };
  const Output states =
      scan(advance, train::affine(swap_batch_and_time(inputs), input_weight, bias), start);
  const Outputs last = unstack(last_state(states, start));
  return {swap_batch_and_time(unstack(states, 1)[0]), {last[0], last[1]}};
}

Gru::Gru(const Graph& graph, const std::string& layer_name, int64_t in, int64_t units,
         const LayerOptions& options) {
  const train::LayerScope layer("Gru", graph, layer_name, options.dtype);
  name = layer.name();
  const int64_t gates = layer.size("units", units, 3);
  input_weight = layer.weights("input_weight", {layer.size("in", in), gates}, options.initializer);
  hidden_weight = layer.weights("hidden_weight", {units, gates}, options.initializer);
  input_bias = layer.bias("input_bias", gates, options);
  hidden_bias = layer.bias("hidden_bias", gates, options);
}

Output Gru::step(const Output& x, const Output& hidden) const {
  const train::LayerScope layer("Gru", name, input_weight);
  const Output input = layer.input(x, {"[batch,{}]", input_weight.shape()[0], 2, 2});
  const Output checked = checked_state(layer, hidden, hidden_weight.shape()[0], x);
  return gru_cell(*this, train::affine(input, input_weight, input_bias), checked);
}

Gru::Result Gru::operator()(const Output& x, const std::optional<Output>& initial) const {
  const train::LayerScope layer("Gru", name, input_weight);
  const int64_t units = hidden_weight.shape()[0];
  const Output inputs = layer.input(x, {"[batch,time,{}]", input_weight.shape()[0], 3, 3});
  const Output start = initial ? checked_state(layer, *initial, units, x) : zero_state(x, units);
  const auto advance = [&](const Output& hidden, const Output& projected) {
    return gru_cell(*this, projected, hidden);
  };
  const Output states =
      scan(advance, train::affine(swap_batch_and_time(inputs), input_weight, input_bias), start);
  return {swap_batch_and_time(states), last_state(states, start)};
}

}  // namespace ebb
