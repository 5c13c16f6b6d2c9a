// From a fused group to the code of a TileProgram.
#pragma once

#include "backends/cpu/tile_program.h"
#include "plan/planner.h"

namespace ebb::cpu {

/// Covers every node of `group` but its product. The code holds addresses of `schedule`'s
/// constants.
TileProgram::Code compile_tiles(const plan::Schedule& schedule, const plan::Group& group, Isa isa);

/// Where element (0, 0, ...) of `id` is. Its base is a Constant or has a place.
Address address_of(const plan::Schedule& schedule, ir::Id id);

}  // namespace ebb::cpu
