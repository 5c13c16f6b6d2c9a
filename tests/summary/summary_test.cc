// Event files, read back by field number and without Ebb's schema.
#include "ebb/summary.h"

#include <gmock/gmock.h>
#include <google/protobuf/unknown_field_set.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "refusals.h"

namespace ebb::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class Message {
 public:
  explicit Message(const std::string& bytes) {
    google::protobuf::UnknownFieldSet set;
    EXPECT_TRUE(set.ParseFromString(bytes));
    for (int i = 0; i < set.field_count(); ++i) {
      using Field = google::protobuf::UnknownField;
      const Field& field = set.field(i);
      uint64_t& bits = bits_[field.number()];
      if (field.type() == Field::TYPE_VARINT) bits = field.varint();
      if (field.type() == Field::TYPE_FIXED32) bits = field.fixed32();
      if (field.type() == Field::TYPE_FIXED64) bits = field.fixed64();
      if (field.type() != Field::TYPE_LENGTH_DELIMITED) continue;
      bytes_[field.number()].emplace_back(field.length_delimited());
    }
  }
  uint64_t integer(int field) const { return bits_.contains(field) ? bits_.at(field) : 0; }
  float float32(int field) const { return std::bit_cast<float>(uint32_t(bits_.at(field))); }
  double float64(int field) const { return std::bit_cast<double>(integer(field)); }
  std::string text(int field) const { return bytes_.at(field).at(0); }
  Message child(int field, int i = 0) const { return Message(bytes_.at(field).at(i)); }
  std::vector<double> packed(int field) const {
    std::vector<double> values(text(field).size() / 8);
    std::memcpy(values.data(), text(field).data(), 8 * values.size());
    return values;
  }

 private:
  std::map<int, uint64_t> bits_;
  std::map<int, std::vector<std::string>> bytes_;
};

constexpr uint32_t crc32c(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int i = 0; i < 8; ++i) crc = (crc & 1) != 0 ? crc >> 1 ^ 0x82F63B78 : crc >> 1;
  }
  return ~crc;
}
static_assert(crc32c("123456789") == 0xE3069283, "the published check value");

std::vector<Message> events_in(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  const auto checked = [&](size_t size) {
    std::string bytes(size, 0);
    uint32_t stored = 0;
    file.read(bytes.data(), std::ssize(bytes)).read(reinterpret_cast<char*>(&stored), 4);
    if (!file || std::rotl(stored - 0xA282EAD8, 15) != crc32c(bytes)) {
      throw std::runtime_error("a record is torn");
    }
    return bytes;
  };
  std::vector<Message> events;
  while (file.peek() != EOF) {
    uint64_t size = 0;
    std::memcpy(&size, checked(8).data(), 8);
    events.emplace_back(checked(size));
  }
  return events;
}

class Summaries : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }
  Message last_value(int i = 0) const { return events_in(log.path()).back().child(5).child(1, i); }
  Message histogram(const Tensor& values, int buckets) {
    log.histogram("w", values, 0, buckets);
    return last_value().child(5);
  }

  fs::path folder = fmt::format("{}ebb-summaries-{}", testing::TempDir(), getpid());
  SummaryWriter log{folder / "a run"};
};

