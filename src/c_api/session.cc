// Sessions and their options.
#include "ebb/session.h"

#include <google/protobuf/empty.pb.h>

#include <algorithm>
#include <atomic>

#include "c_api/buffer.h"
#include "c_api/devices.h"
#include "c_api/graph.h"

struct TF_SessionOptions {
  bool has_target = false;
  ebb::SessionOptions options;
};

struct TF_Session {
  TF_Session(const TF_Graph& graph, const ebb::SessionOptions& options)
      : table(graph.table), session(table->graph(), options) {}

  std::shared_ptr<const ebb::c_api::NodeTable> table;
  ebb::Session session;
  uint64_t incarnation = ebb::c_api::new_incarnation();
  std::atomic<bool> closed = false;
};

namespace ebb::c_api {
namespace {

const Output& with_value(const NodeTable& table, TF_Output output, std::string_view what) {
  const Output& member = table.member(output, what, TF_OUT_OF_RANGE);
  const proto::DataType type = output.oper->imported.types[output.index];
  if (type == proto::DT_RESOURCE || type == proto::DT_VARIANT) {
    refuse(TF_UNIMPLEMENTED, "{} is \"{}\", of {}. In Ebb, such a value stays in its session.",
           what, name_of(output), graph_def::type_name(type));
  }
  return member;
}

Feed feed_for(const NodeTable& table, TF_Output input, const TF_Tensor* value) {
  const Output& fed = with_value(table, input, "An input");
  const std::string what = "The value for \"" + name_of(input) + '"';
  const auto type = static_cast<proto::DataType>(given(value, what).type);
  // A Session would convert a scalar.
  if (const proto::DataType wanted = input.oper->imported.types[input.index]; type != wanted) {
    refuse(TF_INVALID_ARGUMENT, "{} is {}, but must be {}.", what, graph_def::type_name(type),
           graph_def::type_name(wanted));
  }
  return {fed, to_ebb(*value, what)};
}

}  // namespace
}  // namespace ebb::c_api

using namespace ebb::c_api;

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }
void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  options->has_target = target != nullptr && *target != '\0';
}

void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t length, TF_Status* status) {
  guarded(status, [&] {
    const auto config = parsed<ebb::c_api::proto::ConfigProto>(proto, length, "ConfigProto");
    given(options, "The options").options = {
        .threads = std::max(config.intra_op_parallelism_threads(), 0),
        .soft_placement = config.allow_soft_placement()};
  });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return guarded(status, nullptr, [&] {
    if (given(options, "The options").has_target) {
      refuse(TF_NOT_FOUND, "Ebb's sessions run in this process, so the target must be \"\".");
    }
    return new TF_Session(given(graph, "The graph"), options->options);
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] {
    given(session, "The session").closed = true;
    session->session.cancel();
  });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] { delete session; });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status) {
  guarded(status, [&] {
    const std::span results = given_array(output_values, num_outputs, "output_values");
    std::ranges::fill(results, nullptr);
    if (given(session, "The session").closed) refuse(TF_CANCELLED, "The session has been closed.");
    if (run_options != nullptr) parsed<google::protobuf::Empty>(run_options, "RunOptions");
    if (run_metadata != nullptr && run_metadata->data != nullptr) {
      refuse(TF_INVALID_ARGUMENT, "run_metadata must be NULL or an empty buffer.");
    }
    const NodeTable& table = *session->table;

    ebb::Feeds feeds;
    const std::span values = given_array(input_values, num_inputs, "input_values");
    for (const TF_Output input : given_array(inputs, num_inputs, "inputs")) {
      feeds.push_back(feed_for(table, input, values[feeds.size()]));
    }
    std::vector<ebb::Fetch> fetches;
    for (const TF_Output output : given_array(outputs, num_outputs, "outputs")) {
      fetches.emplace_back(with_value(table, output, "An output"));
    }
    for (const TF_Operation* target : given_array(targets, num_targets, "targets")) {
      fetches.emplace_back(table.member(target, "A target").imported.op);
    }
    if (fetches.empty()) refuse(TF_INVALID_ARGUMENT, "A run needs an output or a target.");

    std::vector<ebb::Tensor> fetched = session->session.run(fetches, feeds);
    std::vector<OwnedTensor> made(num_outputs);
    for (int i = 0; i < num_outputs; ++i) made[i] = from_ebb(std::move(fetched[i]));
    for (int i = 0; i < num_outputs; ++i) results[i] = made[i].release();
  });
}

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return guarded(status, nullptr,
                 [&] { return list_devices(given(session, "The session").incarnation); });
}
