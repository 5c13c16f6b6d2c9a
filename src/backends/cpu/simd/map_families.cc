#include "backends/cpu/simd/map_families.h"

namespace ebb::cpu {

MapLoop find_map_loop(Isa isa, const MapForm& form) {
  for (const auto find :
       {find_arithmetic_loop, find_logic_loop, find_cast_loop, find_exponential_loop,
        find_trigonometric_loop, find_special_function_loop}) {
    if (const MapLoop loop = find(isa, form)) return loop;
  }
  return find_plain_loop(form);
}

}  // namespace ebb::cpu
