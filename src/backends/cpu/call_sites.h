// Indirect calls that a processor can predict.
//
// Virtual machines often guard against Spectre by predicting only one target for each indirect
// branch. An interpreter's one call then misses nearly every time, at 25 cycles or so. Conditional
// branches are still predicted from history, so a few of them lead to one call for each target.
#pragma once

namespace ebb::cpu {

/// Calls `call()` from the place numbered `site`, in [kFirst, kEnd). `call` must be inlined.
template <unsigned kEnd, unsigned kFirst = 0, class Call>
[[gnu::always_inline]] inline void from_site(unsigned site, const Call& call) {
  if constexpr (kEnd - kFirst == 1) {
    call();
    asm volatile("" : : "i"(kFirst));  // Or the compiler would merge the calls again.
  } else if (constexpr unsigned kMiddle = (kFirst + kEnd) / 2; site < kMiddle) {
    from_site<kMiddle, kFirst>(site, call);
  } else {
    from_site<kEnd, kMiddle>(site, call);
  }
}

}  // namespace ebb::cpu
