// An adaptive filter that learns on an audio thread: the heart of adaptive_filter.cc.
#pragma once

#include <ebb/ebb.h>

#include <algorithm>
#include <array>
#include <span>

/// Takes a loudspeaker's echo out of a microphone's signal, and learns the room as it goes.
class EchoCanceller {
 public:
  static constexpr int kTaps = 128;  ///< The longest echo, in samples.

  /// Does all the allocating, so call it before the audio starts.
  EchoCanceller() : step_(build()) {
    // The first call makes the plan. One of no frames teaches the filter nothing.
    learn(0);
  }

  /// The audio callback. The three have one length, which may change from call to call.
  void process(std::span<const float> speaker, std::span<const float> microphone,
               std::span<float> cleaned) {
    for (size_t at = 0; at < cleaned.size(); at += kBlock) {
      const int frames = static_cast<int>(std::min<size_t>(kBlock, cleaned.size() - at));
      std::copy_n(&speaker[at], frames, &played_[kTaps - 1]);
      std::copy_n(&microphone[at], frames, heard_.begin());
      std::copy_n(learn(frames).begin(), frames, &cleaned[at]);
      std::shift_left(played_.begin(), played_.end(), frames);
    }
  }

 private:
  // A new shape would need a new plan, so a short block is padded to this.
  static constexpr int kBlock = 64, kSpan = kTaps - 1 + kBlock;

  static ebb::Callable build() {
    const ebb::Graph graph;
    const ebb::Output played = ebb::placeholder(graph, ebb::DType::kFloat32, {kSpan});
    const ebb::Output heard = ebb::placeholder(graph, ebb::DType::kFloat32, {kBlock});
    const ebb::Output frames = ebb::placeholder(graph, ebb::DType::kInt32, {});
    const ebb::Variable taps = ebb::variable(graph, "taps", ebb::zeros(graph, {1, kTaps, 1, 1}));

    const ebb::Output echo = flatten(conv2d(reshape(played, {1, 1, kSpan, 1}), taps));
    const ebb::Output rest = where(ebb::range(graph, 0, kBlock) < frames, heard - echo, 0);
    // Normalised least mean squares: dividing by the power makes it learn alike at any volume.
    const ebb::Output loss = l2_loss(rest) / (reduce_sum(square(played)) + 1e-6);
    const ebb::Operation train = ebb::Sgd({.learning_rate = 0.2}).minimize(loss);

    // With one thread and a Session of its own, a call never waits for another thread.
    ebb::Session session(graph, {.threads = 1});
    session.initialize();
    return session.prepare({played, heard, frames}, {rest, train});
  }

  // Borrowing the feeds, and keeping no Tensor of the results, leaves nothing to allocate.
  std::span<const float> learn(int frames) {
    return step_(ebb::Tensor::borrow({kSpan}, played_.data()),
                 ebb::Tensor::borrow({kBlock}, heard_.data()), frames)[0]
        .values<float>();
  }

  ebb::Callable step_;
  std::array<float, kSpan> played_{};  // The samples that may still echo, then the block.
  std::array<float, kBlock> heard_{};
};