TEST_F(Summaries, HoldAScalarAsSoonAsItIsWritten) {
  log.scalar("train/é", 0.25, 5'000'000'000);
  const std::vector<Message> events = events_in(log.path());
  ASSERT_EQ(events.size(), 2);
  EXPECT_THAT(log.path().filename().string(), testing::StartsWith("events.out.tfevents."));
  EXPECT_EQ(events[0].text(3), "brain.Event:2");
  EXPECT_NEAR(events[1].float64(1), std::time(nullptr), 3600);
  EXPECT_EQ(events[1].integer(2), 5'000'000'000);
  EXPECT_EQ(last_value().text(1), "train/é");
  EXPECT_EQ(last_value().float32(2), 0.25F);

  log.scalar("zero", Tensor({1, 1}, {0}), 0);
  EXPECT_EQ(last_value().float32(2), 0);
  log.scalar("diverged", NAN, 0);
  EXPECT_TRUE(std::isnan(last_value().float32(2)));
}

TEST_F(Summaries, CountEachElementOnce) {
  const Message small = histogram(Tensor({2, 3}, {-2, 0, 0, 1, 5, 6}), 4);
  EXPECT_THAT((std::vector{small.float64(1), small.float64(2), small.float64(3), small.float64(4),
                           small.float64(5)}),
              ElementsAre(-2, 6, 6, 10, 66));
  EXPECT_THAT(small.packed(6), ElementsAre(0, 2, 4, 6));
  EXPECT_THAT(small.packed(7), ElementsAre(1, 3, 0, 2));

  EXPECT_THAT(histogram(Tensor::zeros(DType::kFloat16, {50'000}), 30).packed(7),
              ElementsAre(50'000));
  EXPECT_THAT(histogram(Tensor({4}, {-DBL_MAX, -1.0, 1.0, DBL_MAX}), 2).packed(7),
              ElementsAre(2, 2));
  EXPECT_THAT(histogram(Tensor({2}, {0.0, 2 * DBL_TRUE_MIN}), 2).packed(7), ElementsAre(1, 1));
  EXPECT_EQ(histogram(Tensor::zeros(DType::kFloat32, {0, 3}), 30).float64(3), 0);
}

TEST_F(Summaries, ReportWhatIsNotFiniteBesideTheHistogram) {
  EXPECT_THAT(histogram(Tensor({5}, {NAN, 1.0F, INFINITY, 3.0F, -INFINITY}), 2).packed(7),
              ElementsAre(1, 1));
  EXPECT_EQ(last_value(1).text(1), "w/not_finite");
  EXPECT_EQ(last_value(1).float32(2), 3);
}

TEST_F(Summaries, ResumeInALaterFile) {
  const SummaryWriter resumed(folder / "a run", {.resume_at = 40});
  EXPECT_GT(resumed.path(), log.path());
  const Message start = events_in(resumed.path()).back();
  EXPECT_EQ(start.integer(2), 40);
  EXPECT_EQ(start.child(7).integer(1), 1);
}

TEST_F(Summaries, StayWholeWhenThreadsShareThem) {
  const auto write = [&] {
    for (int step = 0; step < 500; ++step) log.scalar("x", step, step);
  };
  std::thread other(write);
  write();
  other.join();
  EXPECT_EQ(events_in(log.path()).size(), 1001);
}

TEST_F(Summaries, LoseOnlyTheEventThatDoesNotFit) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{fs::file_size(log.path()) + 10, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto refused = refuses([&] { log.scalar("x", 1, 0); }, {log.path().string()},
                               Error::Code::kResourceExhausted);
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(refused);
  EXPECT_EQ(events_in(log.path()).size(), 1);
  log.scalar("x", 2, 0);
  EXPECT_EQ(last_value().float32(2), 2);
}

TEST_F(Summaries, AreNotOverwrittenByAForkedChild) {
  const auto write = [&] { log.scalar("x", 1, 0); };
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) _exit(refuses(write, {"after fork()"}, Error::Code::kFailedPrecondition) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(events_in(log.path()).size(), 1);
}

TEST_F(Summaries, RefuseMistakes) {
  EXPECT_TRUE(refuses([&] { log.scalar("", 1, 0); }, {"tag is empty"}));
  EXPECT_TRUE(refuses([&] { log.scalar("a\xff", 1, 0); }, {"a\\xff", "UTF-8"}));
  EXPECT_TRUE(refuses([&] { log.scalar("x", 1, -3); }, {"step", "-3"}));
  EXPECT_TRUE(refuses([&] { log.scalar("x", Tensor(), 0); }, {"holds nothing"}));
  EXPECT_TRUE(refuses([&] { log.scalar("x", Tensor({2}, {1, 2}), 0); }, {"\"x\"", "int32[2]"}));
  EXPECT_TRUE(refuses([&] { log.histogram("x", std::string("1"), 0); }, {"strings"}));
  EXPECT_TRUE(refuses([&] { log.histogram("x", 1, 0, 0); }, {"buckets", "not 0"}));
  EXPECT_TRUE(refuses([&] { SummaryWriter(folder, {.resume_at = -1}); }, {"resume_at", "-1"}));
  EXPECT_TRUE(refuses([&] { SummaryWriter(log.path() / "x"); }, {log.path().string()},
                      Error::Code::kNotFound));
  EXPECT_TRUE(refuses([&] { SummaryWriter(""); }, {"empty"}));
  EXPECT_EQ(events_in(log.path()).size(), 1);
}

}  // namespace
}  // namespace ebb::test
