#include "c_api/import.h"

#include <algorithm>

#include "c_api/buffer.h"
#include "graph_def/order.h"

namespace ebb::c_api {
namespace {

using graph_def::InputName;

class GraphImport {
 public:
  GraphImport(NodeTable& table, const TF_ImportGraphDefOptions& options)
      : table_(table), options_(options) {}

  std::unique_ptr<TF_ImportGraphDefResults> run(proto::GraphDef& graph) {
    check_options();
    const std::vector<int> order = graph_def::sorted_nodes(
        graph.node(), [&](const InputName& input) { return replacement(input) != nullptr; });
    TypesByName types = graph_def::types_as_used(graph.node());

    Operations added;
    for (const int i : order) {
      added.push_back(std::make_unique<TF_Operation>());
      added.back()->def.Swap(graph.mutable_node(i));
      by_old_name_[added.back()->def.name()] = added.back().get();
    }
    rename(added);
    TypesByName renamed_types;
    for (auto& [name, used] : types) {
      if (by_old_name_.contains(name)) renamed_types[new_name(name)] = std::move(used);
    }
    for (const auto& oper : added) {
      connect(*oper);
      rename_colocation_groups(oper->def);
      if (oper->def.device().empty()) oper->def.set_device(options_.default_device);
    }

    auto results = std::make_unique<TF_ImportGraphDefResults>();
    table_.add_functions(graph.library());
    table_.add(std::move(added), renamed_types, [&] { fill(*results); });
    table_.merge_versions(graph.versions());
    return results;
  }

 private:
  void check_options() const {
    if (options_.mistake) std::rethrow_exception(options_.mistake);
    for (const auto& [name, output] : options_.replacements) {
      const std::string what = fmt::format("The replacement for \"{}\"", name.first);
      if (name.second == InputName::kControl) {
        table_.member(output.oper, what);
      } else {
        table_.member(output, what);
      }
    }
    for (const TF_Operation* control : options_.controls) {
      table_.member(control, "A control dependency");
    }
  }

  const TF_Output* replacement(const InputName& input) const {
    const auto found = options_.replacements.find({std::string(input.node), input.index});
    return found != options_.replacements.end() ? &found->second : nullptr;
  }

  const std::string& new_name(const std::string& old_name) const {
    return by_old_name_.at(old_name)->def.name();
  }

  void rename(const Operations& added) {
    prefix_ = options_.prefix;
    if (prefix_.ends_with('/')) prefix_.pop_back();
    if (!options_.prefix.empty()) {
      expect_valid_prefix(prefix_);
      if (options_.uniquify_prefix) {
        prefix_ = first_free(prefix_, [&](const std::string& name) { return table_.uses(name); });
      }
      prefix_ += '/';
    }
    std::set<std::string> chosen;
    for (const auto& oper : added) chosen.insert(prefix_ + oper->def.name());
    for (const auto& oper : added) {
      std::string name = prefix_ + oper->def.name();
      if (options_.uniquify_names && table_.uses(name)) {
        name = first_free(
            name, [&](const auto& one) { return table_.uses(one) || chosen.contains(one); });
        chosen.insert(name);
      }
      oper->def.set_name(name);
    }
  }

  void connect(TF_Operation& oper) {
    bool follows_import = false;  // And so the control dependencies, without an edge of its own.
    for (const std::string& text : oper.def.input()) {
      const InputName input(text);
      TF_Output source{nullptr, input.index};
      if (const TF_Output* replaced = replacement(input)) {
        source = *replaced;
        used_.emplace(input.node, input.index);
      } else {
        source.oper = by_old_name_.find(input.node)->second;
        follows_import |= !graph_def::is_back_edge(source.oper->def);
      }
      if (input.is_control()) {
        oper.add_control(source.oper);
      } else {
        oper.inputs.push_back(source);
      }
    }
    oper.def.clear_input();
    if (follows_import) return;
    for (TF_Operation* control : options_.controls) oper.add_control(control);
  }

