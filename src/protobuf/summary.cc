#include "ebb/summary.h"

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <mutex>

#include "ebb/event.pb.h"
#include "protobuf/record_file.h"
#include "tensor/access.h"
#include "tensor/fail.h"
#include "tensor/float_mode.h"
#include "tensor/printable.h"

namespace ebb {
namespace {

constexpr int kMostBuckets = 10'000;

int64_t microseconds_since_1970() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

// TensorBoard looks for "tfevents", and reads a folder's files in the order of their names.
std::unique_ptr<RecordFile> new_event_file(const std::filesystem::path& folder) {
  if (folder.empty()) fail("SummaryWriter: the folder's name is empty.");
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail_to_write(folder, error.value());
  for (int64_t time = microseconds_since_1970();; ++time) {
    const std::string name = fmt::format("events.out.tfevents.{}.{:06}.{}", time / 1'000'000,
                                         time % 1'000'000, getpid());
    if (auto file = RecordFile::create(folder / name)) return file;
  }
}

void check_summary(std::string_view kind, std::string_view tag, const Tensor& values,
                   int64_t step) {
  const std::string shown = printable(tag);
  const auto refuse = [&](std::string_view why) {
    fail("SummaryWriter::{} \"{}\": {}.", kind, shown, why);
  };
  if (tag.empty()) refuse("the tag is empty");
  if (shown != tag) refuse("the tag must be UTF-8 text without control characters");
  if (step < 0) refuse(fmt::format("the step must not be negative, but is {}", step));
  if (!values.has_value()) refuse("the Tensor holds nothing. Fetch an Output, not an Operation");
  if (values.dtype() == DType::kString) refuse("it takes numbers, not strings");
}

void add_scalar(schema::Event& event, std::string tag, float number) {
  schema::Summary::Value& value = *event.mutable_summary()->add_value();
  value.set_tag(std::move(tag));
  value.set_simple_value(number);
}

// In pieces, so that a large table is never copied whole.
template <class Visit>
void for_each_finite(const Tensor& values, const Visit& visit) {
  constexpr int64_t kPiece = 16384;
  const Tensor flat = values.reshape({values.size()});
  for (int64_t at = 0; at < flat.size(); at += kPiece) {
    const Tensor piece = flat.rows(at, std::min(at + kPiece, flat.size())).cast(DType::kFloat64);
    for (const double x : piece.values<double>()) {
      if (std::isfinite(x)) visit(x);
    }
  }
}

schema::Histogram histogram_of(const Tensor& values, int buckets) {
  const DefaultFloatMode float_mode;
  double least = HUGE_VAL, greatest = -HUGE_VAL, count = 0, sum = 0, squares = 0;
  for_each_finite(values, [&](double x) {
    least = std::min(least, x);
    greatest = std::max(greatest, x);
    count += 1;
    sum += x;
    squares += x * x;
  });
  schema::Histogram histogram;
  if (count == 0) return histogram;

  const int last = least < greatest ? buckets - 1 : 0;
  std::vector<double> limits(last + 1), counts(last + 1);
  for (int i = 0; i <= last; ++i) limits[i] = std::lerp(least, greatest, (i + 1.0) / (last + 1));
  const double scale = buckets / (greatest - least);
  for_each_finite(values, [&](double x) {
    // The guess may round into a neighbour, or overflow, so the limits have the last word.
    const double guess = (x - least) * scale;
    int i = guess < last ? static_cast<int>(guess) : last;
    while (i > 0 && x < limits[i - 1]) --i;
    while (i < last && x >= limits[i]) ++i;
    counts[i] += 1;
  });
  histogram.set_min(least);
  histogram.set_max(greatest);
  histogram.set_num(count);
  histogram.set_sum(sum);
  histogram.set_sum_squares(squares);
  histogram.mutable_bucket_limit()->Add(limits.begin(), limits.end());
  histogram.mutable_bucket()->Add(counts.begin(), counts.end());
  return histogram;
}

}  // namespace

class SummaryWriter::State {
 public:
  explicit State(const std::filesystem::path& folder) : file_(new_event_file(folder)) {}

  void write(schema::Event& event, int64_t step) {
    if (getpid() != process_) {
      fail(Error::Code::kFailedPrecondition,
           "Cannot write to \"{}\" after fork(): that would overwrite the parent's events. Make "
           "another SummaryWriter in this process.",
           path().string());
    }
    event.set_step(step);
    const std::scoped_lock lock(mutex_);
    event.set_wall_time(static_cast<double>(microseconds_since_1970()) / 1e6);
    file_->append(event.SerializeAsString());
  }
  const std::filesystem::path& path() const { return file_->path(); }

 private:
  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::unique_ptr<RecordFile> file_;
};

SummaryWriter::SummaryWriter(const std::filesystem::path& folder, const SummaryOptions& options) {
  if (options.resume_at.value_or(0) < 0) {
    fail("SummaryWriter: resume_at must not be negative, but is {}.", *options.resume_at);
  }
  state_ = std::make_unique<State>(folder);
  try {
    schema::Event event;
    event.set_file_version("brain.Event:2");
    state_->write(event, 0);
    if (!options.resume_at) return;
    // Twice, since one of TensorBoard's readers takes the first start it sees for the run's own.
    event.mutable_session_log()->set_status(schema::SessionLog::START);
    state_->write(event, *options.resume_at);
    state_->write(event, *options.resume_at);
  } catch (const Error&) {
    std::error_code ignored;
    std::filesystem::remove(state_->path(), ignored);
    throw;
  }
}

SummaryWriter::SummaryWriter(SummaryWriter&& other) noexcept = default;
SummaryWriter& SummaryWriter::operator=(SummaryWriter&& other) noexcept = default;
SummaryWriter::~SummaryWriter() = default;

SummaryWriter::State& SummaryWriter::state() const {
  if (!state_) fail(Error::Code::kFailedPrecondition, "This SummaryWriter has been moved from.");
  return *state_;
}

std::filesystem::path SummaryWriter::path() const { return state().path(); }

void SummaryWriter::scalar(std::string_view tag, const Tensor& value, int64_t step) {
  check_summary("scalar", tag, value, step);
  if (value.size() != 1) {
    fail("SummaryWriter::scalar \"{}\": it takes one number, not {}. histogram() takes many.", tag,
         type_name(value.dtype(), value.shape()));
  }
  schema::Event event;
  add_scalar(event, std::string(tag), value.cast(DType::kFloat32).item<float>());
  state().write(event, step);
}

void SummaryWriter::histogram(std::string_view tag, const Tensor& values, int64_t step,
                              int buckets) {
  check_summary("histogram", tag, values, step);
  if (buckets < 1 || buckets > kMostBuckets) {
    fail("SummaryWriter::histogram \"{}\": there must be 1 to {} buckets, not {}.", tag,
         kMostBuckets, buckets);
  }
  schema::Event event;
  schema::Summary::Value& value = *event.mutable_summary()->add_value();
  value.set_tag(std::string(tag));
  *value.mutable_histo() = histogram_of(values, buckets);
  const double left_out = static_cast<double>(values.size()) - value.histo().num();
  if (left_out > 0) add_scalar(event, value.tag() + "/not_finite", static_cast<float>(left_out));
  state().write(event, step);
}

}  // namespace ebb
