// A header is told from data by having text where the rows below have numbers.
#include "io/csv/layout.h"

#include <cmath>
#include <set>

#include "io/csv/footer.h"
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

bool has_letters(std::string_view text) {
  return std::ranges::any_of(
      text, [](char c) { return (c & 0x80) != 0 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); });
}

// Whether there are two or more, and each is the same amount above or below the last.
bool has_even_steps(const std::vector<double>& numbers) {
  if (numbers.size() < 2 || numbers[0] == numbers[1]) return false;
  for (size_t i = 1; i < numbers.size(); ++i) {
    if (numbers[i] - numbers[i - 1] != numbers[1] - numbers[0]) return false;
  }
  return true;
}

bool is_whole(std::string_view number) {
  return number.find_first_of(".,") == std::string_view::npos;
}

std::optional<Number> number_in(const Cell& cell) {
  const std::optional<Number> number = parse_number(cell.trimmed(), '.');
  return number ? number : parse_number(cell.trimmed(), ',');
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
      if (row.is_comment() || plain || (rows_[first].after_empty() && !has_number(row))) continue;
      fail_length(row, rows_[first],
                  fmt::format("If it is part of a title, set CsvOptions::title_lines to {}.",
                              rows_[first].line - 1));
    }
    if (has_numbers() || first == 0 || rows_[first - 1].is_comment()) return first;
    // With no numbers to tell them apart, only an empty row sets a title off from the table.
    const bool set_off = rows_[first].after_empty() && first < rows_.size() - first &&
                         !rows_[first + 1].after_empty();
    if (set_off) return first;
    if (rows_[0].fits(width_)) fail_title(0, first);
    fail(
        "line {} could be a title, or the start of a table with one column. Set "
        "CsvOptions::title_lines to {} for a title, or separator to one that it does not use.",
        rows_[0].line, rows_[first].line - 1);
  }

  size_t header_rows(size_t first) const {
    const Row& row = rows_[first];
    if (!has_numbers()) {
      const auto repeats = [&](const Row& other) { return same_cells(row, other); };
      if (width_ > 1 && (row.extent() < width_ - blank_columns_at_end() ||
                         std::ranges::any_of(below(first), repeats))) {
        fail_header(row);
      }
      return repeats_a_cell(first) ? 0 : 1;
    }
    if (!has_text(row)) {
      if (is_years(row) || is_pandas_header(first)) return 1;
      if (stands_out(first) || counts_columns(first)) fail_header(row);
      return 0;
    }
    if (!has_word(row) || (has_number(row) && !has_labels(row))) fail_header(row);
    if (first + 2 < rows_.size() && is_names(rows_[first + 1]) && !is_remark(rows_[first + 1]) &&
        !repeats_a_cell(first + 1, true)) {
      fail(
          "lines {} and {} both have text where the rows below have numbers. Set "
          "CsvOptions::header_rows to 2 if the second has units or the like, header_rows to 1 if "
          "it is data, or title_lines to {} if the first is a title.",
          row.line, rows_[first + 1].line, rows_[first + 1].line - 1);
    }
    return 1;
  }

  // Whether it is a comment that cannot be data.
  bool is_remark(const Row& row) const {
    return row.is_comment() &&
           (!row.fits(width_) || has_word(row) || (has_numbers() && numeric_[0] == 0));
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
  // The same for text that could be a name, unlike "?" or "<0.5".
  bool has_word(const Row& row) const {
    return std::ranges::any_of(numeric_, [&](size_t column) {
      const std::string_view text = row[column].trimmed();
      return has_letters(text) && !is_missing(row[column], options_) && !is_number(text);
    });
  }
  bool has_number(const Row& row) const {
    return std::ranges::any_of(numeric_, [&](size_t i) { return is_number(row[i].trimmed()); });
  }

  std::span<const Row> below(size_t at) const {
    return rows_.subspan(at + 1, std::min(rows_.size() - at - 1, kSampledRows));
  }

  size_t blank_columns_at_end() const {
    size_t extent = 0;
    for (const Row& row : sample_) extent = std::max(extent, row.extent());
    return width_ - std::min(extent, width_);
  }

  // NaN for each that is not whole.
  std::vector<double> numbers_of(const Row& row) const {
    std::vector<double> numbers;
    for (const size_t column : numeric_) {
      const std::string_view text = row[column].trimmed();
      if (!is_number(text)) continue;
      const std::optional<Number> number = parse_number(text, '.');
      numbers.push_back(is_whole(text) && number ? number->value : NAN);
    }
    return numbers;
  }

  // Whether its numbers could name columns: years in order, or a count such as 0, 1, 2.
  bool has_labels(const Row& row) const {
    const std::vector<double> numbers = numbers_of(row);
    if (numbers.size() < (has_text(row) ? 1 : 2)) return false;
    bool years = true, count = numbers.size() > 1 && (numbers[0] == 0 || has_text(row));
    for (size_t i = 0; i < numbers.size(); ++i) {
      years &= is_year(numbers[i]) &&
               (i == 0 || (numbers[i] - numbers[i - 1]) * (numbers[1] - numbers[0]) > 0);
      count &= numbers[0] <= 1 && numbers[i] == numbers[0] + static_cast<double>(i);
    }
    return years || count;
  }

  // Whether it is a run of years, above numbers that are not.
  bool is_years(const Row& row) const {
    const std::vector<double> numbers = numbers_of(row);
    const auto has_a_year = [&](const Row& other) {
      return std::ranges::any_of(numbers_of(other), is_year);
    };
    return has_even_steps(numbers) && std::abs(numbers[1] - numbers[0]) == 1 &&
           std::ranges::all_of(numbers, is_year) &&
           2 * std::ranges::count_if(sample_, has_a_year) < std::ssize(sample_);
  }

  // Whether it is ",0,1,2".
  bool numbers_from_corner(const Row& row) const {
    for (size_t column = 1; column < width_; ++column) {
      if (row[column].raw != std::to_string(column - 1)) return false;
    }
    return width_ > 1 && row[0].is_blank();
  }
  bool is_pandas_header(size_t at) const {
    size_t index = 0;
    const auto counts = [&](const Row& row) { return row[0].raw == std::to_string(index++); };
    return numbers_from_corner(rows_[at]) && !below(at).empty() &&
           std::ranges::all_of(below(at), counts);
  }

  // Whether it goes in even steps, as "0,1,2" or "id,400,450,500" do, and the rows below do not.
  bool counts_columns(size_t at) const {
    if (numbers_from_corner(rows_[at])) return true;
    const std::vector<double> numbers = numbers_of(rows_[at]);
    const auto is_even = [&](const Row& row) { return has_even_steps(numbers_of(row)); };
    return numbers.size() > 2 && has_even_steps(numbers) &&
           (numbers[0] == 0 || numbers.size() < width_) && !std::ranges::all_of(below(at), is_even);
  }

  // Whether its numbers all differ, and each is unlike those below it: far greater than all, or of
  // another kind than most.
  bool stands_out(size_t at) const {
    std::set<std::string_view> names;
    for (const size_t column : numeric_) {
      const Cell cell = rows_[at][column];
      const std::optional<Number> top = number_in(cell);
      if (!top) continue;
      size_t count = 0, smaller = 0, unlike = 0;
      for (const Row& row : below(at)) {
        const std::optional<Number> number = number_in(row[column]);
        if (!number) continue;
        ++count;
        if (std::abs(top->value) > 10 * std::max(std::abs(number->value), 1.0)) ++smaller;
        if ((is_whole(cell.raw) && !is_whole(row[column].raw)) || top->unit != number->unit ||
            (is_year(top->value) && !is_year(number->value))) {
          ++unlike;
        }
      }
      if (std::isnan(top->value) || count == 0 || (smaller < count && 2 * unlike <= count) ||
          !names.insert(cell.raw).second)
        return false;
    }
    return !names.empty();
  }

  bool is_names(const Row& row) const {
    if (!row.fits(width_)) return false;
    return has_word(row) ? !has_number(row) || has_labels(row) : !has_text(row) && is_years(row);
  }

  // Whether a later row has one of its texts in the same column, as no header would.
  bool repeats_a_cell(size_t at, bool among_numbers = false) const {
    for (size_t column = 0; column < width_; ++column) {
      const Cell cell = rows_[at][column];
      if (cell.is_blank() || (among_numbers && std::ranges::count(numeric_, column) == 0)) continue;
      const auto repeats = [&](const Row& row) { return row[column].raw == cell.raw; };
      if (std::ranges::any_of(below(at), repeats)) return true;
    }
    return false;
  }

  // How many rows from `at` on are clearly a title.
  size_t title_rows_at(size_t at) const {
    const Row &row = rows_[at], &next = rows_[at + 1];
    if (!row.fits(width_)) return 1;
    if (row.is_comment()) {
      if (is_names(next) && options_.header_rows != 0) return 1;
      if (is_remark(row))
        return next.is_comment() || !is_names(row) || options_.header_rows == 0 ? 1 : 0;
      if (!options_.header_rows) fail_title(at, at + 1);
      return 0;
    }
    if (options_.header_rows != 0) {
      if (const size_t count = rows_above_header(at)) return count;
    }

    // One padded cell is a title if its column has numbers. Otherwise it may be a sparse row.
    const auto is_alone = [&](const Row& one) {
      return width_ > 1 && one.extent() == 1 && !is_number(one[0].trimmed());
    };
    if (!is_alone(row)) return 0;
    if (has_word(row)) return 1;
    if (options_.header_rows == 0) return 0;
    if (!has_numbers()) return 1;
    size_t end = at + 1;
    while (end + 1 < rows_.size() && is_alone(rows_[end])) ++end;
    fail_title(at, end);
  }

  // Spreadsheets pad a title with empty cells; other titles end at an empty row.
  size_t rows_above_header(size_t at) const {
    const Row& row = rows_[at];
    size_t full_rows = 0;
    for (size_t end = at + 1; end < std::min(rows_.size(), at + kMostTitleRows); ++end) {
      const Row &last = rows_[end - 1], &header = rows_[end];
      if (end > at + 1 && is_number(last[0].trimmed())) break;
      const bool padded = last.filled() == 1 || (last.filled() == 2 && last.extent() < width_);
      full_rows += padded ? 0 : 1;
      if (!is_names(header) || header.is_comment() || same_cells(row, header)) continue;
      if (full_rows == 0 && header.filled() > last.filled()) return end - at;
      if (!header.after_empty() || end - at >= rows_.size() - end || repeats_a_cell(end, true))
        continue;
      if (full_rows == 0 || (full_rows == 1 && row.is_prose() && !header.is_prose()))
        return end - at;
      if (end == at + 1 && is_names(row)) break;  // header_rows() asks about both.
      fail_title(at, end);
    }
    return 0;
  }

  [[noreturn]] void fail_title(size_t at, size_t end) const {
    fail(
        "the table could start at line {} or at line {}. Set CsvOptions::title_lines to {} or to "
        "{}.",
        rows_[at].line, rows_[end].line, rows_[at].line - 1, rows_[end].line - 1);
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

// How many missing rows the empty ones above `row` stand for.
int64_t missing_rows_above(const Row& row, size_t width, const CsvOptions& options) {
  if (row.after_empty() && width == 1 && !options.keep_empty_rows) {
    fail(
        "line {} is empty, which in a table of one column could be a missing value. Set "
        "CsvOptions::keep_empty_rows to true if it is, or to false to drop it.",
        row.line - row.empty_before);
  }
  return options.keep_empty_rows.value_or(false) ? row.empty_before : 0;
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
    if ((has_numbers || layout.width > 1) && same_cells(rows[i], layout.header)) continue;
    if (finder.is_remark(rows[i])) continue;
    if (rows[i].fits(layout.width)) {
      if (i > first)
        layout.body.resize(layout.body.size() + missing_rows_above(rows[i], layout.width, options));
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
                  "table is misjudged, set CsvOptions::separator, quotes or title_lines.");
  }
  if (!options.footer_rows && has_numbers) expect_no_footer(layout.body, layout.width);
  return layout;
}

}  // namespace ebb::csv
