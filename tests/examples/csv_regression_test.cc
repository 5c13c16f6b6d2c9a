// The example that fits a user's table.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "examples/run_example.h"

namespace {

TEST(Examples, CsvRegressionRecoversAnExactLaw) {
  using testing::HasSubstr;
  const std::string path = fmt::format("{}ebb_houses_{}.csv", testing::TempDir(), getpid());
  std::ofstream file(path);
  file << "Sales of 2024\r\n\r\ntown;area;price;rooms\r\nOst;50,5;;2\r\n";
  for (int i = 0; i < 50; ++i) {
    const int area = 40 + i * 37 % 100, rooms = 1 + area / 30 + i % 2;
    file << fmt::format("Nord;{},5;{};{}\r\n", area, 2000 * area + 1000 - 500 * rooms + 7000,
                        rooms);
  }
  file.close();

  EXPECT_THAT(run_example("csv_regression '" + path + "' --target price --decimal ,").output,
              testing::AllOf(HasSubstr("40 rows to fit, 10 held out, 1 dropped"),
                             HasSubstr("price = 7000\n  +2000 * area\n  -500 * rooms\n")));
  const Outcome of_text = run_example("csv_regression '" + path + "' --target town");
  EXPECT_EQ(of_text.status, 1);
  EXPECT_THAT(of_text.output, HasSubstr("\"town\" is text"));
  std::filesystem::remove(path);
}

}  // namespace
