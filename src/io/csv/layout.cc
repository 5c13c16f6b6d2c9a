// A header is told from data by having text where the rows below have numbers.
#include "io/csv/layout.h"

#include <array>
#include <cmath>

#include "io/csv/numbers.h"
#include "io/csv/separator.h"
#include "io/errors.h"

namespace ebb::csv {
namespace {

constexpr size_t kMostTitleRows = 50, kSampledRows = 200;

bool same_cells(const Row& a, const Row& b) {
  const auto same = [](const Cell& x, const Cell& y) { return x.raw == y.raw; };
  return std::ranges::equal(a.cells, b.cells, same);
}

bool is_total(const Row& row) {
  static constexpr std::array<std::string_view, 10> kWords{
      "total",  "totals", "grand total", "sum",    "summe",
      "gesamt", "somme",  "totale",      "totaal", "suma"};
  const auto label = std::ranges::find_if_not(row.cells, &Cell::is_blank);
  if (label == row.cells.end()) return false;
  std::string word(label->trimmed());
  if (word.ends_with(':')) word.pop_back();
  for (char& c : word) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return std::ranges::count(kWords, word) > 0;
}

bool is_year(double x) { return x >= 1800 && x <= 2200 && x == std::floor(x); }

class LayoutFinder {
 public:
  LayoutFinder(std::span<const Row> rows, const CsvOptions& options)
      : rows_(rows), options_(options) {
    width_ = std::max(usual_width(rows, 2), size_t{1});
    // The later half is data, however long the title is.
    sample_ = rows.subspan(std::min(rows.size() / 2, kMostTitleRows));
    sample_ = sample_.first(std::min(sample_.size(), kSampledRows));
    for (size_t column = 0; column < width_; ++column) {
      size_t numbers = 0, texts = 0;
      for (const Row& row : sample_) {
        if (!row.fits(width_) || is_missing(row[column], options)) continue;
        ++(is_number(row[column].trimmed()) ? numbers : texts);
      }
      if (numbers > 0 && numbers >= texts) numeric_.push_back(column);
    }
  }

  size_t width() const { return width_; }
  bool has_numbers() const { return !numeric_.empty(); }

  size_t title_rows() const {
    size_t first = 0;
    while (first + 1 < rows_.size()) {
      const size_t more = title_rows_at(first);
      if (more == 0) break;
      first += more;
    }
    // With no header to mark the table's start, a title must not look like a row that went wrong.
    if (has_numbers() && is_names(rows_[first])) return first;
    for (size_t i = 0; i < first; ++i) {
      const Row& row = rows_[i];
      const bool plain = row.filled() == 1 && !is_number(row[0].trimmed());
      if (row.is_comment() || plain || (rows_[first].after_empty && !has_number(row))) continue;
      fail_length(row, rows_[first],
                  fmt::format("If it is part of a title, set CsvOptions::title_lines to {}.",
                              rows_[first].line - 1));
    }
    if (!has_numbers() && first > rows_.size() - first) {
      fail(
          "lines {} to {} could be a title, or rows of a table with one column. Set "
          "CsvOptions::title_lines to {} for a title, or separator to one that it does not use.",
          rows_[0].line, rows_[first].line - 1, rows_[first].line - 1);
    }
    return first;
  }

  size_t header_rows(size_t first) const {
    const Row& row = rows_[first];
    if (!has_numbers()) return repeats_a_cell(first) ? 0 : 1;
    if (!has_text(row)) {
      if (!has_labels(row) || has_similar_numbers_below(first)) return 0;
      const std::vector<double> labels = numbers_of(row);
      if (!is_year(labels[0]) || labels[1] != labels[0] + 1) fail_header(row);
      return 1;
    }
    if (has_number(row) && !has_labels(row)) fail_header(row);
    if (first + 2 < rows_.size() && is_names(rows_[first + 1]) &&
        !repeats_a_cell(first + 1, true)) {
      fail(
          "lines {} and {} both have text where the rows below have numbers. Set "
          "CsvOptions::header_rows to 2 if the second has units or the like, header_rows to 1 if "
          "it is data, or title_lines to {} if the first is a title.",
          row.line, rows_[first + 1].line, rows_[first + 1].line - 1);
    }
    return 1;
  }

