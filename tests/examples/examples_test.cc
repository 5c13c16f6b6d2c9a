// Runs the example programs as a user would.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "examples/run_example.h"

namespace {

namespace fs = std::filesystem;
using testing::EndsWith;
using testing::HasSubstr;

TEST(Examples, HelloWorldDifferentiatesTwice) {
  EXPECT_EQ(run_example("hello_world").output,
            "Hello, Ebb!\nAt x = 2, x^3 is 8, its slope 12 and its curvature 12.\n");
}

TEST(Examples, LinearRegressionFindsTheLine) {
  EXPECT_THAT(run_example("linear_regression").output, EndsWith("y = 3.0 x + 2.0\n"));
}

TEST(Examples, FashionMnistReaches88PercentWithItsDefaults) {
  if (!EBB_OPTIMISED || !fs::exists("/usr/share/datasets/fashion-mnist")) {
    GTEST_SKIP() << "needs an optimised build and the package dataset-fashion-mnist";
  }
  const std::string output = run_example("fashion_mnist").output;
  EXPECT_GE(std::stod(output.substr(output.rfind(' '))), 0.88) << output;
}

// Ten images, each with one bright row that gives its class away.
class TinyFashion : public testing::Test {
 protected:
  TinyFashion() { write_data(); }
  ~TinyFashion() override { fs::remove_all(folder_); }

  void write_idx(const std::string& name, const std::vector<char>& sizes,
                 const std::string& elements) const {
    std::string header{0, 0, 8, static_cast<char>(sizes.size())};
    for (const char size : sizes) header += {0, 0, 0, size};
    std::ofstream(folder_ / name, std::ios::binary) << header << elements;
  }

  void write_data() const {
    constexpr size_t kSide = 28;
    fs::create_directories(folder_);
    std::string images(10 * kSide * kSide, 0), labels(10, 0);
    for (size_t i = 0; i < 10; ++i) images.replace((i * kSide + i) * kSide, kSide, kSide, '\xFF');
    std::iota(labels.begin(), labels.end(), 0);
    for (const std::string part : {"train", "t10k"}) {
      write_idx(part + "-images-idx3-ubyte", {10, kSide, kSide}, images);
      write_idx(part + "-labels-idx1-ubyte", {10}, labels);
    }
  }

  Outcome train(const std::string& flags = "") const {
    return run_example("fashion_mnist --data '" + folder_.string() + "' " + flags);
  }

  const fs::path folder_ = fs::path(testing::TempDir()) / ("ebb_tiny_" + std::to_string(getpid()));
};

TEST_F(TinyFashion, IsLearnedWithPlainOutput) {
  const Outcome outcome = train("--epochs 8 --batch 4 --rate 0.003 --threads 2 --seed 1");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("images per second\n"));
  EXPECT_THAT(outcome.output, testing::Not(HasSubstr("\r")));
  EXPECT_THAT(outcome.output, EndsWith("\ntest accuracy 1.0000\n"));
}

TEST_F(TinyFashion, IsLearnedByTheCnn) {
  EXPECT_THAT(train("--model cnn --epochs 12 --batch 4 --rate 0.003").output,
              EndsWith("\ntest accuracy 1.0000\n"));
}

// With dropout and shuffling, equal weights need the random streams and the data order restored.
TEST_F(TinyFashion, ResumesFromACheckpointToTheSameBits) {
  const fs::path run = folder_ / "run";
  const std::string flags = "--model cnn --epochs 3 --batch 4 --checkpoint '" + run.string() + "'";
  const auto last = [&] {
    std::ifstream file(run / "step-3.safetensors", std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  ASSERT_EQ(train(flags).status, 0);
  const std::string uninterrupted = last();
  ASSERT_FALSE(uninterrupted.empty());

  fs::remove(run / "step-2.safetensors");
  fs::remove(run / "step-3.safetensors");
  EXPECT_THAT(train(flags).output, HasSubstr("resuming after epoch 1\nepoch  2/3"));
  EXPECT_TRUE(last() == uninterrupted);

  const Outcome other_model = train("--checkpoint '" + run.string() + "'");
  EXPECT_EQ(other_model.status, 1);
  EXPECT_THAT(other_model.output, HasSubstr("float32[256,10] for the variable \"logits/weight\""));
}

#ifdef EBB_MPI_LAUNCHER
// The last batch has one image, so two of the ranks get none.
TEST_F(TinyFashion, HasTheSameLossesOnThreeRanks) {
  const auto losses = [&](const std::string& launcher) {
    const std::string output = run_command(launcher + " '" EBB_EXAMPLES "/fashion_mnist' --data '" +
                                           folder_.string() + "' --epochs 3 --batch 9")
                                   .output;
    std::vector<double> found;
    for (size_t at = 0; (at = output.find("loss ", at)) != std::string::npos; ++at) {
      found.push_back(std::stod(output.substr(at + 5)));
    }
    EXPECT_EQ(found.size(), 3) << output;
    return found;
  };
  EXPECT_THAT(losses(EBB_MPI_LAUNCHER " -n 3"),
              testing::Pointwise(testing::DoubleNear(2e-3), losses("")));
}
#endif

TEST_F(TinyFashion, IsLearnedOnAGpu) {
  const Outcome outcome = train("--device gpu --epochs 8 --batch 5 --rate 0.003 --seed 1");
  if (outcome.output.find("Cannot use GPU 0") != std::string::npos) GTEST_SKIP() << outcome.output;
  EXPECT_THAT(outcome.output, EndsWith("\ntest accuracy 1.0000\n"));
}

TEST_F(TinyFashion, SaysWhichFileIsWrongAndHow) {
  const struct {
    std::string file;
    std::vector<char> sizes;
    std::string elements, phrase;
  } cases[] = {
      {"train-images-idx3-ubyte", {10, 28, 28}, "cut short", "truncated"},
      {"train-images-idx3-ubyte", {1, 2, 2}, "tiny", "uint8[?,28,28] is needed"},
      {"t10k-labels-idx1-ubyte", {1}, "\1", "uint8[10] is needed"},
      {"t10k-labels-idx1-ubyte", {10}, std::string(10, 10), "the label 10"},
  };
  for (const auto& c : cases) {
    write_data();
    write_idx(c.file, c.sizes, c.elements);
    const Outcome outcome = train();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, HasSubstr(c.file));
    EXPECT_THAT(outcome.output, HasSubstr(c.phrase));
  }
}

TEST_F(TinyFashion, SaysHowToGetMissingData) {
  fs::remove(folder_ / "t10k-images-idx3-ubyte");
  const Outcome outcome = train();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("dataset-fashion-mnist"));
}

TEST_F(TinyFashion, RefusesBadFlags) {
  for (const std::string flag : {"--epochs", "--batch", "--rate", "--threads"}) {
    const Outcome outcome = train(flag + "=-1");
    EXPECT_GT(outcome.status, 0);
    EXPECT_THAT(outcome.output, HasSubstr(flag));
  }
}

}  // namespace
