// Trains a 784-256-128-10 network to tell ten kinds of clothing apart. Try --help.
#include <ebb/ebb.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cmath>
#include <iostream>
#include <limits>
#include <numeric>
#include <random>

#include "fashion_data.h"
#include "progress.h"

namespace {

struct Settings {
  std::string data = "/usr/share/datasets/fashion-mnist";
  int epochs = 7;
  int64_t batch = 128;
  double rate = 0.002;
  std::string device = "cpu";
  int threads = 0;
  uint64_t seed = 0;
};

ebb::Output dense(const ebb::Output& x, int64_t units, const std::string& name) {
  const ebb::Graph graph = x.graph();
  const ebb::Scope scope = graph.name_scope(name);
  const ebb::Variable w = ebb::variable(graph, "w", ebb::he_normal(graph, {x.shape()[1], units}));
  const ebb::Variable b = ebb::variable(graph, "b", ebb::zeros(graph, {units}));
  return ebb::matmul(x, w) + b;
}

// The members are built in order, each adding its operations to the graph.
struct Model {
  ebb::Graph graph;
  ebb::Output images = ebb::placeholder(graph, ebb::DType::kUInt8, {-1, kSide, kSide}, "images");
  ebb::Output labels = ebb::placeholder(graph, ebb::DType::kUInt8, {-1}, "labels");
  ebb::Output rate = ebb::placeholder(graph, ebb::DType::kFloat32, {}, "rate");

  ebb::Output pixels = ebb::cast(ebb::reshape(images, {-1, kPixels}), ebb::DType::kFloat32) / 255;
  ebb::Output hidden1 = ebb::relu(dense(pixels, 256, "hidden1"));
  ebb::Output hidden2 = ebb::relu(dense(hidden1, 128, "hidden2"));
  ebb::Output logits = dense(hidden2, kClasses, "logits");

  ebb::Output classes = ebb::cast(labels, ebb::DType::kInt64);
  ebb::Output loss = ebb::reduce_mean(ebb::sparse_softmax_cross_entropy(logits, classes));
  ebb::Output correct = ebb::equal(ebb::argmax(logits, 1), classes);
  ebb::Output accuracy = ebb::reduce_mean(ebb::cast(correct, ebb::DType::kFloat32));
  ebb::Operation train = ebb::Adam({.learning_rate = rate}).minimize(loss);
};

// One pass over `data` in the given order. Returns the mean loss.
double train_epoch(ebb::Callable& step, const Dataset& data, std::span<const int64_t> order,
                   int epoch, const Settings& settings, const std::string& label) {
  ProgressBar bar(label);
  double total = 0;
  for (int64_t done = 0; done < data.size();) {
    const double fraction = static_cast<double>(done) / static_cast<double>(data.size());
    bar.show(fraction);
    // The rate falls steadily to zero, which lets the last steps settle.
    const double rate = settings.rate * (1 - (epoch + fraction) / settings.epochs);
    const Dataset batch =
        data.pick(order.subspan(done, std::min(settings.batch, data.size() - done)));
    const double loss = step(batch.images, batch.labels, rate)[0].item<float>();
    if (!std::isfinite(loss)) throw std::runtime_error("training diverged. Lower --rate.");
    total += loss * static_cast<double>(batch.size());
    done += batch.size();
  }
  return total / static_cast<double>(data.size());
}

void train_and_test(const Settings& settings) {
  const Dataset train = load_dataset(settings.data, "train");
  const Dataset test = load_dataset(settings.data, "t10k");
  fmt::print("training on {} images, testing on {}\n", train.size(), test.size());

  const Model model;
  const ebb::Backend backend = settings.device == "gpu" ? ebb::Backend::kCuda : ebb::Backend::kCpu;
  ebb::Session session(model.graph,
                       {.backend = backend, .threads = settings.threads, .seed = settings.seed});
  session.initialize();
  ebb::Callable step =
      session.prepare({model.images, model.labels, model.rate}, {model.loss, model.train});

  std::vector<int64_t> order(train.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 random(settings.seed);
  for (int epoch = 0; epoch < settings.epochs; ++epoch) {
    const std::string label = fmt::format("epoch {:2}/{}", epoch + 1, settings.epochs);
    const auto start = std::chrono::steady_clock::now();
    std::shuffle(order.begin(), order.end(), random);
    const double loss = train_epoch(step, train, order, epoch, settings, label);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    fmt::print("{}  loss {:.4f}  {:.0f} images per second\n", label, loss,
               static_cast<double>(train.size()) / time.count());
    std::fflush(stdout);
  }

  const ebb::Feeds feeds{{model.images, test.images}, {model.labels, test.labels}};
  fmt::print("test accuracy {:.4f}\n", session.run(model.accuracy, feeds).item<float>());
}

void add_flags(CLI::App& app, Settings& settings) {
  const CLI::Range positive(1, std::numeric_limits<int>::max());
  app.option_defaults()->always_capture_default();
  app.add_option("--data", settings.data, "The folder with the four IDX files, plain or .gz");
  app.add_option("--epochs", settings.epochs, "Passes over the training set")->check(positive);
  app.add_option("--batch", settings.batch, "Images in each step")->check(positive);
  app.add_option("--rate", settings.rate, "Adam's first learning rate; it falls to zero")
      ->check(CLI::Range(0.0, 1.0));
  app.add_option("--device", settings.device, "Where to train")
      ->check(CLI::IsMember({"cpu", "gpu"}));
  app.add_option("--threads", settings.threads, "Threads; 0 uses every core")
      ->check(CLI::Range(0, 1024));
  app.add_option("--seed", settings.seed, "Fixes the initial weights and the shuffling");
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  CLI::App app("Trains a 784-256-128-10 network on Fashion-MNIST and prints its test accuracy.");
  add_flags(app, settings);
  CLI11_PARSE(app, argc, argv);
  train_and_test(settings);
} catch (const std::exception& error) {
  std::cerr << "fashion_mnist: " << error.what() << '\n';
  return 1;
}
