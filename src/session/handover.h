// How a stage hands its values on to the rest of a run, with as few copies as it can.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.h"
#include "session/stage.h"

namespace ebb {

struct Handover {
  enum class From : uint8_t {
    kNothing,   ///< No later step reads an element.
    kResult,    ///< Of the program.
    kFeed,      ///< It is one of the stage's feeds,
    kOverFeed,  ///< or is written over one that nothing else will read.
    kHoisted,   ///< A result of the program that runs once for a whole loop.
    kConstant,
  };

  int32_t slot;  ///< Of the request. One past its last holds a measurement.
  Type type;
  From from;
  int index = 0;
};

/// The end of a stage that is not a run's last.
struct Cut {
  int32_t next_step;
  /// Whether that step is not the host's, but wants a computed value: see Stage::resumes.
  bool blocked = false;
  Dims measured = {};
  bool measures = false;  ///< Whether the last handover is one more.

  std::vector<Handover> handovers = {};
  std::vector<Tensor> constants = {};
  std::vector<int64_t> result_bytes = {}, hoisted_bytes = {};
};

/// Takes out of `program`'s results those that need no kernel, and those that it has twice. With
/// `in_place`, it may also come to assign feeds. Returns what can run once for a whole loop, if
/// `hoists`.
struct Routing {
  bool hoists, in_place;
};
std::optional<ir::Program> route_handovers(ir::Program& program, Cut& cut, const Stage& stage,
                                           Routing routing);

}  // namespace ebb
