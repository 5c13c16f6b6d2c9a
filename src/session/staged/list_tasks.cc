// Running the ops of ops/lists.cc.
#include <algorithm>
#include <cstring>
#include <functional>
#include <map>

#include "session/staged/list.h"
#include "session/staged/routine.h"
#include "tensor/access.h"
#include "tensor/fail.h"
#include "tensor/float_mode.h"

namespace ebb::staged {
namespace {

std::string described(const Kind& kind) { return type_name(kind.dtype, kind.shape); }

class ListTask final : public HostTask {
 public:
  ListTask(Workspace& workspace, const Request& request, int32_t position)
      : HostTask(workspace, request, position),
        rule_(rule_for(node_)),
        declared_(node_.outputs[0].shape) {}

 private:
  using Rule = Datum (ListTask::*)();

  static Rule rule_for(const Node& node) {
    // Never destroyed: a static object's destructor may run a Session.
    static const auto* const kRules =
        new std::map<std::string_view, Rule>{{"TensorListReserve", &ListTask::reserve},
                                             {"TensorListSetItem", &ListTask::set_item},
                                             {"TensorListGetItem", &ListTask::get_item},
                                             {"TensorListStack", &ListTask::stack},
                                             {"TensorListLength", &ListTask::length},
                                             {"TensorListResize", &ListTask::resize},
                                             {"ListCast", &ListTask::pass_on},
                                             {"ListZeros", &ListTask::no_elements},
                                             {"ListAdd", &ListTask::add},
                                             {"ListFill", &ListTask::fill},
                                             {"ListPick", &ListTask::pick},
                                             {"ListOfList", &ListTask::list_of_list},
                                             {"ListErase", &ListTask::erase},
                                             {"ListSplit", &ListTask::split},
                                             {"ListJoin", &ListTask::join},
                                             {"ListConcat", &ListTask::concat},
                                             {"ListCut", &ListTask::cut}};
    return node.def->passes_lists ? &ListTask::pass_on : kRules->at(node.def->type);
  }

  void compute() override {
    try {
      output(0) = (this->*rule_)();
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", node_.label(), error.what());
    }
  }

  Heap& heap() const { return *workspace_.heap; }
  Datum& input(int i) { return registers_[i]; }
  std::string name(int i) const { return quoted_name(node_.inputs[i]); }

  int64_t count_from(int i, std::string_view what) {
    if (input(i).kind()->shape.rank() != 0) {
      fail("the {} {} must be a scalar, but is {}.", what, name(i), described(*input(i).kind()));
    }
    const int64_t value = input(i).integer();
    if (value < 0) fail("the {} {} is {}, but must not be negative.", what, name(i), value);
    return value;
  }

  int64_t index_into_list() {
    const int64_t index = count_from(1, "index"), length = length_of(input(0));
    if (length >= 0 && index >= length) {
      fail("index {} is out of range for {}, which has {} elements.", index, name(0), length);
    }
    return index;
  }

  void expect_dtype(const Kind& element) const {
    if (element.dtype == node_.outputs[0].dtype) return;
    fail("{} holds {}, not {}.", name(0), described(element), node_.outputs[0].dtype);
  }

  const Datum& written(int64_t index) {
    const Datum* element = find_element(input(0), index);
    if (element == nullptr) fail("element {} of {} was never written.", index, name(0));
    if (element->kind() == nullptr) fail("element {} of {} is not a tensor.", index, name(0));
    expect_dtype(*element->kind());
    return *element;
  }

  // The Kind with the sizes `head` and then `tail`.
  const Kind* kind_of(DType dtype, std::initializer_list<int64_t> head,
                      std::span<const int64_t> tail) {
    dims_.assign(head);
    dims_.insert(dims_.end(), tail.begin(), tail.end());
    return workspace_.kind(dtype, dims_);
  }

  std::span<const int64_t> sizes_from(int i) {
    sizes_.resize(input(i).kind()->shape.elements());
    for (int64_t axis = 0; axis < std::ssize(sizes_); ++axis) {
      sizes_[axis] = input(i).integer(axis);
      if (sizes_[axis] < 0) fail("the size {} in {} is negative.", sizes_[axis], name(i));
    }
    return sizes_;
  }

  // A tensor whose elements the caller is to write.
  Datum new_tensor(const Kind* kind) const {
    if (kind->dtype != DType::kString) return heap().allocate(kind->bytes, kind);
    return heap().hold(Tensor::zeros(kind->dtype, kind->shape), kind);
  }

  static void copy_into(const Datum& whole, int64_t offset, const Datum& part) {
    if (part.kind()->dtype == DType::kString) {
      std::copy_n(reinterpret_cast<const std::string*>(part.data()), part.kind()->shape.elements(),
                  reinterpret_cast<std::string*>(whole.data() + offset));
    } else if (part.kind()->bytes > 0) {
      std::memcpy(whole.data() + offset, part.data(), part.kind()->bytes);
    }
  }

