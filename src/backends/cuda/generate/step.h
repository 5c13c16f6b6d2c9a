// The unit of work on a GPU: the body of a generated kernel, or a call to one of NVIDIA's
// libraries.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace ebb::cuda {

class LibraryCall;

/// Of every block; device/types.cuh has the same.
inline constexpr int kThreads = 256;

/// The memory of a run. Each starts at a multiple of 256 bytes.
enum Space : int32_t {
  kImmediate,  ///< At 0, so that an offset from it is a plain number.
  kArena,
  kConstants,
  kFeeds,
  kPinned,      ///< The host's: a Receipt, then the feeds, then the results.
  kFirstState,  ///< Then one for each Input that is not a feed.
};

struct Address {
  int32_t space = kImmediate;
  int64_t offset = 0;  ///< In bytes.
  auto operator<=>(const Address&) const = default;
};

struct Region {
  Address start;
  int64_t bytes = 0;

  bool overlaps(const Region& other) const {
    return start.space == other.start.space && start.offset < other.start.offset + other.bytes &&
           other.start.offset < start.offset + bytes;
  }
};

/// An address, and all that may be reached from it.
struct Pointer {
  Address address;
  Region region;

  static Pointer to(const Region& whole) { return {whole.start, whole}; }
  Pointer plus(int64_t bytes) const { return {{address.space, address.offset + bytes}, region}; }
};

struct Grid {
  int64_t blocks = 1;
  int64_t shared_bytes = 0;
  bool light = false;      ///< One block could run all of its blocks in less time than a launch.
  int least_resident = 1;  ///< How many blocks a multiprocessor must have registers for.
};

struct Step {
  std::string name;    ///< An identifier, for explain() and profilers.
  std::string detail;  ///< What else explain() should say.
  /// Statements that see `const Word* p`, the arguments, and the block's `number`. They hold no
  /// address, so equal work on different values has the same body.
  std::string body;
  std::set<std::string> headers;
  Grid grid;
  std::shared_ptr<const LibraryCall> call;  ///< In place of those three.
  std::vector<Address> arguments;
  std::vector<Region> reads, writes;
};

}  // namespace ebb::cuda
