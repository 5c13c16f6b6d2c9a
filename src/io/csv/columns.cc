#include "io/csv/columns.h"

#include <limits>
#include <set>

#include "io/csv/numbers.h"
#include "io/csv/separator.h"
#include "io/errors.h"

namespace ebb::csv {
namespace {

// A column as numbers with one decimal mark.
struct Reading {
  std::vector<double> values;
  const Row* unreadable = nullptr;  // The first row that is not such a number.
};

struct Readings {
  size_t column;
  Reading points, commas;
  const Row* differing = nullptr;  // If both read all rows, the first for which they differ.
};

// Whether a mark has just three digits after it, as in 0.125 or 1,234.5 but no time or date.
bool has_three_digits_after_a_mark(std::string_view text) {
  for (size_t at = text.find_first_of(".,"); at < text.size();
       at = text.find_first_of(".,", at + 1)) {
    if (std::min(text.find_first_not_of("0123456789", at + 1), text.size()) == at + 4) return true;
  }
  return false;
}

// The decimal mark that goes with a separator, if one does.
std::optional<char> usual_mark(char separator) {
  if (separator == '\t' || separator == kNoSeparator) return std::nullopt;
  return separator == ';' ? ',' : '.';
}

class ColumnMaker {
 public:
  ColumnMaker(const Layout& layout, char separator, const CsvOptions& options)
      : layout_(layout), separator_(separator), options_(options) {}

  Table make() {
    Table table;
    std::vector<std::optional<Readings>> all;
    const auto [begin, end] = used_columns();
    for (size_t column = begin; column < end; ++column) {
      table.names.push_back(name_of(column, column - begin));
      const bool is_text = std::ranges::count(options_.text_columns, table.names.back()) > 0;
      all.push_back(is_text ? std::nullopt : std::optional(read_both_ways(column)));
    }
    for (const std::string& name : options_.text_columns) {
      if (std::ranges::count(table.names, name) > 0) continue;
      fail(Error::Code::kNotFound, "CsvOptions::text_columns has {}, but its columns are {}.",
           io::excerpt(name), io::some_of(table.names));
    }
    for (size_t column = begin; column < end; ++column) {
      const std::optional<Readings> readings = std::move(all[column - begin]);
      const Reading* chosen = readings ? choose(*readings) : nullptr;
      table.columns.push_back(chosen != nullptr ? Tensor({std::ssize(layout_.body)}, chosen->values)
                                                : texts(column));
    }
    return table;
  }

 private:
  // A sheet may have empty columns on either side of its table.
  std::pair<size_t, size_t> used_columns() const {
    const auto is_unused = [&](size_t column) {
      const auto is_blank = [&](const Row& row) { return row[column].is_blank(); };
      return is_blank(layout_.header) && std::ranges::all_of(layout_.body, is_blank);
    };
    size_t begin = 0, end = layout_.width;
    while (end > 1 && is_unused(end - 1)) --end;
    while (begin + 1 < end && is_unused(begin)) ++begin;
    return {begin, end};
  }

  std::string name_of(size_t column, size_t position) const {
    std::string name(trim(layout_.header[column].text()));
    // NumPy starts a header with "# ", but in "# of rooms" that is a word.
    if (column == 0 && name.starts_with("# ") && !name.starts_with("# of ") &&
        layout_.header.is_comment()) {
      name.erase(0, 2);
    }
    return name.empty() ? fmt::format("column{}", position + 1) : name;
  }

  Reading read(size_t column, char decimal) const {
    Reading reading;
    std::optional<std::string_view> unit;
    for (const Row& row : layout_.body) {
      if (is_missing(row[column], options_)) {
        reading.values.push_back(std::numeric_limits<double>::quiet_NaN());
        continue;
      }
      const std::optional<Number> number = parse_number(row[column].trimmed(), decimal);
      if (!number || number->unit != unit.value_or(number->unit)) return {.unreadable = &row};
      unit = number->unit;
      reading.values.push_back(number->value);
    }
    return reading;
  }

  Readings read_both_ways(size_t column) {
    Readings both{column, read(column, '.'), read(column, ',')};
    const bool points = both.points.unreadable == nullptr,
               commas = both.commas.unreadable == nullptr;
    if (points != commas) {
      const char mark = points ? '.' : ',';
      const auto proves = [&](const Row& row) {
        return has_three_digits_after_a_mark(row[column].raw);
      };
      marks_seen_.insert(mark);
      if (std::ranges::any_of(layout_.body, proves)) marks_proved_.insert(mark);
    }
    for (size_t i = 0; points && commas && i < layout_.body.size() && !both.differing; ++i) {
      const double a = both.points.values[i], b = both.commas.values[i];
      if (a < b || a > b) both.differing = &layout_.body[i];
    }
    return both;
  }

  // Null for text.
  const Reading* choose(const Readings& both) const {
    const auto if_whole = [](const Reading& one) { return one.unreadable ? nullptr : &one; };
    if (options_.decimal) return if_whole(options_.decimal == '.' ? both.points : both.commas);
    if (both.points.unreadable && both.commas.unreadable) expect_text(both);
    if (both.points.unreadable) return if_whole(both.commas);
    if (!both.differing) return &both.points;

    // Such as 1.234. Another column's 9.30 or 1,2 may be a time or a list, so it can only confirm
    // the usual mark.
    const auto with = [&](char mark) { return mark == '.' ? &both.points : &both.commas; };
    if (marks_proved_.size() == 1) return with(*marks_proved_.begin());
    const std::optional<char> usual = usual_mark(separator_);
    if (marks_seen_.size() == 1 && *marks_seen_.begin() == usual) return with(*marks_seen_.begin());
    const std::string_view cell = (*both.differing)[both.column].trimmed();
    if (marks_seen_.empty() && usual == '.' && cell.find('.') < cell.size()) return &both.points;
    const size_t at = both.differing - layout_.body.data();
    fail("{} in line {} could be {} or {}. Set CsvOptions::decimal to '.' or to ','.",
         io::excerpt(cell), both.differing->line, both.points.values[at], both.commas.values[at]);
  }

  // Throws if it is all numbers, but of both kinds.
  void expect_text(const Readings& both) const {
    for (const Row& row : layout_.body) {
      if (!is_missing(row[both.column], options_) && !is_number(row[both.column].trimmed())) return;
    }
    const Row &comma = *both.points.unreadable, &point = *both.commas.unreadable;
    if (&comma == &point) return;  // It is the unit that changes.
    fail(
        "a column has numbers of two kinds: {} in line {}, and {} in line {}. Correct one, or name "
        "the column in CsvOptions::text_columns.",
        io::excerpt(point[both.column].raw), point.line, io::excerpt(comma[both.column].raw),
        comma.line);
  }

  Tensor texts(size_t column) const {
    Tensor tensor = Tensor::zeros(DType::kString, {std::ssize(layout_.body)});
    std::ranges::transform(layout_.body, tensor.mutable_values<std::string>().begin(),
                           [&](const Row& row) { return row[column].text(); });
    return tensor;
  }

  const Layout& layout_;
  char separator_;
  const CsvOptions& options_;
  std::set<char> marks_seen_;    // In columns that can be read in only one way.
  std::set<char> marks_proved_;  // In those of them that are surely quantities.
};

}  // namespace

Table make_table(const Layout& layout, char separator, const CsvOptions& options) {
  return ColumnMaker(layout, separator, options).make();
}

}  // namespace ebb::csv
