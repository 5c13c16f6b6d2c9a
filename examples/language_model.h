// Training a network to predict a text's next token, and letting it write.
#pragma once

#include <ebb/ebb.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cmath>
#include <random>

#include "text.h"

struct Training {
  std::string text, prompt, device = "cpu";
  int steps = 0, batch = 0, context = 0;
  double rate = 0, dropout = 0.1;
  int sample = 0;
  double temperature = 0.8;
  int threads = 0;
  uint64_t seed = 0;

  void add_flags(CLI::App& app) {
    app.option_defaults()->always_capture_default();
    app.add_option("text", text, "The text file to learn; its end is held out")->required();
    app.add_option("--steps", steps, "Training steps")->check(CLI::Range(0, 1 << 30));
    app.add_option("--batch", batch, "Passages in each step")->check(CLI::Range(1, 1 << 16));
    app.add_option("--context", context, "Tokens in a passage")->check(CLI::Range(1, 1 << 16));
    app.add_option("--rate", rate, "Adam's peak learning rate")->check(CLI::Range(0.0, 1.0));
    app.add_option("--dropout", dropout, "The share dropped")->check(CLI::Range(0.0, 0.9));
    app.add_option("--prompt", prompt, "How the sample starts; by default, as the text does");
    app.add_option("--sample", sample, "Tokens to write at the end")->check(CLI::Range(0, 1 << 30));
    app.add_option("--temperature", temperature, "0 always picks the likeliest token")
        ->check(CLI::Range(0.0, 100.0));
    app.add_option("--device", device, "Where to train")->check(CLI::IsMember({"cpu", "gpu"}));
    app.add_option("--threads", threads, "0 uses every core")->check(CLI::Range(0, 1024));
    app.add_option("--seed", seed, "Fixes every random choice");
  }
};

/// A Network has a `graph`; `features(tokens, dropout)`, from [batch, time] to [batch, time, width]
/// without looking ahead; and `logits(features)`.
template <class Network>
class LanguageModel {
 public:
  LanguageModel(const Network& network, Tokens text, const Training& settings)
      : network_(network), text_(std::move(text)), settings_(settings) {
    const int64_t passages = std::ssize(text_) / passage_;
    if (passages < 2) {
      throw bad_file(settings.text, fmt::format("has {} tokens, but a --context of {} needs {}",
                                                text_.size(), settings.context, 2 * passage_));
    }
    const int64_t held = std::clamp<int64_t>(passages / 10, 1, 8 * settings.batch);
    held_out = ebb::Tensor({held, passage_}, Tokens(text_.end() - held * passage_, text_.end()));
    text_.resize(text_.size() - held * passage_);
    fmt::print("training on {} tokens, holding out {}\n", text_.size(), held_out.size());
  }

  /// Variables that have no value yet get their initial one. Prints the held-out loss as it falls.
  void train() {
    const int steps = settings_.steps;
    ebb::Callable step = prepare_step();
    session.initialize();
    fmt::print("step {:5}  held-out loss {:.4f}\n", 0, held_out_loss());
    for (int done = 0; done < steps;) {
      std::fflush(stdout);
      const auto start = std::chrono::steady_clock::now();
      const int count = std::min(steps - done, std::max(steps / 5, 1));
      double total = 0;
      for (int i = 0; i < count; ++i) {
        total += step(random_passages())[0].template item<float>();
        if (!std::isfinite(total)) throw std::runtime_error("training diverged. Lower --rate.");
      }
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      done += count;
      fmt::print(
          "step {:5}  held-out loss {:.4f}  training loss {:.4f}  {:.0f} tokens per second\n", done,
          held_out_loss(), total / count,
          1.0 * count * settings_.batch * settings_.context / time.count());
    }
  }

