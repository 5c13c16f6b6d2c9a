// Cutting text into rows and cells, as RFC 4180 does and with its usual liberties.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace ebb::csv {

/// A part of the file's text, without its quotes or the spaces around it.
struct Cell {
  std::string_view raw;
  bool quoted = false;

  std::string text() const;  ///< With doubled quotes as one, and "\n" for each line break.
  std::string_view trimmed() const;
  bool is_blank() const { return trimmed().empty(); }
};

struct Row {
  int64_t line = 0;          ///< Where it starts, from 1.
  int64_t empty_before = 0;  ///< How many empty rows come just before it.
  std::vector<Cell> cells;

  /// A blank one beyond its end.
  Cell operator[](size_t i) const { return i < cells.size() ? cells[i] : Cell{}; }
  size_t filled() const;  ///< How many cells are not blank.
  size_t extent() const;  ///< How many cells there are, up to the last of those.
  /// Whether it has `width` cells, apart from blank ones after those.
  bool fits(size_t width) const { return cells.size() >= width && extent() <= width; }
  bool after_empty() const { return empty_before > 0; }
  bool is_comment() const;
  /// The file's text from its first cell to its last.
  std::string_view span() const { return {cells.front().raw.begin(), cells.back().raw.end()}; }
  /// Whether it has commas as a sentence does, with a space after them.
  bool is_prose() const { return span().find(", ") != std::string_view::npos; }
};

/// Text from the start of some line on.
struct Source {
  std::string_view text;
  int64_t line = 1;
  bool quotes = true;  ///< Whether they enclose cells.

  std::string_view first_line() const { return text.substr(0, text.find_first_of("\r\n")); }
  void skip_line();
};

/// Adds the rows that are not empty, until there are `most`. If a quote is not closed, it throws,
/// having added those before it.
void split_rows(Source source, char separator, std::vector<Row>& rows,
                size_t most = std::numeric_limits<size_t>::max());

/// Throws if the quotes that span lines could all be stray ones, which join whole rows.
void expect_no_stray_quotes(const std::vector<Row>& rows, char separator);

std::string_view trim(std::string_view text);  ///< Of spaces, tabs and no-break spaces.

}  // namespace ebb::csv
