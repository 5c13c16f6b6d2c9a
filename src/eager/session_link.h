// What a Session needs in order to run the operations of an eager graph.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "eager/version.h"
#include "session/devices.h"
#include "session/memory.h"

namespace ebb::detail {

class Caller;

/// Keeps a Session's cells equal to the graph's variables, which are the real ones. Use it under
/// the graph's lock.
class VariableMirror {
 public:
  VariableMirror(Devices& devices, CellStore& cells) : devices_(devices), cells_(cells) {}

  void copy_to_cell(Node& variable);  ///< Unless that has its value already.
  void copy_from_cell(Node& variable);

 private:
  // The cell may be on a device, so programs do the copying.
  struct Entry {
    std::weak_ptr<const Node> variable;  // Also keeps its address from being used again.
    std::weak_ptr<eager::Version> in_cell;
    std::unique_ptr<plan::Executable> write, read;
  };
  Entry& entry_for(Node& variable);

  Devices& devices_;
  CellStore& cells_;
  std::unordered_map<const Node*, Entry> entries_;
};

/// Keeps alive what a request names, which a Session's caches do not, and surrounds each of its
/// runs with the copying of variables.
class EagerRequest {
 public:
  /// `named` has the fetches first.
  EagerRequest(std::vector<Operation> named, size_t fetches, bool commit, VariableMirror& mirror);

  std::span<Tensor> run(Caller& caller, std::span<const Tensor> feeds) const;

 private:
  std::vector<Operation> named_;
  std::vector<Node*> used_, assigned_;  // Variables.
  bool has_state_ = false;
  VariableMirror& mirror_;
};

}  // namespace ebb::detail
