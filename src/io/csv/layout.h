// Finding the table among a file's rows: its title, header, body and footer.
#pragma once

#include <algorithm>

#include "ebb/io.h"
#include "io/csv/rows.h"

namespace ebb::csv {

struct Layout {
  size_t width = 0;
  Row header;             ///< With no cells if there is none.
  std::vector<Row> body;  ///< Each fits the width, or is an empty one with no cells.
};

/// Throws if a row is of the wrong length, or could be either data or not.
Layout find_layout(std::vector<Row> rows, const CsvOptions& options);

inline bool is_missing(const Cell& cell, const CsvOptions& options) {
  return cell.is_blank() || std::ranges::count(options.missing, cell.trimmed()) > 0;
}

}  // namespace ebb::csv