  /// Prints the prompt, and then each token as it is drawn from the 40 likeliest.
  template <class Tokenizer>
  void write(const Tokenizer& tokenizer, Tokens written) {
    if (settings_.sample == 0) return;
    if (written.empty()) written = {text_[0]};
    const ebb::Output last = ebb::placeholder(network_.graph, ebb::DType::kInt32, {});
    const ebb::Output logits =
        network_.logits(ebb::gather(network_.features(tokens_, 0), last, {.axis = 1}));
    const ebb::TopK best = ebb::top_k(logits, std::min<int64_t>(40, logits.shape()[-1]));
    const ebb::Output odds = softmax(best.values / std::max(settings_.temperature, 1e-6));
    ebb::Callable predict = session.prepare({tokens_, last}, {odds, best.indices});

    fmt::print("\n");
    for (const int32_t token : written) fmt::print("{}", tokenizer.text_of(token));
    for (int i = 0; i < settings_.sample; ++i) {
      const int seen = std::min<int>(written.size(), settings_.context);
      // Each length needs a plan, so it is rounded up. No token sees the padding after it.
      Tokens window(written.end() - seen, written.end());
      window.resize(std::min((seen + 31) / 32 * 32, settings_.context));
      const std::span<const ebb::Tensor> next =
          predict(ebb::Tensor({1, std::ssize(window)}, window), seen - 1);
      const std::span<const float> weights = next[0].values<float>();
      std::discrete_distribution<size_t> draw(weights.begin(), weights.end());
      written.push_back(next[1].values<int32_t>()[draw(random_)]);
      fmt::print("{}", tokenizer.text_of(written.back()));
      std::fflush(stdout);
    }
    fmt::print("\n");
  }

 private:
  // In nats for each token. A passage has one token more than the network sees: the last target.
  ebb::Output loss(double dropout) const {
    const ebb::Output seen = ebb::slice(passages_, {0, 0}, {-1, settings_.context});
    const ebb::Output next = ebb::slice(passages_, {0, 1}, {-1, settings_.context});
    const ebb::Output logits = network_.logits(network_.features(seen, dropout));
    return reduce_mean(ebb::sparse_softmax_cross_entropy(logits, next));
  }

  ebb::Callable prepare_step() {
    const ebb::Output training_loss = loss(settings_.dropout);
    const ebb::Variable step = ebb::step_counter(network_.graph);
    const ebb::Output falling = cosine_decay(settings_.rate, step, std::max(settings_.steps, 1));
    ebb::Adam adam({.learning_rate = warm_up(falling, step, 1 + settings_.steps / 10)});
    const ebb::Operation update =
        adam.apply_gradients(clip_by_global_norm(adam.compute_gradients(training_loss), 1.0));
    return session.prepare({passages_}, {training_loss, update, step.assign_add(1).op()});
  }

  ebb::Tensor random_passages() {
    std::uniform_int_distribution<int64_t> starts(0, std::ssize(text_) - passage_);
    Tokens batch;
    for (int i = 0; i < settings_.batch; ++i) {
      const auto start = text_.begin() + starts(random_);
      batch.insert(batch.end(), start, start + passage_);
    }
    return {{settings_.batch, passage_}, batch};
  }

  double held_out_loss() {
    ebb::Batches batches({held_out}, settings_.batch, {.shuffle = false});
    double total = 0;
    for (int64_t i = 0; i < batches.per_epoch(); ++i) {
      const ebb::Tensor batch = batches[i][0], mean = session.run(loss_, {{passages_, batch}});
      total += mean.item<float>() * static_cast<double>(batch.size());
    }
    return total / static_cast<double>(held_out.size());
  }

  const Network& network_;
  Tokens text_;
  Training settings_;
  int64_t passage_ = settings_.context + 1;
  std::mt19937_64 random_{settings_.seed};
  ebb::Output passages_ = ebb::placeholder(network_.graph, ebb::DType::kInt32, {-1, passage_});
  ebb::Output tokens_ = ebb::placeholder(network_.graph, ebb::DType::kInt32, {1, -1});
  ebb::Output loss_ = loss(0);

 public:
  ebb::Tensor held_out;  ///< [passages, context + 1]: the last tenth, or 8 batches if that is less.
  ebb::Session session{
      network_.graph,
      {.backend = settings_.device == "gpu" ? ebb::Backend::kCuda : ebb::Backend::kCpu,
       .threads = settings_.threads,
       .seed = settings_.seed}};
};

/// 0, 1, ... for each column of `tokens`.
inline ebb::Output positions_of(const ebb::Output& tokens) {
  return ebb::range(tokens.graph(), 0, ebb::gather(ebb::shape(tokens), 1));
}

inline ebb::Output drop(const ebb::Output& x, double rate) {
  return rate > 0 ? ebb::dropout(x, rate) : x;
}
