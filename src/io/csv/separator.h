// Working out what separates a file's cells.
#pragma once

#include <span>

#include "ebb/io.h"
#include "io/csv/rows.h"

namespace ebb::csv {

/// Stands for a file that has one column: no text has it.
inline constexpr char kNoSeparator = '\0';

/// Goes by the first rows. Throws if two fit equally well.
char find_separator(Source source, const CsvOptions& options);

/// The most common number of cells among the rows that have at least `least`, or 0 if none has. Of
/// two that are as common, the greater.
size_t usual_width(std::span<const Row> rows, size_t least);

}  // namespace ebb::csv
