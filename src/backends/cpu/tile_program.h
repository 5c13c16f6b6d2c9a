// A fused group as a short register program, run over L1-sized tiles by precompiled vector loops.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/kernel.h"
#include "backends/cpu/simd/chains.h"
#include "backends/cpu/simd/loops.h"

namespace ebb::cpu {

class TileProgram final : public Epilogue {
 public:
  /// What is added to an address as the tile moves on.
  enum Cursor : uint8_t {
    kFixed,
    kElements,               ///< Plus log2 of the element size: the tile's first element.
    kRows = kElements + 4,   ///< Likewise, its first row.
    kRegisters = kRows + 4,  ///< The worker's scratch.
    kTotals,                 ///< This part's running column sums.
    kProduct,                ///< The tile within the product that the group follows.
    kCursors,
  };

  struct Ref {
    int64_t offset = 0;
    int32_t buffer = 0;
    Cursor cursor = kFixed;
    bool operator==(const Ref&) const = default;
  };

  struct Instruction {
    enum class Kind : uint8_t { kMap, kChain, kLoad, kFill, kSpread, kRowReduce, kColumnSum, kSum };
    Kind kind = Kind::kMap;
    bool per_row = false;  ///< It works on one value for each row of the tile.
    int32_t index = 0;     ///< Among Code::windows for kLoad, and Code::chains for kChain.
    union Loop {
      MapLoop map;
      ChainLoop chain;
      LoadLoop load;  ///< Also for kFill, of one value, and kSpread, of one for each row.
      RowLoop row;
      ColumnSumLoop sum;
    } loop{};
    Ref out;
    std::array<Ref, 3> in;
    MapForm form{};  ///< For kMap.
  };

  /// A Link whose addresses are still to be found.
  struct ChainLink {
    LinkKind kind;
    bool scalar_a = false, scalar_b = false;
    Ref a, b;
  };
  static constexpr size_t kMostLinks = 96;  ///< Of one chain.

  struct Window {
    ir::Strided elements;  ///< Coalesced, and of rank 2 or more.
    int64_t element_bytes;
  };

  /// Sums that are gathered from the parts at the end.
  struct Total {
    int64_t first, count;  ///< Among a part's totals.
    DType dtype;
    Address address;
  };

  struct Code {
    int64_t size = 0;
    int64_t columns = 1;
    int64_t tile = 0;  ///< Elements; whole rows.
    int64_t product_element_bytes = 0;
    int64_t register_bytes = 0;         ///< Of all registers together.
    std::vector<Instruction> prologue;  ///< Loads that are the same for every tile.
    std::vector<Instruction> body;
    std::vector<std::vector<ChainLink>> chains;
    std::vector<Window> windows;
    std::vector<Ref> streamed;  ///< The dense values in memory that it reads or writes.
    std::vector<Total> totals;
    int64_t cost = 0;  ///< For each element, in units of one addition.
  };

  explicit TileProgram(Code code);

  const Code& code() const { return code_; }
  Scratch scratch(int64_t parts) const override;
  void list_memory(const Frame& frame, int64_t begin, int64_t end, Streams& streams) const override;
  void run(const Frame& frame, const Part& part, std::byte* shared, std::byte* own) const override;
  void finish(const Frame& frame, int64_t parts, std::byte* shared) const override;

 private:
  Code code_;
  int64_t totals_ = 0;         // Of one part.
  int64_t totals_stride_ = 0;  // In bytes: whole cache lines, so that threads share none.
};

/// Runs a program that follows no product, sharing it among threads if it is large.
std::unique_ptr<Kernel> make_fused(TileProgram::Code code);

}  // namespace ebb::cpu
