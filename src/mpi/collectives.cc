#include "mpi/collectives.h"

#include "ebb/custom_op.h"
#include "ebb/gradient_registry.h"
#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "mpi/job.h"
#include "tensor/access.h"

namespace ebb::mpi {
namespace {

using Tensors = std::vector<Tensor>;
using TensorTypes = std::vector<TensorType>;

TensorTypes like_input(const Outputs& inputs, const Attrs& /*attrs*/) {
  return {{inputs.at(0).dtype(), inputs.at(0).shape()}};
}

Operation add_collective(std::string_view type, const Outputs& inputs, Attrs attrs = {}) {
  attrs[kCollectiveAttr] = true;
  return inputs[0].graph().add(type, inputs, attrs);
}

void register_sum(Job& job) {
  const auto compute = [&job](const Tensors& inputs, const Attrs&) {
    return Tensors{job.make([x = inputs[0]](Wire& wire) {
      return wire.all_reduce_sum(x, type_name(x.dtype(), x.shape()));
    })};
  };
  register_op({"AllReduceSum", like_input, compute, true});
  register_gradient("AllReduceSum", [](const Operation&, const Gradients& dys) -> Gradients {
    return {all_reduce_sum(*dys[0])};
  });
}

void register_gather(Job& job) {
  const auto infer = [](const Outputs& inputs, const Attrs&) -> TensorTypes {
    std::vector<int64_t> dims = inputs.at(0).shape().to_vector();
    dims.at(0) = -1;
    return {{inputs[0].dtype(), Shape(dims)}};
  };
  const auto compute = [&job](const Tensors& inputs, const Attrs&) {
    return Tensors{job.make([x = inputs[0]](Wire& wire) { return wire.all_gather(x); })};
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
    return Tensors{job.make([x = inputs[0], root](Wire& wire) { return wire.broadcast(x, root); })};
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
