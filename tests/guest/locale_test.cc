// The program's locale, in C and in C++, changes nothing that Ebb reads or writes.
#include <clocale>
#include <cstdlib>
#include <locale>
#include <sstream>
#include <vector>

#include "guest/host.h"
#include "run_command.h"

namespace ebb::test {
namespace {

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\1"; }  // Even 10 is grouped.
};

// Whatever has numbers as text.
std::vector<std::string> texts_and_files() {
  const Scratch scratch;
  Training training(1);
  std::vector<std::string> texts{training.g.to_dot()};

  Callable step = training.session.prepare({}, {training.loss, training.train});
  std::ostringstream printed;
  printed << step()[0] << training.layer.weight.shape() << training.layer.weight;
  texts.push_back(printed.str());
  texts.push_back(step.explain());
  try {
    training.session.run(cholesky(fill(training.g, {1, 1}, -1234.5)));
  } catch (const Error& error) {
    texts.emplace_back(error.what());
  }

  training.session.save(scratch.path / "model");
  training.session.restore(scratch.path / "model");
  texts.push_back(content_of(scratch.path / "model"));
  write_npy(scratch.path / "a.npy", Tensor::zeros(kF32, {1234}));
  texts.push_back(content_of(scratch.path / "a.npy"));
  texts.push_back(to_string(read_npy(scratch.path / "a.npy")));
  std::ofstream(scratch.path / "a.csv") << "x,y\n1234.5,1.25e3\n0.125,10\n";
  texts.push_back(to_string(read_csv(scratch.path / "a.csv").matrix({"x", "y"})));

  // Its times differ from run to run, so only their form counts.
  const std::string trace = profile([&] { step(); }).trace();
  for (size_t at = 0; (at = trace.find("\"ts\":", at + 1)) != std::string::npos;) {
    const std::string_view rest = std::string_view(trace).substr(at + 5);
    const size_t point = rest.find_first_not_of("0123456789");
    texts.push_back(rest[point] + std::string(rest.substr(point + 4, 6)));
    EXPECT_EQ(texts.back(), ".,\"dur\"");
  }
  return texts;
}

TEST(Locale, OfCppChangesNothing) {
  const std::vector<std::string> expected = texts_and_files();
  const std::locale before = std::locale::global(std::locale(std::locale(), new DecimalComma));
  EXPECT_TRUE(texts_and_files() == expected);
  std::locale::global(before);
}

TEST(Locale, OfCChangesNothing) {
  const std::vector<std::string> expected = texts_and_files();
  const Scratch locales;
  const Outcome made = run_command(
      fmt::format("localedef -i de_DE -f ISO-8859-1 '{}'", (locales.path / "de_DE").string()));
  if (made.status != 0) GTEST_SKIP() << "It needs the locales' sources: " << made.output;
  setenv("LOCPATH", locales.path.c_str(), 1);
  ASSERT_NE(std::setlocale(LC_ALL, "de_DE"), nullptr);
  unsetenv("LOCPATH");
  ASSERT_STREQ(std::localeconv()->decimal_point, ",");
  EXPECT_TRUE(texts_and_files() == expected);
  std::setlocale(LC_ALL, "C");
}

}  // namespace
}  // namespace ebb::test
