// Cancels an echo with a filter that learns inside an audio callback, without allocating. This file
// stands in for the sound card and the room; echo_canceller.h has the filter.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "echo_canceller.h"

namespace {

constexpr int kFrames = 160, kCallbacksPerReport = 25;  // 10 ms and a quarter second, at 16 kHz.

class Room {
 public:
  void rearrange() {
    for (int i = 0; i < EchoCanceller::kTaps; ++i) echoes_[i] = noise() * std::exp(-i / 30.0F) / 4;
  }
  float noise() { return normal_(random_); }
  // What the microphone hears as the loudspeaker plays `sample`, with a little hiss.
  float play(float sample) {
    std::shift_right(recent_.begin(), recent_.end(), 1);
    recent_[0] = sample;
    return std::inner_product(recent_.begin(), recent_.end(), echoes_.begin(), 1e-3F * noise());
  }

 private:
  std::array<float, EchoCanceller::kTaps> echoes_{}, recent_{};
  std::mt19937 random_{1};
  std::normal_distribution<float> normal_;
};

}  // namespace

int main() {
  EchoCanceller canceller;
  Room room;
  std::array<float, kFrames> speaker{}, microphone{}, cleaned{};
  for (int report = 0; report < 8; ++report) {
    if (report % 4 == 0) {
      room.rearrange();
      fmt::print("a new room\n");
    }
    double before = 0, after = 0;
    for (int callback = 0; callback < kCallbacksPerReport; ++callback) {
      for (int i = 0; i < kFrames; ++i) microphone[i] = room.play(speaker[i] = room.noise());
      canceller.process(speaker, microphone, cleaned);
      before = std::inner_product(microphone.begin(), microphone.end(), microphone.begin(), before);
      after = std::inner_product(cleaned.begin(), cleaned.end(), cleaned.begin(), after);
    }
    fmt::print("{:.2f} s  echo reduced by {:.0f} dB\n", (report + 1) / 4.0,
               10 * std::log10(before / after));
  }
}
