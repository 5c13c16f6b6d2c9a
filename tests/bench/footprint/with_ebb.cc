// Trains a network on fixed data, and prints the loss of each step.
//
//     with_ebb HIDDEN_LAYERS STEPS     With no hidden layer, it is a linear regression.
#include <ebb/ebb.h>

#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int hidden_layers = std::stoi(argv[1]), steps = std::stoi(argv[2]);
  constexpr int64_t kBatch = 32, kWidth = 8;

  const ebb::Graph g;
  const ebb::Output x = reshape(sin(range(g, 0.0F, float{kBatch * kWidth})), {kBatch, kWidth});
  const ebb::Output target = reduce_sum(x, 1, {.keep_dims = true});
  const ebb::LayerOptions options{
      .initializer = [](const ebb::Graph& graph, const ebb::Shape& shape, ebb::DType) {
        return fill(graph, shape, 0.1F);
      }};
  ebb::Output y = x;
  for (int i = 0; i < hidden_layers; ++i) {
    y = tanh(ebb::Dense(g, "hidden" + std::to_string(i), kWidth, kWidth, options)(y));
  }
  const ebb::Output loss =
      reduce_mean(square(ebb::Dense(g, "last", kWidth, 1, options)(y) - target));
  const ebb::Operation train = ebb::Sgd({.learning_rate = 0.05}).minimize(loss);

  ebb::Session session(g);
  session.initialize();
  for (int i = 0; i < steps; ++i) {
    std::printf("%g\n", session.run({loss, train})[0].item<float>());
    std::fflush(stdout);
  }
}
