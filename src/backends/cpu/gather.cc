#include <cstring>

#include "backends/cpu/closure.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/table.h"
#include "tensor/elements.h"

namespace ebb::cpu {
namespace {

// Copies the rows of one table that the indices from `begin` to `end` name.
template <class Size>
void gather_rows(const Frame& frame, const Indices indices, int64_t begin, int64_t end,
                 const std::byte* table, Size row_bytes, std::byte* out) {
  const auto index = indices.reader(frame);
  for (int64_t i = begin; i < end; ++i, out += row_bytes) {
    // The processor overlaps the reads of short rows without being asked.
    if (row_bytes >= kAlignment && i + kRowsAhead < end) {
      const int64_t later = index(i + kRowsAhead);
      if (indices.in_range(later)) prefetch_row(table + later * row_bytes, row_bytes);
    }
    if (const int64_t row = index(i); indices.in_range(row)) {
      std::memcpy(out, table + row * row_bytes, row_bytes);
    } else {
      std::memset(out, 0, row_bytes);
    }
  }
}

}  // namespace

std::unique_ptr<Kernel> make_gather(const KernelSpec& spec) {
  const ir::Axis axis = spec.node.as<ir::Gather>()->axis;
  const Indices indices(spec.operands[1], axis.size);
  const Address tables = spec.operands[0].address, result = spec.result;
  return with_constant_size(axis.inner * size_of(spec.node.dtype), [&](auto row_bytes) {
    const Ranges rows(axis.outer * indices.count(), row_bytes + kAlignment / 2);
    return closure([=](const Frame& frame) {
      rows.run(frame, [&](Range range) {
        for_each_part(range, indices.count(), [&](int64_t o, int64_t begin, int64_t end) {
          gather_rows(frame, indices, begin, end, frame.at(tables) + o * axis.size * row_bytes,
                      row_bytes, frame.at(result) + (o * indices.count() + begin) * row_bytes);
        });
      });
    });
  });
}

}  // namespace ebb::cpu
