// What a loop or a branch has to run of its functions, given what is needed of its outputs.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "control/layout.h"
#include "session/request.h"

namespace ebb {

/// The operation's registers are its inputs, then its outputs, then a condition's verdict. A loop's
/// state and the variables' values stay among the inputs until it ends.
struct Call {
  enum class Way : uint8_t {
    kShared,   ///< The register is read and keeps its value.
    kTaken,    ///< The value is moved from or to the register.
    kElement,  ///< The register is a list, of which each iteration has one element.
    kDraw,     ///< The register is the salt.
  };
  struct Port {
    Way way;
    int place;
  };
  struct Body {
    std::shared_ptr<const Request> request;
    std::vector<Port> feeds, fetches;
  };

  int verdict() const { return layout.inputs + layout.outputs; }

  control::Layout layout;
  std::vector<Body> bodies;  ///< By function.
  std::vector<Need> needs;   ///< By input.
};

/// Makes each request once. Finding the state that a loop needs takes several rounds, and so would
/// otherwise take exponential time for nested loops.
class Subrequests {
 public:
  explicit Subrequests(Devices& devices) : devices_(devices) {}
  std::shared_ptr<const Request> find(RequestKey key);

  /// What any of them needs and Ebb cannot run, for the outermost request to report at once.
  std::vector<const Node*>& opaque() { return opaque_; }

 private:
  Devices& devices_;
  std::unordered_multimap<uint64_t, std::shared_ptr<const Request>> made_;
  std::vector<const Node*> opaque_;
};

/// `wanted` is by output of `node`, which is a step of `caller`.
Call plan_call(const Node& node, const std::vector<Need>& wanted, const Request& caller,
               Subrequests& subrequests);

}  // namespace ebb
