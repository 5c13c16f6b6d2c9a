// Each target on its seeds and on a few seeded mutations of them, under any compiler.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "fuzz/target.h"

namespace ebb::fuzz {
namespace {

std::string mutated(std::string bytes, std::mt19937& random) {
  const size_t at = random() % bytes.size();
  switch (random() % 4) {
    case 0:
      return bytes.erase(at, 1 + random() % 8);
    case 1:
      return bytes.insert(at, bytes.substr(random() % bytes.size(), 1 + random() % 8));
    case 2:
      bytes[at] = static_cast<char>(bytes[at] + 1);
      return bytes;
    default:
      bytes[at] = static_cast<char>(random());
      return bytes;
  }
}

class Mutations : public testing::TestWithParam<std::string_view> {};

TEST_P(Mutations, EndInAResultOrAnError) {
  const Target& target = **std::ranges::find(targets(), GetParam(), &Target::name);
  const Inputs seeds = target.seeds();
  const auto is_taken = [&](const std::string& bytes) {
    return succeeds([&] { target.consume(bytes); });
  };
  // Seeds that were all refused would test nothing beyond the first check.
  EXPECT_GT(std::ranges::count_if(seeds, is_taken), std::ssize(seeds) / 2);

  std::mt19937 random(1);
  for (size_t i = 0; i < 500; ++i) {
    const std::string bytes = mutated(seeds[i % seeds.size()], random);
    EXPECT_NO_THROW(is_taken(bytes)) << testing::PrintToString(bytes);
  }
}

std::vector<std::string_view> target_names() {
  std::vector<std::string_view> names;
  for (const Target* target : targets()) names.push_back(target->name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Mutations, testing::ValuesIn(target_names()),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace ebb::fuzz
