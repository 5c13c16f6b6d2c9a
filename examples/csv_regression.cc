// Predicts one column of a CSV file from its other numeric columns, by linear regression.
//
//     csv_regression houses.csv --target price
#include <ebb/ebb.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <iostream>
#include <random>

namespace {

using ebb::Output;
using Names = std::vector<std::string>;

// The target is the last column of each.
struct Rows {
  ebb::Tensor fitted, held_out;
};

// The other columns of numbers, and then the target, which is by default the last one.
Names choose_columns(const ebb::Table& table, std::string target) {
  Names names;
  for (size_t i = 0; i < table.names.size(); ++i) {
    if (table.columns[i].dtype() != ebb::DType::kString) {
      names.push_back(table.names[i]);
    } else if (table.names[i] != target) {
      fmt::print("leaving out \"{}\", which is text\n", table.names[i]);
    }
  }
  if (target.empty() && !names.empty()) target = names.back();
  std::erase(names, target);
  if (names.empty()) throw std::runtime_error("it takes at least two columns of numbers.");
  names.push_back(target);
  return names;
}

// Drops the rows that lack a value, and holds out a random fifth of the rest.
Rows split(const ebb::Tensor& all) {
  const int64_t width = all.shape()[1];
  std::vector<std::span<const double>> complete;
  for (int64_t i = 0; i < all.shape()[0]; ++i) {
    const auto row = all.values<double>().subspan(i * width, width);
    if (std::ranges::all_of(row, [](double x) { return std::isfinite(x); }))
      complete.push_back(row);
  }
  const int64_t count = std::ssize(complete), held_out = count / 5;
  fmt::print("{} rows to fit, {} held out, {} dropped for a missing value\n", count - held_out,
             held_out, all.shape()[0] - count);
  if (held_out < 2 || count - held_out < width) throw std::runtime_error("that is too few rows.");
  std::shuffle(complete.begin(), complete.end(), std::mt19937(0));
  std::vector<double> values;
  for (const auto row : complete) values.insert(values.end(), row.begin(), row.end());
  const ebb::Tensor shuffled({count, width}, values);
  return {shuffled.rows(held_out, count), shuffled.rows(0, held_out)};
}

void fit(const Names& names, const Rows& rows) {
  const int64_t inputs = std::ssize(names) - 1;
  const ebb::Graph g;
  // In standard units, one learning rate suits every column. A constant one becomes all zeros.
  const Output known = ebb::constant(g, rows.fitted), mean = reduce_mean(known, {0});
  const Output varies = reduce_max(known, {0}) > reduce_min(known, {0});
  const Output spread = where(varies, sqrt(reduce_mean(square(known - mean), {0})), 1);
  const Output data = ebb::placeholder(g, ebb::DType::kFloat64, {-1, inputs + 1});
  const ebb::Variable w = variable(g, "w", ebb::zeros(g, {inputs}, ebb::DType::kFloat64));
  const Output signs = ebb::concat({w, ebb::constant(g, {-1.0})}, 0);
  const Output loss = reduce_mean(square(reduce_sum((data - mean) / spread * signs, {1})));
  const ebb::Operation train =
      ebb::Sgd({.learning_rate = 0.5 / static_cast<double>(inputs), .momentum = 0.95})
          .minimize(loss);

  ebb::Session session(g);
  session.initialize();
  ebb::Callable step = session.prepare({data}, {train});
  for (int i = 0; i < 2000; ++i) step(rows.fitted);

  // Back in the file's units.
  const Output slopes = signs * spread[-1] / spread;
  const std::vector<double> found = session.run(slopes).to_vector<double>();
  fmt::print("{} = {:.5g}\n", names.back(), session.run(-reduce_sum(slopes * mean)).item<double>());
  for (int64_t i = 0; i < inputs; ++i) fmt::print("  {:+.5g} * {}\n", found[i], names[i]);
  const Output guessing = sqrt(reduce_mean(square(data - mean), {0}))[-1];
  const auto errors = session.run({sqrt(loss) * spread[-1], guessing}, {{data, rows.held_out}});
  fmt::print("root-mean-square error on held-out rows: {:.4g}, against {:.4g} for the mean\n",
             errors[0].item<double>(), errors[1].item<double>());
}

}  // namespace

int main(int argc, char** argv) try {
  std::string file, target;
  ebb::CsvOptions options;
  CLI::App app("Predicts one column of a CSV file from its other columns of numbers.");
  app.add_option("file", file, "The table")->required();
  app.add_option("--target", target, "The column to predict; by default, the last with numbers");
  app.add_option("--separator", options.separator, "Between cells");
  app.add_option("--decimal", options.decimal, "The decimal mark: . or ,");
  app.add_option("--encoding", options.encoding, "Such as CP1251");
  app.add_option("--title_lines", options.title_lines, "Lines above the table");
  app.add_option("--header_rows", options.header_rows, "Rows of names and units; 0 for none");
  app.add_option("--footer_rows", options.footer_rows, "Rows to drop from the end");
  app.add_option("--text_columns", options.text_columns, "Columns to leave out, such as an id");
  app.add_option("--missing", options.missing, "What stands for a missing number");
  app.add_option("--quotes", options.quotes, "false if a quote is a character like any other");
  app.add_option("--keep_empty_rows", options.keep_empty_rows, "true if they are missing values");
  app.footer("Where an error names one of CsvOptions, use the flag of that name.");
  CLI11_PARSE(app, argc, argv);

  const ebb::Table table = ebb::read_csv(file, options);
  const Names names = choose_columns(table, target);
  fit(names, split(table.matrix(names, ebb::DType::kFloat64)));
} catch (const std::exception& error) {
  std::cerr << "csv_regression: " << error.what() << '\n';
  return 1;
}
