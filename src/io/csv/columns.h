// Turning a table's cells into columns of numbers or of text.
#pragma once

#include "ebb/io.h"
#include "io/csv/layout.h"

namespace ebb::csv {

/// Throws if the file does not show what a mark in its numbers means.
Table make_table(const Layout& layout, char separator, const CsvOptions& options);

}  // namespace ebb::csv
