#include "io/csv/rows.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "tensor/fail.h"

namespace ebb::csv {
namespace {

// Of the line break that `text` starts with, or 0. Python on Windows is apt to write the first.
size_t break_length(std::string_view text) {
  for (const std::string_view one : {"\r\r\n", "\r\n", "\n", "\r"}) {
    if (text.starts_with(one)) return one.size();
  }
  return 0;
}

class Splitter {
 public:
  Splitter(Source source, char separator) : source_(source), separator_(separator) {}

  bool done() const { return source_.text.empty(); }

  void read_row(Row& row) {
    row.line = source_.line;
    row.cells.clear();
    // Files that were joined each bring their byte-order mark.
    if (source_.text.starts_with("\xEF\xBB\xBF")) source_.text.remove_prefix(3);
    while (true) {
      source_.text = after_padding(source_.text);
      const std::optional<Cell> quoted = quoted_cell();
      row.cells.push_back(quoted ? *quoted : plain_cell());
      if (source_.text.empty() || !is_separator(source_.text[0])) break;
      source_.text.remove_prefix(1);
    }
    source_.skip_line();
  }

 private:
  bool is_separator(char c) const { return c == separator_ || (c == '\t' && separator_ == ' '); }
  bool ends_cell(char c) const { return is_separator(c) || c == '\n' || c == '\r'; }

  std::string_view after_padding(std::string_view text) const {
    while (text.starts_with(' ') || (text.starts_with('\t') && separator_ != '\t')) {
      text.remove_prefix(1);
    }
    return text;
  }

  Cell plain_cell() {
    std::string_view& text = source_.text;
    // NumPy writes a header as "# x y".
    size_t end = separator_ == ' ' && text.starts_with("# ") ? 2 : 0;
    while (end < text.size() && !ends_cell(text[end])) ++end;
    const Cell cell{trim(text.substr(0, end))};
    text.remove_prefix(end);
    return cell;
  }

  // Empty if the cell only starts with a quotation: "Big" Joe.
  std::optional<Cell> quoted_cell() {
    const std::string_view text = source_.text;
    if (!source_.quotes || !text.starts_with('"')) return std::nullopt;
    size_t close = text.find('"', 1);
    while (close < text.size() && text.substr(close).starts_with(R"("")")) {
      close = text.find('"', close + 2);
    }
    if (close == std::string_view::npos) fail_unclosed();
    const std::string_view inside = text.substr(1, close - 1);
    std::string_view rest = text.substr(close + 1);
    if (separator_ != ' ') rest = after_padding(rest);
    int64_t breaks = 0;
    for (Source part{inside}; part.first_line().size() < part.text.size(); ++breaks)
      part.skip_line();
    if (!rest.empty() && !ends_cell(rest[0])) {
      if (breaks > 0) fail_unclosed();
      return std::nullopt;
    }
    source_.text = rest;
    source_.line += breaks;
    return Cell{inside, true};
  }

  [[noreturn]] void fail_unclosed() const {
    fail(R"(a quote in line {} is not closed. Within quotes, one is written twice: "5"" disk". )"
         "If this file does not quote its cells, set CsvOptions::quotes to false.",
         source_.line);
  }

  Source source_;
  char separator_;
};

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  while (true) {
    if (text.starts_with(' ') || text.starts_with('\t')) {
      text.remove_prefix(1);
    } else if (text.ends_with(' ') || text.ends_with('\t')) {
      text.remove_suffix(1);
    } else if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      return text;
    }
  }
}

std::string_view Cell::trimmed() const { return quoted ? trim(raw) : raw; }

std::string Cell::text() const {
  if (!quoted) return std::string(raw);
  std::string result;
  for (std::string_view rest = raw; !rest.empty();) {
    const size_t line_break = break_length(rest);
    result += line_break > 0 ? '\n' : rest[0];
    rest.remove_prefix(line_break > 0 ? line_break : rest[0] == '"' ? 2 : 1);
  }
  return result;
}

size_t Row::filled() const {
  return cells.size() - std::count_if(cells.begin(), cells.end(), std::mem_fn(&Cell::is_blank));
}

size_t Row::extent() const {
  size_t count = cells.size();
  while (count > 0 && cells[count - 1].is_blank()) --count;
  return count;
}

// Not "#N/A", "#1" or a column that is called "#".
bool Row::is_comment() const {
  const std::string_view first = cells[0].raw;
  return !cells[0].quoted && (first.starts_with("# ") || first.starts_with("##") ||
                              (first == "#" && cells.size() == 1));
}

void Source::skip_line() {
  text.remove_prefix(first_line().size());
  text.remove_prefix(break_length(text));
  ++line;
}

void split_rows(Source source, char separator, std::vector<Row>& rows, size_t most) {
  Row row;
  for (Splitter splitter(source, separator); !splitter.done() && rows.size() < most;) {
    splitter.read_row(row);
    // A lone "" is how programs write a missing value in a table of one column.
    const bool is_empty = row.extent() == 0 && (row.cells.size() > 1 || !row.cells[0].quoted);
    if (separator == ' ' && row.cells.back().raw.empty() && !row.cells.back().quoted) {
      row.cells.pop_back();
    }
    if (!is_empty) rows.push_back(row);
    row.empty_before = is_empty ? row.empty_before + 1 : 0;
  }
}

void expect_no_stray_quotes(const std::vector<Row>& rows, char separator) {
  const auto spans_lines = [](const Cell& cell) {
    return cell.quoted && cell.raw.find_first_of("\r\n") != std::string_view::npos;
  };
  const Row* first = nullptr;
  for (const Row& row : rows) {
    const auto cell = std::ranges::find_if(row.cells, spans_lines);
    if (cell == row.cells.end()) continue;
    if (row.cells.size() == 1 || cell->raw.find(R"("")") != std::string_view::npos) return;
    for (Source part{row.span()}; !part.text.empty(); part.skip_line()) {
      const std::string_view line = part.first_line();
      if (!line.empty() && std::ranges::count(line, separator) + 1 != std::ssize(row.cells)) return;
    }
    if (first == nullptr) first = &row;
  }
  if (first == nullptr) return;
  fail(
      "a quote in line {} is closed in a later line, but each of those lines could be a row. Set "
      "CsvOptions::quotes to false if they are rows, or to true if they are one.",
      first->line);
}

}  // namespace ebb::csv