  void rename_colocation_groups(proto::NodeDef& node) const {
    const auto groups = node.mutable_attr()->find(kColocationAttr);
    if (groups == node.mutable_attr()->end() || !groups->second.has_list()) return;
    for (std::string& group : *groups->second.mutable_list()->mutable_s()) {
      if (!group.starts_with(kColocationMark)) continue;
      const std::string leader = group.substr(kColocationMark.size());
      group = std::string(kColocationMark) +
              (by_old_name_.contains(leader) ? new_name(leader) : prefix_ + leader);
    }
  }

  TF_Operation* asked_for(const std::string& name) const {
    const auto found = by_old_name_.find(name);
    if (found != by_old_name_.end()) return found->second;
    refuse(TF_INVALID_ARGUMENT, "The options ask for \"{}\", which the GraphDef does not have.",
           name);
  }

  bool has_output(const OutputName& name) const {
    const auto found = by_old_name_.find(name.first);
    return found != by_old_name_.end() && name.second >= InputName::kControl &&
           name.second < TF_OperationNumOutputs(found->second);
  }

  void fill(TF_ImportGraphDefResults& results) const {
    for (const OutputName& name : options_.returned_outputs) {
      const auto replaced = options_.replacements.find(name);
      if (replaced != options_.replacements.end()) {
        results.outputs.push_back(replaced->second);
        continue;
      }
      TF_Operation* oper = asked_for(name.first);
      if (!has_output(name)) {
        refuse(TF_INVALID_ARGUMENT, "The options ask for output {} of {}, which has {}.",
               name.second, oper->label(), TF_OperationNumOutputs(oper));
      }
      results.outputs.push_back({oper, name.second});
    }
    for (const std::string& name : options_.returned_operations) {
      results.operations.push_back(asked_for(name));
    }
    for (const auto& [name, output] : options_.replacements) {
      if (used_.contains(name) || has_output(name)) continue;
      results.unused_names.push_back(name.first);
      results.unused_indices.push_back(name.second);
    }
    for (const std::string& name : results.unused_names) {
      results.unused_name_pointers.push_back(name.c_str());
    }
  }

  NodeTable& table_;
  const TF_ImportGraphDefOptions& options_;
  std::string prefix_;
  std::map<std::string, TF_Operation*, std::less<>> by_old_name_;
  std::set<OutputName> used_;  // Of the replacements.
};

std::unique_ptr<TF_ImportGraphDefResults> import_bytes(TF_Graph* graph, const TF_Buffer* bytes,
                                                       const TF_ImportGraphDefOptions* options) {
  NodeTable& table = *given(graph, "The graph").table;
  auto whole = parsed<proto::GraphDef>(bytes, "GraphDef");
  const std::scoped_lock lock(table.mutex);
  return import_graph(table, std::move(whole), given(options, "The options"));
}

}  // namespace

std::unique_ptr<TF_ImportGraphDefResults> import_graph(NodeTable& table, proto::GraphDef graph,
                                                       const TF_ImportGraphDefOptions& options) {
  return GraphImport(table, options).run(graph);
}

}  // namespace ebb::c_api

using namespace ebb::c_api;

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  guarded(status, [&] { import_bytes(graph, graph_def, options); });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int count, TF_Status* status) {
  guarded(status, [&] {
    const size_t asked = given(options, "The options").returned_outputs.size();
    const std::span room = given_array(outputs, count, "outputs");
    if (room.size() != asked) {
      refuse(TF_INVALID_ARGUMENT, "The options ask for {} outputs, but there is room for {}.",
             asked, count);
    }
    std::ranges::copy(import_bytes(graph, graph_def, options)->outputs, room.begin());
  });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return guarded(status, nullptr,
                 [&] { return import_bytes(graph, graph_def, options).release(); });
}
