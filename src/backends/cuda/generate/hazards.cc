#include "backends/cuda/generate/hazards.h"

#include <bitset>

namespace ebb::cuda {

Hazards::Spans::iterator Hazards::split_at(const Address& address) {
  const auto next = spans_.upper_bound(address);
  return spans_.try_emplace(next, address, std::prev(next)->second);
}

void Hazards::touch(const Region& region, bool writes) {
  const int launch = static_cast<int>(after_.size()) - 1;
  const auto end = split_at({region.start.space, region.start.offset + region.bytes});
  for (auto span = split_at(region.start); span != end; ++span) {
    Users& users = span->second;
    after_.back().insert(users.writer);
    if (writes) {
      after_.back().insert(users.readers.begin(), users.readers.end());
      users = {launch, {}};
    } else if (users.readers.empty() || users.readers.back() != launch) {
      users.readers.push_back(launch);
    }
  }
}

void Hazards::add(std::span<const Step> steps) {
  std::set<int>& after = after_.emplace_back();
  for (const Step& step : steps) {
    for (const Region& region : step.reads) touch(region, false);
    for (const Region& region : step.writes) touch(region, true);
  }
  after.erase(-1);
  after.erase(static_cast<int>(after_.size()) - 1);
}

std::vector<std::vector<int>> Hazards::dependencies() const {
  // Only so many launches back are remembered as implied, which keeps this linear.
  constexpr int kWindow = 1024;
  std::vector<std::vector<int>> needed(after_.size());
  std::vector<std::bitset<kWindow>> implied(after_.size());  // By distance.
  for (int launch = 0; launch < static_cast<int>(after_.size()); ++launch) {
    for (auto earlier = after_[launch].rbegin(); earlier != after_[launch].rend(); ++earlier) {
      const int distance = launch - *earlier;
      if (distance < kWindow && implied[launch][distance]) continue;
      needed[launch].push_back(*earlier);
      implied[launch] |= implied[*earlier] << distance;
    }
    implied[launch][0] = true;
  }
  return needed;
}

}  // namespace ebb::cuda
