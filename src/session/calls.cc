#include "session/calls.h"

#include <algorithm>

namespace ebb {
namespace {

using control::Construct;
using control::Layout;

class CallPlanner {
 public:
  CallPlanner(const Node& node, const std::vector<Need>& wanted, const Request& caller,
              Subrequests& subrequests)
      : node_(node),
        wanted_(wanted),
        caller_(caller),
        subrequests_(subrequests),
        call_{Layout(node)} {
    call_.needs.resize(layout().inputs);
    if (layout().state > 0) call_.needs[0] = Need::kValue;
    const int variables = static_cast<int>(layout().variables.size());
    for (int i = layout().loops() ? 0 : layout().results; i < layout().results + variables; ++i) {
      const int input = layout().variable_inputs + i - layout().results;
      if (wanted[i] != Need::kNothing) call_.needs[input] = Need::kValue;
    }
  }

  // What one iteration reads of the state, the one before has to give.
  Call run() && {
    for (bool grew = true; grew;) {
      const std::vector<Need> before = call_.needs;
      call_.bodies.clear();
      for (const Layout::Part& part : layout().parts) call_.bodies.push_back(plan_body(part));
      grew = layout().loops() &&
             !std::equal(before.begin(), before.begin() + carried_end(), call_.needs.begin());
    }
    return std::move(call_);
  }

 private:
  const Layout& layout() const { return call_.layout; }
  int carried_end() const {
    return layout().variable_inputs + static_cast<int>(layout().variables.size());
  }
  bool is_condition(const Layout::Part& part) const {
    return layout().construct == Construct::kWhile && &part == layout().parts.data();
  }

  Call::Body plan_body(const Layout::Part& part) {
    Call::Body body;
    RequestKey key{.function = part.function, .repeats = layout().loops()};
    add_fetches(part, key, body);
    add_feeds(part, key, body);
    body.request = subrequests_.find(key);
    for (size_t i = 0; i < key.feeds.size(); ++i) {
      const int input = body.feeds[i].place;
      Need need = body.request->need(key.feeds[i]);
      if (need != Need::kNothing && input < part.elements) need = Need::kValue;
      call_.needs[input] = std::max(call_.needs[input], need);
    }
    return body;
  }

  void add_fetches(const Layout::Part& part, RequestKey& key, Call::Body& body) const {
    const FunctionState& function = *part.function;
    const auto fetch = [&](Edge edge, Need need, Call::Way way, int place) {
      if (need == Need::kNothing) return;
      key.fetches.push_back(edge);
      key.needs.push_back(need);
      body.fetches.push_back({way, place});
    };
    for (int i = 0; i < std::ssize(function.results); ++i) {
      const int place = is_condition(part) ? call_.verdict()
                        : layout().loops() ? layout().state + i
                                           : layout().inputs + i;
      const Need need = is_condition(part) ? Need::kValue
                        : layout().loops() ? call_.needs[place]
                                           : wanted_[i];
      fetch(function.results[i], need, Call::Way::kTaken, place);
    }
    for (const auto& use : function.variables) {
      const int number = layout().number_of(use.variable),
                place = layout().variable_inputs + number;
      const Need need = layout().loops() ? call_.needs[place] : wanted_[layout().results + number];
      if (use.exit == use.entry || need == Need::kNothing) continue;
      fetch(use.exit, Need::kValue, Call::Way::kTaken, place);
    }
    for (int i = 0; i < std::ssize(function.values); ++i) {
      const int output = part.histories + i;
      fetch(function.values[i], wanted_[output], Call::Way::kElement, layout().inputs + output);
    }
  }

  void add_feeds(const Layout::Part& part, RequestKey& key, Call::Body& body) const {
    const FunctionState& function = *part.function;
    const auto feed = [&](Edge edge, Call::Way way, int place, bool invariant = false) {
      key.feeds.push_back(edge);
      key.invariant.push_back(invariant);
      body.feeds.push_back({way, place});
    };
    // A value that the call replaces can be written over.
    const auto carried = [&](int place) {
      const auto replaces = [&](const Call::Port& port) { return port.place == place; };
      return std::ranges::any_of(body.fetches, replaces) ? Call::Way::kTaken : Call::Way::kShared;
    };
    for (int i = 0; i < std::ssize(function.state); ++i) {
      feed(function.state[i], carried(layout().state + i), layout().state + i);
    }
    for (const auto& use : function.variables) {
      const int place = layout().variable_inputs + layout().number_of(use.variable);
      feed(use.entry, carried(place), place, !is_assigned(use.variable));
    }
    if (function.draw.node != nullptr) feed(function.draw, Call::Way::kDraw, layout().salt);
    for (int i = 0; i < std::ssize(function.elements); ++i) {
      feed(function.elements[i], Call::Way::kElement, part.elements + i);
    }
    for (int i = 0; i < std::ssize(function.captures); ++i) {
      const int input = part.captures + i;
      if (reads_directly(function.captures[i], node_.inputs[input])) continue;
      feed(function.captures[i], layout().loops() ? Call::Way::kShared : Call::Way::kTaken, input,
           /*invariant=*/true);
    }
  }

  bool is_assigned(const Node* variable) const {
    return std::ranges::any_of(layout().parts, [&](const Layout::Part& part) {
      return std::ranges::any_of(part.function->variables, [&](const auto& use) {
        return use.variable == variable && use.exit != use.entry;
      });
    });
  }

  // A constant then folds, and a variable stays where it is: nothing assigns it before the run
  // ends. One on a task may have to be sent.
  bool reads_directly(Edge parameter, Edge argument) const {
    const Node& node = *argument.node;
    return parameter == argument && !caller_.is_fed(argument) && node.context->controls.empty() &&
           (node.role() == Role::kConstant ||
            (node.role() == Role::kVariable && placed_on_task(node) == nullptr));
  }

  const Node& node_;
  const std::vector<Need>& wanted_;
  const Request& caller_;
  Subrequests& subrequests_;
  Call call_;
};

}  // namespace

std::shared_ptr<const Request> Subrequests::find(RequestKey key) {
  const uint64_t hash = key.hash();
  for (auto [at, end] = made_.equal_range(hash); at != end; ++at) {
    if (at->second->key() == key) return at->second;
  }
  auto request = std::make_shared<const Request>(std::move(key), devices_, this);
  made_.emplace(hash, request);
  return request;
}

Call plan_call(const Node& node, const std::vector<Need>& wanted, const Request& caller,
               Subrequests& subrequests) {
  return CallPlanner(node, wanted, caller, subrequests).run();
}

}  // namespace ebb
