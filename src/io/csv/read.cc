// read_csv(): bytes become text, then rows, then a layout, then columns.
#include "ebb/io.h"
#include "io/byte_source.h"
#include "io/csv/columns.h"
#include "io/csv/separator.h"
#include "io/errors.h"
#include "io/text.h"
#include "tensor/float_mode.h"
#include "tensor/memory.h"

namespace ebb {
namespace {

void check_csv_options(const CsvOptions& options) {
  const char separator = options.separator.value_or(',');
  if (separator == '"' || separator == '\n' || separator == '\r' || (separator & 0x80) != 0) {
    fail("CsvOptions::separator must be an ASCII character, and not a quote or a line break.");
  }
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    fail("CsvOptions::decimal is '{}', but must be '.' or ','.", *options.decimal);
  }
  for (const auto& [name, count] : {std::pair("title_lines", options.title_lines),
                                    std::pair("header_rows", options.header_rows),
                                    std::pair("footer_rows", options.footer_rows)}) {
    if (count.value_or(0) < 0) fail("CsvOptions::{} is {}, but must be 0 or more.", name, *count);
  }
}

Table parse_csv(std::string_view text, const CsvOptions& options) {
  const DefaultFloatMode float_mode;
  csv::Source source{.text = text, .quotes = options.quotes.value_or(true)};
  std::optional<char> separator = options.separator;
  // Excel's way to name it.
  if (const std::string_view line = source.first_line();
      line.size() == 5 && line.starts_with("sep=")) {
    separator = separator.value_or(line[4]);
    source.skip_line();
  }
  while (source.line <= options.title_lines.value_or(0) && !source.text.empty()) source.skip_line();
  if (!separator) separator = csv::find_separator(source, options);
  std::vector<csv::Row> rows;
  csv::split_rows(source, *separator, rows);
  if (!options.quotes) csv::expect_no_stray_quotes(rows, *separator);
  return csv::make_table(csv::find_layout(std::move(rows), options), *separator, options);
}

}  // namespace

Table read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  return io::naming_file("read", path, [&] {
    check_csv_options(options);
    const int64_t most = machine_memory() / 4;  // Its cells and columns take several times more.
    const std::string text =
        io::decode_text(io::ByteSource(path).read_rest(most), options.encoding);
    return parse_csv(text, options);
  });
}

}  // namespace ebb
