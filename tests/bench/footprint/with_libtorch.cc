// with_ebb.cc, for libtorch.
#if __has_include(<torch/torch.h>)  // The linter has no libtorch.

#include <torch/torch.h>

#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int hidden_layers = std::stoi(argv[1]), steps = std::stoi(argv[2]);
  constexpr int64_t kBatch = 32, kWidth = 8;

  const torch::Tensor x = torch::arange(float{kBatch * kWidth}).sin().reshape({kBatch, kWidth});
  const torch::Tensor target = x.sum(1, /*keepdim=*/true);
  torch::nn::Sequential model;
  for (int i = 0; i < hidden_layers; ++i) {
    model->push_back(torch::nn::Linear(kWidth, kWidth));
    model->push_back(torch::nn::Tanh());
  }
  model->push_back(torch::nn::Linear(kWidth, 1));
  for (const torch::Tensor& p : model->parameters()) {
    torch::nn::init::constant_(p, p.dim() == 2 ? 0.1 : 0);
  }
  torch::optim::SGD optimizer(model->parameters(), 0.05);

  for (int i = 0; i < steps; ++i) {
    optimizer.zero_grad();
    const torch::Tensor loss = torch::mse_loss(model->forward(x), target);
    loss.backward();
    optimizer.step();
    std::printf("%g\n", loss.item<float>());
    std::fflush(stdout);
  }
}

#endif
