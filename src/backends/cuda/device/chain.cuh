// Many small steps in one kernel: a barrier between two costs far less than a launch.
#pragma once

#include "intrinsics.cuh"

/// `table` is a list of steps that ends with a 0. A step is a word that holds its body's number
/// plus 1, its blocks and its argument count, 16 bits each, and then those arguments.
/// `run(body, arguments, block)` runs one block of one.
template <int kWords, class Run>
EBB_INLINE void run_chain(const Words<kWords>& table, int table_offset, const Run& run) {
  Word* step = reinterpret_cast<Word*>(shared_memory() + table_offset);
  for (int i = thread_index(); i < kWords; i += kThreads) step[i] = table.at[i];
  await_earlier_kernels();
  barrier();
  for (auto head = from_bits<uint64_t>(*step); head != 0;) {
    const Word* arguments = step + 1;
    step += 1 + (head >> 32);
    const auto next = from_bits<uint64_t>(*step);
    for (int block = 0; block < (head >> 16 & 0xFFFF); ++block) {
      run(static_cast<int>(head & 0xFFFF) - 1, arguments, block);
      barrier();
    }
    head = next;
  }
}
