// Tensors while a network is imported. Each value is either known, or a place in what some layer
// will compute. Moving values about is then the same work for both: it folds constants, and costs
// the imported network nothing until arithmetic needs a layout that no strided view gives.
#pragma once

#include <neuma/base/error.h>
#include <neuma/base/function_ref.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace neuma::nn::onnx {

using Int = std::int64_t;
using Ints = std::vector<Int>;

/// The product of the sizes. Too many axes or values, or a negative size, are refused.
Int size_of(const Ints& shape);
std::string text_of(const Ints& shape);
/// The steps of a row-major layout.
Ints dense_steps(const Ints& shape);
/// 0, 1, ..., count - 1
Ints counting(Int count);
/// The shape that two broadcast to, as in NumPy.
Ints broadcast(const Ints& a, const Ints& b);
/// Items `first` to `end` of a list, and two lists end to end.
Ints part(const Ints& list, Int first, Int end);
Ints operator+(Ints a, const Ints& b);
/// The order that undoes a permutation.
Ints inverse(const Ints& order);

/// A number, or a place. Places take the bits of negative NaNs.
class Element {
 public:
  Element(double number = 0)
      : bits_(std::bit_cast<std::uint64_t>(std::isnan(number) ? NAN : number)) {}
  Element(Int source, Int offset) : bits_(places | source << 32 | offset) {}

  bool is_known() const { return bits_ < places; }
  double number() const { return std::bit_cast<double>(bits_); }
  Int source() const { return static_cast<Int>((bits_ - places) >> 32); }
  Int offset() const { return static_cast<Int>(bits_ & 0xFFFFFFFF); }
  bool operator==(const Element&) const = default;

 private:
  static constexpr std::uint64_t places = std::uint64_t{0xFFF8} << 48;
  std::uint64_t bits_;
};

/// A network computes with floats alone; the type says what they stand for.
enum class Type { real, whole, truth };

/// A strided view, as in NumPy: of a list of elements, or else of the value `source` of the graph.
struct Lazy {
  Ints shape, steps;
  Int start = 0, source = -1;
  std::shared_ptr<const std::vector<Element>> elements;
  bool is_known = false;  // Whether all the elements are.
  Type type = Type::real;

  Lazy(double number = 0);
  Lazy(const Ints& sizes, std::vector<Element> values, Type of = Type::real);
  /// All of a value of the graph, row-major.
  static Lazy of_source(Int value, const Ints& sizes);

  Int rank() const { return std::ssize(shape); }
  Int size() const { return size_of(shape); }
  /// Negative axes count from the end.
  Int size(Int axis) const { return shape[checked(axis)]; }
  Int checked(Int axis) const;
  bool is_dense() const;
  Element at(Int place) const { return elements ? (*elements)[place] : Element(source, place); }

  // These only change the view.
  Lazy permuted(const Ints& order) const;
  Lazy moved(Int axis, Int to) const;
  Lazy sliced(Int axis, Int first, Int count, Int step = 1) const;
  /// One index of an axis, which goes.
  Lazy picked(Int axis, Int index) const;
  Lazy with_axis(Int axis) const;
  Lazy broadcast_to(const Ints& sizes) const;
  /// With a size of 1 on each axis along which it only repeats.
  Lazy without_repeats() const;
  /// `count` windows along an axis, whose taps become a new last axis.
  Lazy windows(Int axis, Int count, Int stride, Int taps, Int dilation) const;
};

/// Bounds the time and memory that a file can ask for.
class Budget {
 public:
  explicit Budget(Int values) : limit_(values), left_(values), weights_left_(values) {}
  void take(Int values);
  /// A file with more weights may do more with them.
  void take_weights(Int values);

 private:
  Int limit_, left_, weights_left_;
};

/// What has to visit each element of a tensor.
class Movement : public Budget {
 public:
  using Budget::Budget;

  /// In row-major order.
  std::vector<Element> flat(const Lazy& x);
  Lazy generated(const Ints& shape, FunctionRef<Element(Int)> element);
  Lazy reshaped(const Lazy& x, const Ints& shape);
  Lazy joined(std::span<const Lazy> parts, Int axis);
  /// The given indices of one axis; `fill` where one is negative.
  Lazy taken(const Lazy& x, Int axis, const Ints& indices, Element fill = {});
  /// The same tensor as known, or as a view of one source, if it is either.
  Lazy simplified(const Lazy& x);
};

}  // namespace neuma::nn::onnx
