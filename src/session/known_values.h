// Computing a value while a program is still being built, so that a shape can be made from it.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/program.h"

namespace ebb {

/// A feed whose value a plan was made for.
struct Pin {
  int feed;
  Tensor value;
};

class KnownValues {
 public:
  /// The program's first Inputs are `feeds`. Both must outlive this.
  KnownValues(const ir::Program& program, std::span<const Tensor> feeds)
      : program_(program), feeds_(feeds) {}

  std::optional<Tensor> from_constants(ir::Id id);
  /// Also if it is a feed, or shape arithmetic on small feeds, which are then pinned.
  std::optional<Tensor> from_feeds(ir::Id id);

  /// Throws the Failure of the first Check so far that these values fail, if any.
  void run_checks();

  const std::vector<Pin>& pins() const { return pins_; }

 private:
  enum class Source : uint8_t { kConstants, kSmallFeeds, kData };

  Source source(ir::Id id);
  std::optional<int> feed_of(ir::Id id) const;
  Tensor evaluate(ir::Id root);

  const ir::Program& program_;
  std::span<const Tensor> feeds_;
  std::vector<Source> sources_;
  std::unordered_map<ir::Id, Tensor> values_;
  std::vector<Pin> pins_;
};

}  // namespace ebb