  Datum zeros(const Kind* kind) const {
    Datum value = new_tensor(kind);
    if (kind->dtype != DType::kString) std::memset(value.data(), 0, kind->bytes);
    return value;
  }

  template <class T>
  static void add_numbers(const Datum& a, const Datum& b, const Datum& sum) {
    const auto* x = reinterpret_cast<const T*>(a.data());
    std::transform(x, x + sum.kind()->bytes / sizeof(T), reinterpret_cast<const T*>(b.data()),
                   reinterpret_cast<T*>(sum.data()), std::plus<>());
  }

  // Of two tensors or two lists. The longer list takes in the shorter.
  Datum sum(Datum a, Datum b) const {
    if (a.is_absent() || b.is_absent()) return a.is_absent() ? std::move(b) : std::move(a);
    if (a.kind() != b.kind()) fail("two of the elements to add differ in shape.");
    if (a.kind() != nullptr) {
      if (!is_floating(a.kind()->dtype)) fail("cannot add elements of {}.", a.kind()->dtype);
      Datum total = a.is_writable() ? a : new_tensor(a.kind());
      const DefaultFloatMode float_mode;
      (a.kind()->dtype == DType::kFloat32 ? add_numbers<float> : add_numbers<double>)(a, b, total);
      return total;
    }
    if (stored(a).size() < stored(b).size()) std::swap(a, b);
    int64_t index = first_stored(b);
    for (const Datum& term : stored(b)) {
      if (!term.is_absent()) {
        Datum& element = element_to_write(heap(), a, index);
        element = sum(std::move(element), term);
      }
      ++index;
    }
    return a;
  }

  // ---- The rules ----

  Datum pass_on() { return std::move(input(0)); }
  Datum no_elements() { return {}; }  // NOLINT(readability-convert-member-functions-to-static)
  Datum reserve() { return make_list(heap(), count_from(0, "size")); }
  Datum add() { return sum(std::move(input(0)), std::move(input(1))); }

  Datum length() {
    const auto length = static_cast<int32_t>(std::max<int64_t>(length_of(input(0)), 0));
    Datum value = new_tensor(workspace_.kind(DType::kInt32, {}));
    std::memcpy(value.data(), &length, sizeof length);
    return value;
  }

  Datum resize() {
    const int64_t size = count_from(1, "size");
    Datum list = std::move(input(0));
    if (stored(list).empty()) {
      list = make_list(heap(), 0);
    } else {
      const int64_t first = first_stored(list);
      element_to_write(heap(), list, first);  // It is now one of its own.
      for (int64_t at = std::max<int64_t>(size - first, 0); at < std::ssize(stored(list)); ++at) {
        stored(list)[at].reset();
      }
      // So that taking elements off the end, one by one, takes linear time.
      list.chunk()->count = std::clamp<int64_t>(size - first, 0, list.chunk()->count);
    }
    list.chunk()->length = std::get<bool>(*node_.find_attr("open")) ? -1 : size;
    return list;
  }

  Datum get_item() {
    const Datum& element = written(index_into_list());
    if (element.kind() != accepted_ && !element.kind()->shape.compatible_with(declared_)) {
      fail("the element is {}, but {} was expected.", described(*element.kind()), declared_);
    }
    accepted_ = element.kind();
    return element;
  }

  Datum set_item() {
    const int64_t index = index_into_list();
    const Kind* kind = input(2).kind();
    if (kind != accepted_ && declared_.has_rank() &&
        !kind_of(kind->dtype, {std::max<int64_t>(declared_[0], 1)}, kind->shape.dims())
             ->shape.compatible_with(declared_.with_size(0, -1))) {
      fail("cannot write {} {} to {}.", name(2), described(*kind), to_string(node_.inputs[0]));
    }
    accepted_ = kind;
    element_to_write(heap(), input(0), index) = std::move(input(2));
    return std::move(input(0));
  }

  Datum list_of_list() {
    Datum list;
    element_to_write(heap(), list, count_from(0, "index")) = std::move(input(1));
    return list;
  }

  Datum pick() {
    const Datum* element = find_element(input(0), index_into_list());
    const Kind* like = input(2).kind();
    if (element == nullptr) return like == nullptr ? Datum() : zeros(like);
    if (element->kind() != like) fail("the element is not like {}.", name(2));
    return *element;
  }

  Datum erase() {
    const int64_t index = index_into_list();
    if (find_element(input(0), index) != nullptr) element_to_write(heap(), input(0), index).reset();
    return std::move(input(0));
  }

