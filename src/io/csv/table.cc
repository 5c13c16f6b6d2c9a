#include <algorithm>

#include "ebb/io.h"
#include "io/csv/numbers.h"
#include "io/csv/rows.h"
#include "io/errors.h"

namespace ebb {
namespace {

[[noreturn]] void fail_text_column(const std::string& name, std::span<const std::string> cells) {
  const std::vector<std::string> missing = CsvOptions().missing;
  for (size_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = csv::trim(cells[row]);
    if (cell.empty() || csv::is_number(cell) || std::ranges::count(missing, cell) > 0) continue;
    fail(
        "Table::matrix: the column {} is text: it has {} in row {} of the data. If that stands "
        "for a missing number, add it to CsvOptions::missing.",
        io::excerpt(name), io::excerpt(cell), row + 1);
  }
  fail(
      "Table::matrix: the column {} is text. Check that its numbers have one unit, and "
      "CsvOptions::decimal and text_columns.",
      io::excerpt(name));
}

}  // namespace

int64_t Table::rows() const { return columns.empty() ? 0 : columns[0].size(); }

const Tensor& Table::column(std::string_view name) const {
  if (names.size() != columns.size()) {
    fail("This Table has {} names for {} columns.", names.size(), columns.size());
  }
  const auto count = std::ranges::count(names, name);
  if (count == 0) {
    fail(Error::Code::kNotFound, "The table has no column {}. It has {}.", io::excerpt(name),
         io::some_of(names));
  }
  if (count > 1) {
    fail("The table has {} columns called {}. Take one from Table::columns by its position.", count,
         io::excerpt(name));
  }
  return columns[std::ranges::find(names, name) - names.begin()];
}

Tensor Table::matrix(const std::vector<std::string>& chosen, DType dtype) const {
  Tensor result = Tensor::zeros(DType::kFloat64, {rows(), std::ssize(chosen)});
  const std::span<double> cells = result.mutable_values<double>();
  for (size_t j = 0; j < chosen.size(); ++j) {
    const Tensor& one = column(chosen[j]);
    if (one.dtype() == DType::kString) fail_text_column(chosen[j], one.values<std::string>());
    if (one.size() != rows()) {
      fail("Table::matrix: the column {} has {} rows, but the first has {}.",
           io::excerpt(chosen[j]), one.size(), rows());
    }
    const Tensor numbers = one.cast(DType::kFloat64);
    size_t row = 0;
    for (const double x : numbers.values<double>()) cells[row++ * chosen.size() + j] = x;
  }
  Tensor converted = result.cast(dtype);
  if (!is_integer(dtype) && dtype != DType::kBool) return converted;
  const Tensor back = converted.cast(DType::kFloat64);
  for (size_t i = 0; i < cells.size(); ++i) {
    if (back.values<double>()[i] == cells[i]) continue;
    fail("Table::matrix: the column {} has {} in row {} of the data, which {} cannot hold.",
         io::excerpt(chosen[i % chosen.size()]), cells[i], i / chosen.size() + 1, dtype);
  }
  return converted;
}

}  // namespace ebb
