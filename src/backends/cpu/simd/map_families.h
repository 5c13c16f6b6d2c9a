// The families of loops that find_map_loop chooses from. Each gives null for forms it lacks.
#pragma once

#include "backends/cpu/simd/loops.h"

namespace ebb::cpu {

MapLoop find_arithmetic_loop(Isa isa, const MapForm& form);
MapLoop find_logic_loop(Isa isa, const MapForm& form);  ///< Comparisons, bools and select.
MapLoop find_cast_loop(Isa isa, const MapForm& form);
MapLoop find_exponential_loop(Isa isa, const MapForm& form);
MapLoop find_trigonometric_loop(Isa isa, const MapForm& form);
MapLoop find_special_function_loop(Isa isa, const MapForm& form);

/// The forms too rare to compile for each instruction set: an element at a time.
MapLoop find_plain_loop(const MapForm& form);

}  // namespace ebb::cpu
