// How whole jobs start and end.
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "ebb/checkpoints.h"
#include "run_command.h"

namespace {

using testing::HasSubstr;

class MpiJob : public testing::Test {
 protected:
  ~MpiJob() override { std::filesystem::remove_all(folder_); }

  Outcome launch(int ranks, const std::string& fate = "") const {
    return run_command(
        fmt::format("{} -n {} '{}' '{}' {}", EBB_MPI_LAUNCHER, ranks, EBB_MPI_JOB, folder_, fate));
  }

  // Rank 0 may be stopped while it saves step 5.
  void expect_to_resume(int ranks) const {
    const std::vector<int64_t> steps = ebb::CheckpointKeeper(folder_).steps();
    ASSERT_FALSE(steps.empty());
    EXPECT_THAT(steps.back(), testing::AnyOf(4, 5));
    const Outcome resumed = launch(ranks);
    EXPECT_EQ(resumed.status, 0);
    EXPECT_THAT(resumed.output, HasSubstr("counted to 10\n"));
  }

  const std::string folder_ = testing::TempDir() + "ebb_job_" + std::to_string(getpid());
};

TEST_F(MpiJob, FailsIfARankThrows) {
  const Outcome outcome = launch(2, "throw");
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("rank 1 has had enough"));
  expect_to_resume(3);
}

TEST_F(MpiJob, FailsIfARankEndsEarly) {
  const Outcome outcome = launch(3, "return");
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("rank 1 has ended"));
  expect_to_resume(1);
}

TEST_F(MpiJob, FailsIfARankIsKilled) {
  EXPECT_NE(launch(2, "kill").status, 0);
  expect_to_resume(2);
}

TEST_F(MpiJob, OutlivesTheChildOfARank) {
  const Outcome outcome = launch(2, "fork");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("counted to 10\n"));
}

TEST_F(MpiJob, HeedsNeitherTheHostsFloatModeNorItsSignals) {
  const Outcome outcome = launch(2, "host");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, testing::ContainsRegex("(rounded to nearest.*){2}"));
  EXPECT_THAT(outcome.output, HasSubstr("kept its signal"));
}

TEST_F(MpiJob, MayStartAndFinishMpiItself) {
  const Outcome outcome = launch(2, "own_mpi");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("counted to 10\n"));
}

}  // namespace
