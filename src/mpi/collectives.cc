#include "mpi/collectives.h"

#include "control/builder.h"
#include "ebb/custom_op.h"
#include "ebb/gradient_registry.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/emit.h"
#include "mpi/job.h"
#include "tensor/access.h"

namespace ebb::mpi {
namespace {

using Tensors = std::vector<Tensor>;
using TensorTypes = std::vector<TensorType>;

TensorTypes like_input(const Outputs& inputs, const Attrs& /*attrs*/) {
  return {{inputs.at(0).dtype(), inputs.at(0).shape()}};
}

// An operation's own name may change, and in an eager graph depends on what else was named.
Operation add_collective(const std::string& type, const Outputs& inputs, Attrs attrs = {}) {
  const Graph graph = inputs[0].graph();
  const Transaction transaction(graph);
  attrs[kCollectiveAttr] = true;
  attrs["site"] = Access::state(graph).is_eager() ? type : control::name_to_come(graph, type);
  return graph.add(type, inputs, attrs);
}

std::string described(std::string_view exchange, DType dtype, const Shape& shape,
                      const Attrs& attrs) {
  return fmt::format("{} of {} at \"{}\"", exchange, type_name(dtype, shape),
                     std::get<std::string>(attrs.at("site")));
}

void register_sum(Job& job) {
  const auto compute = [&job](const Tensors& inputs, const Attrs& attrs) {
    const Tensor& x = inputs[0];
    const std::string what = described("a sum", x.dtype(), x.shape(), attrs);
    return Tensors{job.make([x, what](Wire& wire) { return wire.all_reduce_sum(x, what); })};
  };
  register_op({"AllReduceSum", like_input, compute, true});
  register_gradient("AllReduceSum", [](const Operation&, const Gradients& dys) -> Gradients {
    return {all_reduce_sum(*dys[0])};
  });
}

void register_gather(Job& job) {
  const auto infer = [](const Outputs& inputs, const Attrs&) -> TensorTypes {
    return {{inputs.at(0).dtype(), inputs[0].shape().with_size(0, -1)}};
  };
  const auto compute = [&job](const Tensors& inputs, const Attrs& attrs) {
    const Tensor& x = inputs[0];
    const std::string what = described("a gather", x.dtype(), x.shape().with_size(0, -1), attrs);
    return Tensors{job.make([x, what](Wire& wire) { return wire.all_gather(x, what); })};
  };
  register_op({"AllGather", infer, compute, true});
  register_gradient("AllGather", [&job](const Operation& op, const Gradients& dys) -> Gradients {
    const Output own_shape = shape(op.input(0), DType::kInt64);
    const Output rows = all_gather(slice(own_shape, {0}, {1}));
    const Output first = reduce_sum(slice(rows, {0}, {job.rank}));
    std::vector<int64_t> first_axis(op.input(0).shape().rank());
    first_axis[0] = 1;
    const Output begin = first * Tensor({std::ssize(first_axis)}, first_axis);
    return {slice(all_reduce_sum(*dys[0]), begin, own_shape)};
  });
}

void register_broadcast(Job& job) {
  const auto compute = [&job](const Tensors& inputs, const Attrs& attrs) {
    const auto root = static_cast<int>(std::get<int64_t>(attrs.at("root")));
    const Tensor& x = inputs[0];
    const std::string what =
        fmt::format("{} from rank {}", described("a broadcast", x.dtype(), x.shape(), attrs), root);
    return Tensors{job.make([x, root, what](Wire& wire) { return wire.broadcast(x, root, what); })};
  };
  register_op({"Broadcast", like_input, compute, true});
  register_gradient("Broadcast", [&job](const Operation& op, const Gradients& dys) -> Gradients {
    // A select keeps the sum in the graph of every rank, and so in that of the next derivative.
    const Output is_root = constant(op.graph(), op.attr<int>("root") == job.rank);
    return {where(is_root, all_reduce_sum(*dys[0]), 0)};
  });
}

void register_sums_in_progress(Job& job) {
  const auto ticket = [](const Outputs&, const Attrs&) { return TensorTypes{{DType::kInt64, {}}}; };
  const auto start = [&job](const Tensors& inputs, const Attrs& attrs) {
    const auto& contents = std::get<std::string>(attrs.at("contents"));
    return Tensors{job.post(
        [x = inputs[0], contents](Wire& wire) { return wire.all_reduce_sum(x, contents); })};
  };
  register_op({"StartAllReduce", ticket, start, true});

  const auto sums = [](const Outputs& tickets, const Attrs& attrs) {
    TensorTypes types;
    for (const Output& one : tickets) types.push_back(like_input(one.op().inputs(), attrs)[0]);
    return types;
  };
  const auto finish = [&job](const Tensors& tickets, const Attrs&) {
    Tensors results;
    for (const Tensor& one : tickets) results.push_back(job.wait(one.item<int64_t>()));
    return results;
  };
  register_op({"FinishAllReduce", sums, finish, true});
}

}  // namespace

void register_collectives(Job& job) {
  register_sum(job);
  register_gather(job);
  register_broadcast(job);
  register_sums_in_progress(job);
}

Output all_reduce_sum(const Output& x) { return add_collective("AllReduceSum", {x}).output(0); }
Output all_gather(const Output& x) { return add_collective("AllGather", {x}).output(0); }

Output broadcast(const Output& x, int root) {
  return add_collective("Broadcast", {x}, {{"root", int64_t{root}}}).output(0);
}

Output start_sum(const Output& x, const std::string& contents) {
  return add_collective("StartAllReduce", {x}, {{"contents", contents}}).output(0);
}

Outputs finish_sums(const Outputs& tickets) {
  return add_collective("FinishAllReduce", tickets).outputs();
}

}  // namespace ebb::mpi
