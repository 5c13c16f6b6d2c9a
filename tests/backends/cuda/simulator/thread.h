// What the simulator offers to the kernels that it runs.
#pragma once

extern "C" {

struct SimulatedThread {
  int index, block;
  char* shared;
};
extern SimulatedThread ebb_simulated_thread;

void ebb_simulated_barrier();
unsigned long long ebb_simulated_exchange(unsigned long long value, int mask);
/// Null `from` gives zeros. As on a GPU, the bytes are sure to be there only once they are awaited.
void ebb_simulated_copy(void* to, const void* from, int bytes);
void ebb_simulated_commit();
void ebb_simulated_await(int open);
}