  [[noreturn]] void fail_length(const Row& row, const Row& model, std::string_view hint) const {
    const size_t count = row.cells.size();
    fail("line {} has {} cell{}, but line {} has {}. {}", row.line, count, count == 1 ? "" : "s",
         model.line, model.cells.size(), hint);
  }

 private:
  // Whether it has text, or a number, in a column of numbers.
  bool has_text(const Row& row) const {
    return std::ranges::any_of(numeric_, [&](size_t column) {
      return !is_missing(row[column], options_) && !is_number(row[column].trimmed());
    });
  }
  bool has_number(const Row& row) const {
    return std::ranges::any_of(numeric_, [&](size_t i) { return is_number(row[i].trimmed()); });
  }

  std::vector<double> numbers_of(const Row& row) const {
    std::vector<double> numbers;
    for (const size_t column : numeric_) {
      const std::string_view text = row[column].trimmed();
      if (!is_number(text)) continue;
      const std::optional<Number> number = parse_number(text, '.');
      const bool whole = text.find_first_of(".,") == std::string_view::npos;
      numbers.push_back(whole && number ? number->value : NAN);
    }
    return numbers;
  }

  // Whether its numbers could name columns: years in order, or a count such as 0, 1, 2.
  bool has_labels(const Row& row) const {
    const std::vector<double> numbers = numbers_of(row);
    if (numbers.size() < (has_text(row) ? 1 : 2)) return false;
    bool years = true, count = numbers.size() > 1 && (numbers[0] == 0 || has_text(row));
    for (size_t i = 0; i < numbers.size(); ++i) {
      years &= is_year(numbers[i]) && (i == 0 || numbers[i] > numbers[i - 1]);
      count &= numbers[0] <= 1 && numbers[i] == numbers[0] + static_cast<double>(i);
    }
    return years || count;
  }

  bool has_similar_numbers_below(size_t at) const {
    const bool years = is_year(numbers_of(rows_[at])[0]);
    const auto similar = [&](double x) { return years ? is_year(x) : !std::isnan(x); };
    return std::ranges::all_of(
        sample_, [&](const Row& row) { return std::ranges::all_of(numbers_of(row), similar); });
  }

  bool is_names(const Row& row) const {
    return row.fits(width_) && has_text(row) && (!has_number(row) || has_labels(row));
  }

  // Whether a later row has one of its texts in the same column, as no header would.
  bool repeats_a_cell(size_t at, bool among_numbers = false) const {
    const auto below = rows_.subspan(at + 1, std::min(rows_.size() - at - 1, kSampledRows));
    for (size_t column = 0; column < width_; ++column) {
      const Cell cell = rows_[at][column];
      if (cell.is_blank() || (among_numbers && std::ranges::count(numeric_, column) == 0)) continue;
      const auto repeats = [&](const Row& row) { return row[column].raw == cell.raw; };
      if (std::ranges::any_of(below, repeats)) return true;
    }
    return false;
  }

