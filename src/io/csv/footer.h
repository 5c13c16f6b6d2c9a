// Noticing totals and notes at the end of a table.
#pragma once

#include <span>

#include "io/csv/rows.h"

namespace ebb::csv {

/// Throws if the last rows of a table of numbers may not be data.
void expect_no_footer(std::span<const Row> body, size_t width);

}  // namespace ebb::csv