  Datum fill() {
    Datum filler;
    int64_t index = first_stored(input(1));
    for (const Datum& like : stored(input(1))) {
      if (like.kind() != nullptr && find_element(input(0), index) == nullptr) {
        if (filler.kind() != like.kind()) filler = zeros(like.kind());
        element_to_write(heap(), input(0), index) = filler;
      }
      ++index;
    }
    return std::move(input(0));
  }

  Datum split() {
    const Datum& whole = input(0);
    const std::span<const int64_t> dims = whole.kind()->shape.dims();
    if (dims.empty()) fail("{} is a scalar, so it has no axis 0.", name(0));
    const Kind* kind = kind_of(whole.kind()->dtype, {}, dims.subspan(1));
    Datum list = make_list(heap(), dims[0]);
    for (int64_t i = 0; i < dims[0]; ++i) {
      element_to_write(heap(), list, i) = {whole.chunk(), whole.data() + i * kind->bytes, kind};
    }
    return list;
  }

  Datum cut() {
    const Datum& whole = input(0);
    Datum list;
    int64_t index = first_stored(input(1)), offset = 0;
    for (const Datum& like : stored(input(1))) {
      if (const Kind* kind = like.kind()) {
        if (kind->dtype != whole.kind()->dtype || offset + kind->bytes > whole.kind()->bytes) {
          fail("{} is too short for the elements of {}.", name(0), name(1));
        }
        element_to_write(heap(), list, index) = {whole.chunk(), whole.data() + offset, kind};
        offset += kind->bytes;
      }
      ++index;
    }
    return list;
  }

  Datum stack() {
    const int64_t length = std::max<int64_t>(length_of(input(0)), 0);
    const DType dtype = node_.outputs[0].dtype;
    if (length == 0) {
      if (!declared_.has_rank() || !declared_.with_size(0, 0).is_known()) {
        fail("{} is empty, and the shape of its elements is unknown. Give it an element_shape.",
             name(0));
      }
      return zeros(workspace_.kind(dtype, declared_.with_size(0, 0)));
    }
    const Kind* each = written(0).kind();
    for (int64_t i = 1; i < length; ++i) expect_like(each, written(i), i);
    const Kind* kind = kind_of(dtype, {length}, each->shape.dims());
    if (!kind->shape.compatible_with(declared_)) {
      fail("it gives {}, but {} was expected.", described(*kind), declared_);
    }
    Datum whole = new_tensor(kind);
    for (int64_t i = 0; i < length; ++i) copy_into(whole, i * each->bytes, written(i));
    return whole;
  }

  void expect_like(const Kind* each, const Datum& element, int64_t index) const {
    if (element.kind() == each) return;
    fail("element {} of {} is {}, but the others are {}.", index, name(0),
         element.kind() != nullptr ? described(*element.kind()) : "a list", described(*each));
  }

  Datum join() {
    const std::span<const int64_t> sizes = sizes_from(1);
    if (sizes.empty()) fail("the shape {} must have an axis 0.", name(1));
    const DType dtype = node_.outputs[0].dtype;
    const Kind* each = kind_of(dtype, {}, sizes.subspan(1));
    Datum whole = new_tensor(kind_of(dtype, {}, sizes));
    for (int64_t i = 0; i < sizes[0]; ++i) {
      if (const Datum* element = find_element(input(0), i)) {
        expect_like(each, *element, i);
        copy_into(whole, i * each->bytes, *element);
      } else if (dtype != DType::kString) {
        std::memset(whole.data() + i * each->bytes, 0, each->bytes);
      }
    }
    return whole;
  }

  Datum concat() {
    const std::span<const int64_t> row = sizes_from(1);
    int64_t rows = 0;
    for (const Datum& part : stored(input(0))) {
      if (part.is_absent()) continue;
      const Kind* kind = part.kind();
      if (kind == nullptr || kind->shape.rank() == 0 ||
          !std::ranges::equal(kind->shape.dims().subspan(1), row)) {
        fail("an element of {} does not have rows of the shape {}.", name(0), listed(row));
      }
      expect_dtype(*kind);
      rows += kind->shape[0];
    }
    Datum whole = new_tensor(kind_of(node_.outputs[0].dtype, {rows}, row));
    int64_t offset = 0;
    for (const Datum& part : stored(input(0))) {
      if (part.is_absent()) continue;
      copy_into(whole, offset, part);
      offset += part.kind()->bytes;
    }
    return whole;
  }

  Rule rule_;
  Shape declared_;                  // The output's, as the graph knows it.
  const Kind* accepted_ = nullptr;  // The last element that was checked against that.
  Dims dims_, sizes_;               // Kept for their memory.
};

}  // namespace

std::unique_ptr<Task> make_list_task(Workspace& workspace, const Request& request,
                                     int32_t position) {
  return std::make_unique<ListTask>(workspace, request, position);
}

}  // namespace ebb::staged
