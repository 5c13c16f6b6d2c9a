// What op functions accept as an operand.
#pragma once

#include <initializer_list>
#include <variant>
#include <vector>

#include "ebb/graph.h"

namespace ebb {

/// An operand: an Output, a Tensor, a literal, or a braced list of these (`{batch, 28, 28}`).
/// Literals join their neighbour's graph and take its dtype (as indices, axes or shapes they are
/// integers); alone, they keep their C++ type. `int_tensor * 0.5` is an error, not a truncation.
/// An Output or a Tensor always keeps its dtype. The items of a list must have one shape.
class Input {
 public:
  /// An entry of a braced list. Not Input itself, or compilers would disagree on whether `{x}` is x
  /// or a list of one.
  struct Item {
    Item(const Output& output) : content_(output) {}
    Item(const Tensor& tensor);
    template <Literal T>
    Item(T literal) : content_(Numbers{scalar(std::move(literal))}) {}
    Item(std::initializer_list<Item> nested) : content_(std::vector<Item>(nested)) {}

   private:
    friend class Input;
    friend struct detail::Access;
    struct Numbers {
      Tensor values;
    };
    explicit Item(const std::vector<int64_t>& items);

    std::variant<Output, Tensor, Numbers, std::vector<Item>> content_;
  };

  Input(const Output& output) : item_(output) {}
  Input(const Tensor& tensor) : item_(tensor) {}
  template <Literal T>
  Input(T literal) : item_(std::move(literal)) {}
  Input(std::initializer_list<Item> items) : item_(items) {}
  Input(const std::vector<int64_t>& items) : item_(items) {}
  Input(const Shape& sizes) : item_(sizes.to_vector()) {}

 private:
  friend struct detail::Access;

  template <Literal T>
  static Tensor scalar(T literal) {
    if constexpr (Element<T>) {
      return Tensor(std::move(literal));
    } else if constexpr (std::is_floating_point_v<T>) {
      return Tensor(static_cast<double>(literal));
    } else if constexpr (sizeof(T) < sizeof(int32_t)) {
      return Tensor(static_cast<int32_t>(literal));
    } else if constexpr (std::is_signed_v<T>) {
      return Tensor(static_cast<int64_t>(literal));
    } else {
      return unsigned_scalar(literal);
    }
  }
  static Tensor unsigned_scalar(uint64_t literal);

  Item item_;
};

}  // namespace ebb
