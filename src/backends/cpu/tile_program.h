// A fused group as a short register program, run over L1-sized tiles by precompiled vector loops.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/kernel.h"
#include "backends/cpu/simd/chains.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/tile_window.h"

namespace ebb::cpu {

class TileProgram final : public Epilogue {
 public:
  /// The first entries in the table of bases (see Ref).
  enum BaseIndex : int32_t {
    kProduct,    ///< The tile within the product that the group follows. Unused operands name it.
    kRegisters,  ///< The worker's scratch.
    kTotals,     ///< This part's running column sums.
    kMemory,     ///< From here on, Code::bases.
  };

  /// An address that moves on with the tile.
  struct Base {
    Address start;
    int64_t step = 0;  ///< Bytes for each element before the tile; for each row if `per_row`.
    bool per_row = false;
  };

  struct Instruction {
    enum class Kind : uint8_t {
      kMap,
      kChain,
      kChainByRows,  ///< Some operand is neither dense nor uniform.
      kLoad,
      kFill,
      kSpread,
      kRowReduce,
      kColumnSum,
      kSum,
    };
    Kind kind = Kind::kMap;
    bool per_row = false;  ///< It works on one value for each row of the tile.
    ir::Opcode opcode{};   ///< For kMap.
    uint16_t index = 0;    ///< Among Code::windows for kLoad, and Code::links for a chain.
    uint16_t links = 0;    ///< How many a chain has.
    union Loop {
      MapLoop map;
      ChainLoop chain;
      LoadLoop load;  ///< Also for kFill, of one value, and kSpread, of one for each row.
      RowLoop row;
      ColumnSumLoop sum;
    } loop{};
    Ref out;
    std::array<Ref, 3> in;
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
    std::vector<Link> links;
    std::vector<Base> bases;
    std::vector<TileWindow> windows;
    std::vector<Base> streamed;  ///< The dense values in memory that it reads or writes.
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
  int64_t table_bytes_ = 0;    // Of the bases, which come before the registers.
};

/// Runs a program that follows no product, sharing it among threads if it is large.
std::unique_ptr<Kernel> make_fused(TileProgram::Code code);

}  // namespace ebb::cpu
