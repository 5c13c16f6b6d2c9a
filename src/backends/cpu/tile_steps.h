// A tile program in the making, and the passes that the compiler takes it through.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/tile_program.h"
#include "plan/planner.h"

namespace ebb::cpu {

/// One operation. A step of a chain's kind is a single link, with `out` and `in` but no loop.
struct Step : TileProgram::Instruction {
  MapForm form{};
  std::array<int32_t, 3> row_bytes{};  ///< Of a link's operands.

  bool is_link() const { return kind == Kind::kChain || kind == Kind::kChainByRows; }
};

struct Draft {
  struct Register {
    int64_t element_bytes;
    bool per_row;
    bool operator==(const Register&) const = default;
  };

  std::vector<Step> prologue, body;
  /// One for each value. Until they are assigned, a register's offset is its index here.
  std::vector<Register> registers;
};

/// Whether a node can be a link in a chain.
bool can_link(const ir::Node& node);

/// The nodes of `group` but its product, each after its operands, and so as to make long chains.
std::vector<ir::Id> order_for_chains(const ir::Program& program, const plan::Group& group);

/// Shares the worker's scratch among the draft's values, and chooses the tile's length to suit.
void assign_registers(Draft& draft, TileProgram::Code& code);

/// Writes `code.body` and `code.links`, from steps whose registers are assigned.
void form_chains(const std::vector<Step>& steps, TileProgram::Code& code, Isa isa);

}  // namespace ebb::cpu
