// Trains a dense or a convolutional network to tell ten kinds of clothing apart. Try --help.
// Under mpirun, each rank takes a share of every batch.
#include <ebb/ebb.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cmath>
#include <iostream>
#include <limits>
#include <optional>

#include "cluster.h"
#include "fashion_data.h"
#include "progress.h"

namespace {

struct Settings {
  std::string data = "/usr/share/datasets/fashion-mnist";
  std::string model = "mlp";
  std::string checkpoint;
  int epochs = 7;
  int64_t batch = 128;
  double rate = 0.002;
  std::string device = "cpu";
  int threads = 0;
  uint64_t seed = 0;
};

// Each network takes [batch, 28, 28, 1] pixels to [batch, 10] logits.
ebb::Output mlp(const ebb::Output& pixels) {
  const ebb::Graph g = pixels.graph();
  const ebb::LayerOptions he{.initializer = ebb::he_normal};
  const ebb::Dense hidden1(g, "hidden1", kPixels, 256, he), hidden2(g, "hidden2", 256, 128, he);
  const ebb::Dense logits(g, "logits", 128, kClasses, he);
  return logits(relu(hidden2(relu(hidden1(reshape(pixels, {-1, kPixels}))))));
}

ebb::Output cnn(const ebb::Output& pixels, const ebb::Output& training) {
  const ebb::Graph g = pixels.graph();
  const ebb::ConvOptions same{.padding = ebb::Padding::kSame};
  const ebb::Conv2d conv1(g, "conv1", 1, 32, 3, same), conv2(g, "conv2", 32, 64, 3, same);
  constexpr int64_t kFeatures = (kSide / 4) * (kSide / 4) * 64;
  const ebb::Dense hidden(g, "hidden", kFeatures, 256), logits(g, "logits", 256, kClasses);
  const ebb::Output maps = relu(max_pool2d(conv2(relu(max_pool2d(conv1(pixels))))));
  return logits(dropout(relu(hidden(reshape(maps, {-1, kFeatures}))), 0.4, training));
}

// The members are built in order, each adding its operations to the graph.
struct Model {
  const Settings& settings;
  Cluster cluster = {};
  ebb::Graph graph = {};
  ebb::Output images = ebb::placeholder(graph, ebb::DType::kUInt8, {-1, kSide, kSide}, "images");
  ebb::Output labels = ebb::placeholder(graph, ebb::DType::kUInt8, {-1}, "labels");
  ebb::Output rate = ebb::placeholder(graph, ebb::DType::kFloat32, {}, "rate");
  ebb::Output training = ebb::placeholder(graph, ebb::DType::kBool, {}, "training");

  ebb::Output pixels = ebb::cast(ebb::expand_dims(images, -1), ebb::DType::kFloat32) / 255;
  ebb::Output logits = settings.model == "cnn" ? cnn(pixels, training) : mlp(pixels);

  ebb::Output classes = ebb::cast(labels, ebb::DType::kInt64);
  ebb::Output own_loss = ebb::reduce_sum(ebb::sparse_softmax_cross_entropy(logits, classes));
  ebb::Output loss = cluster.all_reduce_sum(own_loss);
  ebb::Output correct = cluster.all_reduce_sum(
      ebb::reduce_sum(ebb::cast(ebb::equal(ebb::argmax(logits, 1), classes), ebb::DType::kInt64)));

