#include "io/csv/footer.h"

#include <algorithm>
#include <cmath>

#include "io/csv/numbers.h"
#include "tensor/fail.h"

namespace ebb::csv {
namespace {

std::string_view label_of(const Row& row) {
  const auto label = std::ranges::find_if_not(row.cells, &Cell::is_blank);
  return label == row.cells.end() ? "" : label->trimmed();
}

// Goes by its first word and its last.
bool means_total(std::string_view label) {
  static constexpr std::string_view kWords[] = {
      "total",       "totals",    "totale", "totales", "totaal", "totalt", "totaux",
      "sum",         "suma",      "summa",  "summe",   "somme",  "gesamt", "gesamtergebnis",
      "gesamtsumme", "insgesamt", "razem",  "Итого",   "Всего",  "合计",   "合計"};
  std::string text(trim(label.substr(0, label.find_first_of(":(*"))));
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return std::ranges::count(kWords, text.substr(0, text.find(' '))) > 0 ||
         std::ranges::count(kWords, text.substr(text.rfind(' ') + 1)) > 0;
}

// Whether its numbers are the sums of those above, of too many to be so by chance.
bool has_sums(const Row& last, std::span<const Row> above, char decimal) {
  size_t most_terms = 0;
  for (size_t column = 0; column < last.cells.size(); ++column) {
    const std::optional<Number> stated = parse_number(last[column].trimmed(), decimal);
    if (!stated) continue;
    double sum = 0;
    size_t terms = 0;
    for (const Row& row : above) {
      const std::optional<Number> term = parse_number(row[column].trimmed(), decimal);
      if (!term || !std::isnormal(term->value)) continue;
      sum += term->value;
      ++terms;
    }
    if (!(std::abs(sum - stated->value) <= 1e-9 * std::abs(sum))) return false;
    if (sum != 0) most_terms = std::max(most_terms, terms);
  }
  return most_terms >= 3;
}

bool ends_in_a_total(std::span<const Row> rows) {
  const Row& last = rows.back();
  const std::span<const Row> above = rows.first(rows.size() - 1);
  // A label that recurs is a category.
  const auto same_label = [&](const Row& row) { return label_of(row) == label_of(last); };
  if (above.empty() || is_number(last[0].trimmed()) || std::ranges::any_of(above, same_label))
    return false;
  return means_total(label_of(last)) || has_sums(last, above, '.') || has_sums(last, above, ',');
}

}  // namespace

void expect_no_footer(std::span<const Row> body, size_t width) {
  if (body.size() < 2 || width < 2) return;
  size_t end = body.size();
  const auto is_note = [](const Row& row) {
    return row.extent() == 1 && !is_number(row[0].trimmed());
  };
  while (end > 1 && is_note(body[end - 1])) --end;
  const bool notes =
      end < body.size() && ((body[end].after_empty() && !body[end - 1].after_empty()) ||
                            body[end][0].raw.find(": ") != std::string_view::npos);
  const bool total = ends_in_a_total(body.first(end));
  if (!notes && !total) return;
  if (total) --end;
  const auto is_in_file = [](const Row& row) { return !row.cells.empty(); };
  fail(
      "line {} looks like {} rather than data. Set CsvOptions::footer_rows to {} to drop it, or "
      "to 0 to keep it.",
      body[end].line, total ? "a total" : "a note",
      std::ranges::count_if(body.subspan(end), is_in_file));
}

}  // namespace ebb::csv