  // How many rows from `at` on are clearly a title.
  size_t title_rows_at(size_t at) const {
    const Row &row = rows_[at], &next = rows_[at + 1];
    if (!row.fits(width_)) return 1;
    if (row.is_comment()) return next.is_comment() || is_names(next) || !is_names(row) ? 1 : 0;

    // Spreadsheets pad a title with empty cells; other titles end at an empty row.
    size_t full_rows = 0;
    for (size_t end = at + 1; end < std::min(rows_.size(), at + kMostTitleRows); ++end) {
      const Row &last = rows_[end - 1], &header = rows_[end];
      if (end > at + 1 && is_number(last[0].trimmed())) break;
      const bool padded = last.filled() == 1 || (last.filled() == 2 && last.extent() < width_);
      full_rows += padded ? 0 : 1;
      if (!is_names(header) || same_cells(row, header)) continue;
      if (full_rows == 0 && header.filled() > last.filled()) return end - at;
      if (!header.after_empty || end - at >= rows_.size() - end || repeats_a_cell(end, true))
        continue;
      if (full_rows < 2) return end - at;
      fail(
          "the table could start at line {} or at line {}. Set CsvOptions::title_lines to {} or to "
          "{}.",
          row.line, header.line, row.line - 1, header.line - 1);
    }
    const bool alone = width_ > 1 && row.filled() == 1 && !is_number(row[0].trimmed());
    const bool in_text_column = has_numbers() && !has_text(row) && !next.after_empty;
    return alone && row.extent() == 1 && !in_text_column ? 1 : 0;
  }

  [[noreturn]] static void fail_header(const Row& row) {
    fail(
        "line {} could be a header or data. Set CsvOptions::header_rows to 1 for a header, or to 0 "
        "for data.",
        row.line);
  }

  std::span<const Row> rows_, sample_;
  const CsvOptions& options_;
  size_t width_ = 0;
  std::vector<size_t> numeric_;  // Columns.
};

void expect_no_footer(std::span<const Row> body, size_t width) {
  if (body.size() < 2 || width < 2) return;
  size_t end = body.size();
  const auto is_note = [](const Row& row) {
    return row.extent() == 1 && !is_number(row[0].trimmed());
  };
  while (end > 1 && is_note(body[end - 1])) --end;
  const bool notes = end < body.size() && body[end].after_empty && !body[end - 1].after_empty;
  const bool total =
      is_total(body[end - 1]) && end > 1 && std::ranges::none_of(body.first(end - 1), is_total);
  if (!notes && !total) return;
  if (total) --end;
  fail(
      "line {} looks like {} rather than data. Set CsvOptions::footer_rows to {} to drop it, or "
      "to 0 to keep it.",
      body[end].line, total ? "a total" : "a note", body.size() - end);
}

}  // namespace

Layout find_layout(std::vector<Row> rows, const CsvOptions& options) {
  rows.resize(rows.size() - std::min<size_t>(options.footer_rows.value_or(0), rows.size()));
  if (rows.empty()) fail("it has no rows.");
  const LayoutFinder finder(rows, options);
  const size_t first = options.title_lines ? 0 : finder.title_rows();
  const size_t header_rows = options.header_rows ? *options.header_rows : finder.header_rows(first);

  Layout layout{finder.width(), header_rows > 0 ? rows[first] : Row()};
  const Row model = rows[first];
  if (!model.fits(layout.width)) layout.width = model.cells.size();
  const bool has_numbers = finder.has_numbers();
  for (size_t i = first + header_rows; i < rows.size(); ++i) {
    // Files that were joined repeat their header.
    if (has_numbers && same_cells(rows[i], layout.header)) continue;
    if (rows[i].is_comment() &&
        (!rows[i].fits(layout.width) || (layout.width == 1 && has_numbers))) {
      continue;
    }
    if (rows[i].fits(layout.width)) {
      layout.body.push_back(std::move(rows[i]));
      continue;
    }
    const auto fits = [&](const Row& row) { return row.fits(layout.width); };
    const bool is_last = i > first + 1 && std::none_of(rows.begin() + i, rows.end(), fits);
    finder.fail_length(
        rows[i], model,
        is_last ? fmt::format("If the table ends above it, set CsvOptions::footer_rows to {}.",
                              rows.size() - i + options.footer_rows.value_or(0))
                : "Give each row all its cells, and quote those that have the separator. If the "
                  "table is misjudged, set CsvOptions::separator or title_lines.");
  }
  if (!options.footer_rows && has_numbers) expect_no_footer(layout.body, layout.width);
  return layout;
}

}  // namespace ebb::csv