  // Every image weighs the same, however a batch is shared out.
  ebb::Adam adam = ebb::Adam({.learning_rate = rate});
  ebb::Operation train = adam.apply_gradients(
      cluster.average(adam.compute_gradients(own_loss * cluster.size() / settings.batch)));
};

ebb::Batches own_batches(const Model& model, const Dataset& data, int64_t size, bool shuffle) {
  return {{data.images, data.labels},
          size,
          {.shuffle = shuffle,
           .seed = model.settings.seed,
           .shard = model.cluster.rank(),
           .shards = model.cluster.size()}};
}

// One pass over the training set. Returns the sum of the images' losses.
double train_epoch(ebb::Callable& step, ebb::Batches& batches, int64_t epoch,
                   const Settings& settings, ProgressBar bar) {
  double total = 0;
  for (int64_t i = 0; i < batches.per_epoch(); ++i) {
    const double fraction = static_cast<double>(i) / static_cast<double>(batches.per_epoch());
    bar.show(fraction);
    // The rate falls steadily to zero, which lets the last steps settle.
    const double left = 1 - (static_cast<double>(epoch) + fraction) / settings.epochs;
    const std::span<const ebb::Tensor> batch = batches[epoch * batches.per_epoch() + i];
    total += step(batch[0], batch[1], settings.rate * left, true)[0].item<float>();
    if (!std::isfinite(total)) throw std::runtime_error("training diverged. Lower --rate.");
  }
  return total;
}

// Runs the epochs that are not yet in a checkpoint.
void train(const Model& model, ebb::Session& session, const Dataset& data) {
  const Settings& settings = model.settings;
  std::optional<ebb::CheckpointKeeper> keeper;
  if (!settings.checkpoint.empty()) keeper.emplace(settings.checkpoint);
  const int64_t done = keeper ? keeper->restore_latest(session).value_or(0) : 0;
  if (done > 0) fmt::print("resuming after epoch {}\n", done);
  session.run(model.cluster.broadcast_variables(model.graph));

  ebb::Batches batches = own_batches(model, data, settings.batch, /*shuffle=*/true);
  ebb::Callable step = session.prepare({model.images, model.labels, model.rate, model.training},
                                       {model.loss, model.train});
  const auto images = static_cast<double>(data.size());
  for (int64_t epoch = done; epoch < settings.epochs; ++epoch) {
    const std::string label = fmt::format("epoch {:2}/{}", epoch + 1, settings.epochs);
    const auto start = std::chrono::steady_clock::now();
    const double loss = train_epoch(step, batches, epoch, settings, ProgressBar(label)) / images;
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (keeper && model.cluster.rank() == 0) keeper->save(session, epoch + 1);
    fmt::print("{}  loss {:.4f}  {:.0f} images per second\n", label, loss, images / time.count());
    std::fflush(stdout);
  }
}

double accuracy(const Model& model, ebb::Session& session, const Dataset& data) {
  ebb::Batches batches = own_batches(model, data, 500, /*shuffle=*/false);
  ebb::Callable count =
      session.prepare({model.images, model.labels, model.training}, {model.correct});
  int64_t correct = 0;
  for (int64_t i = 0; i < batches.per_epoch(); ++i) {
    const std::span<const ebb::Tensor> batch = batches[i];
    correct += count(batch[0], batch[1], false)[0].item<int64_t>();
  }
  return static_cast<double>(correct) / static_cast<double>(data.size());
}

void train_and_test(const Settings& settings) {
  const Model model{settings};
  if (model.cluster.rank() != 0 && std::freopen("/dev/null", "w", stdout) == nullptr) {
    throw std::runtime_error("cannot silence this rank.");
  }
  const Dataset seen = load_dataset(settings.data, "train");
  const Dataset unseen = load_dataset(settings.data, "t10k");
  fmt::print("training on {} images, testing on {}\n", seen.size(), unseen.size());

  const ebb::Backend backend = settings.device == "gpu" ? ebb::Backend::kCuda : ebb::Backend::kCpu;
  ebb::Session session(model.graph,
                       {.backend = backend, .threads = settings.threads, .seed = settings.seed});
  session.initialize();
  train(model, session, seen);
  fmt::print("test accuracy {:.4f}\n", accuracy(model, session, unseen));
}

void add_flags(CLI::App& app, Settings& settings) {
  const CLI::Range positive(1, std::numeric_limits<int>::max());
  app.option_defaults()->always_capture_default();
  app.add_option("--data", settings.data, "The folder with the four IDX files, plain or .gz");
  app.add_option("--model", settings.model, "Two dense layers, or two convolutions with pooling")
      ->check(CLI::IsMember({"mlp", "cnn"}));
  app.add_option("--checkpoint", settings.checkpoint,
                 "A folder to save each epoch in, and to resume from");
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
  CLI::App app("Trains a network on Fashion-MNIST and prints its test accuracy.");
  add_flags(app, settings);
  CLI11_PARSE(app, argc, argv);
  train_and_test(settings);
} catch (const std::exception& error) {
  std::cerr << "fashion_mnist: " << error.what() << '\n';
  return 1;
}
