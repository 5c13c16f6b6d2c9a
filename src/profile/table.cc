// A Recording as rows.
#include <algorithm>
#include <map>

#include "profile/recording.h"
#include "tensor/fail.h"
#include "tensor/printable.h"

namespace ebb {
namespace {

using RowKey = std::pair<std::string, std::string>;  // Name and type.

// The rows that an activity's time goes to, and each one's share.
std::map<RowKey, double> shares_of(const detail::Recording::Activity& activity, Profile::By by) {
  std::map<RowKey, double> shares;
  std::string names;
  for (const detail::Recording::Part& part : activity.parts) {
    if (part.type.empty() || by == Profile::By::kOperation) {
      shares[{part.name, part.type}] += part.share;
    } else if (by == Profile::By::kType) {
      shares[{part.type, part.type}] += part.share;
    } else {
      names += (names.empty() ? "" : ", ") + part.name;
    }
  }
  if (!names.empty()) shares[{names, activity.title}] = 1;
  return shares;
}

std::string readable_time(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s ", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.2f} us", seconds * 1e6);
}

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

// A kernel may have hundreds of operations.
std::string first_names(const std::string& names) {
  const size_t cut = names.find(", ", 40);
  return cut == std::string::npos ? names : names.substr(0, cut) + ", ...";
}

}  // namespace

Profile::Profile(std::shared_ptr<const detail::Recording> recording)
    : recording_(std::move(recording)) {}

int64_t Profile::runs() const { return recording_->activities[detail::Recording::kRun].calls; }

double Profile::seconds() const {
  double total = 0;
  for (const auto& activity : recording_->activities) total += activity.seconds;
  return total;
}

std::vector<Profile::Row> Profile::rows(By by) const {
  std::map<RowKey, size_t> places;
  std::vector<Row> rows;
  for (const auto& activity : recording_->activities) {
    if (activity.calls == 0) continue;
    const std::map<RowKey, double> shares = shares_of(activity, by);
    for (const auto& [key, share] : shares) {
      const auto [place, is_new] = places.try_emplace(key, rows.size());
      Row& row = is_new ? rows.emplace_back(Row{key.first, key.second}) : rows[place->second];
      row.calls += activity.calls;
      row.seconds += share * activity.seconds;
      if (shares.size() > 1) row.estimated_seconds += share * activity.seconds;
    }
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::seconds);
  return rows;
}

std::string Profile::table(By by, int64_t most_rows) const {
  if (most_rows < 0) fail("Profile::table: most_rows must not be negative, but is {}.", most_rows);
  const std::vector<Row> all = rows(by);
  const double total = seconds();
  const int64_t shown = std::min<int64_t>(most_rows, std::ssize(all));
  std::string text =
      fmt::format("{:>10}  {:>6}  {:>9}  {:>9}  {}\n", "time", "share", "estimated", "calls",
                  by == By::kOperation ? "operation"
                  : by == By::kType    ? "type"
                                       : "kernel");
  double rest = 0;
  for (int64_t i = shown; i < std::ssize(all); ++i) rest += all[i].seconds;
  for (int64_t i = 0; i < shown; ++i) {
    const Row& row = all[i];
    const std::string what = row.type.empty() || row.type == row.name ? row.name
                             : by == By::kKernel ? row.type + ": " + first_names(row.name)
                                                 : row.name + " (" + row.type + ')';
    text += fmt::format("{:>10}  {:5.1f}%  {:8.0f}%  {:9}  {}\n", readable_time(row.seconds),
                        percent(row.seconds, total), percent(row.estimated_seconds, row.seconds),
                        row.calls, printable(what));
  }
  const auto add_sum = [&](double time, const std::string& what) {
    text += fmt::format("{:>10}  {:5.1f}%  {:20}  {}\n", readable_time(time), percent(time, total),
                        "", what);
  };
  if (shown < std::ssize(all)) add_sum(rest, fmt::format("{} more", std::ssize(all) - shown));
  add_sum(total, fmt::format("in all, for {} run{}", runs(), runs() == 1 ? "" : "s"));
  return text;
}

}  // namespace ebb
