#include "io/csv/separator.h"

#include <algorithm>
#include <map>

#include "io/csv/numbers.h"
#include "io/errors.h"

namespace ebb::csv {
namespace {

constexpr std::string_view kSeparators = "\t;,|";
constexpr size_t kSampleRows = 1000;

std::string spelled(char separator) {
  return separator == '\t' ? R"('\t')" : fmt::format("'{}'", separator);
}

// What one separator makes of the first rows. The table starts at the first of the usual width.
struct Trial {
  char separator;
  std::vector<Row> rows;
  size_t width = 0, first = 0, fitting = 0;
  bool leaves_a_quote_open = false;
  bool leaves_separators = false;  // Whether text in the body has another one outside quotes.

  std::span<const Row> table() const { return std::span(rows).subspan(first); }
  size_t misfits() const { return table().size() - fitting; }
};

bool has_a_separator(const Cell& cell) {
  return !cell.quoted && cell.raw.find_first_of(kSeparators) < cell.raw.size() &&
         !is_number(cell.raw);
}

bool has_only_numbers(const Row& row) {
  return std::ranges::all_of(row.cells, [](const Cell& cell) { return is_number(cell.raw); });
}

// Whether it would be one if it had not been cut.
bool is_one_number(const Row& row) { return is_number(row.span()); }

// Its width is 0 if it finds no table.
Trial try_separator(Source source, char separator) {
  Trial trial{separator};
  try {
    split_rows(source, separator, trial.rows, kSampleRows);
  } catch (const Error&) {
    trial.leaves_a_quote_open = true;
  }
  trial.width = usual_width(trial.rows, 2);
  if (trial.width == 0) return trial;
  const auto fits = [&](const Row& row) { return row.fits(trial.width); };
  trial.first = std::ranges::find_if(trial.rows, fits) - trial.rows.begin();
  trial.fitting = std::ranges::count_if(trial.table(), fits);
  for (const Row& row : trial.table().subspan(trial.table().size() > 1 ? 1 : 0)) {
    trial.leaves_separators |= fits(row) && std::ranges::any_of(row.cells, has_a_separator);
  }
  return trial;
}

template <class Cost>
void keep_cheapest(std::vector<Trial>& trials, const Cost& cost) {
  if (trials.empty()) return;
  const auto least = cost(*std::ranges::min_element(trials, {}, cost));
  std::erase_if(trials, [&](const Trial& trial) { return cost(trial) != least; });
}

// As the second cell of 1,05, which no integer is written like.
bool has_a_leading_zero(const Row& row) { return row[1].raw.size() > 1 && row[1].raw[0] == '0'; }

// Whether commas cut numbers such as 1,5 in two, rather than separate columns.
bool cuts_decimal_commas(const Trial& commas, const CsvOptions& options) {
  if (commas.separator != ',' || commas.width != 2 || options.decimal == '.') return false;
  std::span<const Row> body = commas.table();
  if (body.size() > 1 && body[0].is_prose()) body = body.subspan(1);  // One name: "Mass, kg".
  if (!std::ranges::all_of(body, is_one_number)) return false;
  if (options.decimal == ',') return true;
  const bool plain = body.size() == commas.rows.size() && commas.misfits() == 0;
  if (plain && std::ranges::none_of(body, has_a_leading_zero)) return false;
  fail(
      "line {} could be one number with a decimal comma, or two numbers. Set CsvOptions::decimal "
      "to ',' for one, or separator to ',' for two.",
      body[0].line);
}

// For a file with none of the usual separators: spaces if they separate numbers, as in NumPy's.
char spaces_or_none(Source source) {
  const Trial spaces = try_separator(source, ' ');
  if (spaces.width == 0 || !spaces.rows.back().fits(spaces.width)) return kNoSeparator;
  if (!has_only_numbers(spaces.rows.back())) return kNoSeparator;
  std::span<const Row> body = spaces.table();
  if (!has_only_numbers(body[0])) body = body.subspan(1);
  if (spaces.rows[0].is_comment() || !std::ranges::all_of(body, is_one_number)) return ' ';
  // Below one name, or among plain numbers, 1 200 is a single number.
  if (spaces.first > 0 || spaces.misfits() > 0) return kNoSeparator;
  fail(
      "line {} could be one number with its thousands apart, or several. Set "
      "CsvOptions::separator to ';' for one, or to ' ' for several.",
      body[0].line);
}

}  // namespace

size_t usual_width(std::span<const Row> rows, size_t least) {
  std::map<size_t, size_t> counts;
  for (const Row& row : rows) {
    if (row.cells.size() >= least && !row.is_comment()) ++counts[row.cells.size()];
  }
  size_t usual = 0, most = 0;
  for (const auto& [width, count] : counts) {
    if (count >= most) std::tie(usual, most) = std::tie(width, count);
  }
  // Where only some rows end in a separator, that is no column.
  for (const auto& [width, count] : counts) {
    const auto agrees = [&, narrow = width](const Row& row) {
      return row.cells.size() != usual || row.fits(narrow);
    };
    if (width < usual && width > 1 && std::ranges::all_of(rows, agrees)) return width;
  }
  return usual;
}

char find_separator(Source source, const CsvOptions& options) {
  std::vector<Trial> trials;
  for (const char separator : kSeparators) {
    Trial trial = try_separator(source, separator);
    if (trial.width > 0) trials.push_back(std::move(trial));
  }
  // One that is in few rows is only in a title or in some text.
  const auto is_rare = [](const Trial& trial) { return 2 * trial.fitting < trial.rows.size(); };
  keep_cheapest(trials, is_rare);
  if (trials.empty()) return spaces_or_none(source);
  if (is_rare(trials[0]) && spaces_or_none(source) == ' ') return ' ';

  keep_cheapest(trials, [](const Trial& trial) { return trial.leaves_a_quote_open; });
  keep_cheapest(trials, [](const Trial& trial) { return trial.leaves_separators; });
  keep_cheapest(trials, [](const Trial& trial) { return trial.misfits(); });
  keep_cheapest(trials, [](const Trial& trial) { return trial.separator != '\t'; });
  keep_cheapest(trials, [](const Trial& trial) { return trial.table()[0].line; });
  if (trials.size() > 1) {
    fail("its cells could be separated by {} or by {}, from line {} on. Set CsvOptions::separator.",
         spelled(trials[0].separator), spelled(trials[1].separator), trials[0].table()[0].line);
  }
  return cuts_decimal_commas(trials[0], options) ? kNoSeparator : trials[0].separator;
}

}  // namespace ebb::csv
