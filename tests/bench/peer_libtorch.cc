// libtorch's side of compare_eager.py, which compiles it: the ops that eager.cc times.
//
//     peer_libtorch inference|plain|grad
//
// The operands require gradients only with `grad`; `inference` also turns on c10::InferenceMode.
#if __has_include(<ATen/ATen.h>)  // The linter has no libtorch.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include <string_view>

#include "eager_timing.h"

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "plain";
  at::set_num_threads(1);
  const c10::InferenceMode inference(mode == "inference");
  const auto square_matrix = [&](int size, int seed) {
    const at::Tensor values = at::tensor(eager_values(size * size, seed)).view({size, size});
    return values.clone().set_requires_grad(mode == "grad");
  };
  const at::Tensor a = square_matrix(8, 1), b = square_matrix(8, 2), w = square_matrix(8, 3);
  const auto digest = [](const at::Tensor& y) { return (y * y).sum().item<float>(); };
  const auto time = [&](const char* name, const auto& op) {
    time_eager(name, kOpCalls, op, digest);
  };
  time("add", [&] { return a + b; });
  time("mul_literal", [&] { return a * 1.5; });
  time("tanh", [&] { return at::tanh(a); });
  time("matmul", [&] { return at::mm(a, b); });
  time("sum", [&] { return at::sum(a); });
  time("add_variable", [&] { return w + b; });
  if (mode != "grad") return 0;

  const at::Tensor x = a.detach(), target = b.detach();
  const auto step = [&] {
    const at::Tensor loss = (at::tanh(at::mm(x, w)) - target).square().sum();
    loss.backward();
    const c10::NoGradGuard no_grad;
    w.add_(w.grad(), -0.01);
    w.mutable_grad().reset();
    return loss;
  };
  time_eager("sgd_step", kStepCalls, step, digest);
}

#endif
