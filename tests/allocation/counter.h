// Counts every heap allocation in the process, C++'s included, by standing in front of glibc's.
#pragma once

#include <atomic>
#include <cstdint>

extern std::atomic<int64_t> allocations;
