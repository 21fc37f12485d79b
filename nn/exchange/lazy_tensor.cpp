#include <neuma/nn/exchange/lazy_tensor.h>
#include <neuma/nn/layers/strided.h>

#include <algorithm>
#include <numeric>

namespace neuma::nn::onnx {
namespace {

constexpr std::size_t most_axes = 16;

/// Calls `visit(place)` in row-major order, while it returns true.
template <class Visit>
bool for_places(const Lazy& x, Int axis, Int place, const Visit& visit) {
  if (axis == x.rank()) return visit(place);
  const Int count = x.shape[axis], step = x.steps[axis];
  const bool is_last = axis + 1 == x.rank();
  for (Int i = 0; i < count; ++i, place += step) {
    if (!(is_last ? visit(place) : for_places(x, axis + 1, place, visit))) return false;
  }
  return true;
}

/// The steps that give a view another shape, if any do. Each run of its axes that follow each other
/// in memory must hold whole new axes.
std::optional<Ints> steps_for(const Lazy& x, const Ints& shape) {
  Ints steps(shape.size());
  Int old = x.rank(), left = 1, step = 1;
  for (Int axis = std::ssize(shape); axis-- > 0;) {
    for (; left % shape[axis] != 0; left *= x.shape[old]) {
      if (x.shape[--old] == 1) continue;
      if (left == 1) step = x.steps[old];
      if (x.steps[old] != step * left) return std::nullopt;
    }
    steps[axis] = step;
    step *= shape[axis];
    left /= shape[axis];
  }
  return steps;
}

}  // namespace

Int size_of(const Ints& shape) {
  if (shape.size() > most_axes) fail("a tensor has more than ", most_axes, " axes");
  Int size = 1;  // Without the zeros, so that the other sizes of an empty tensor are bounded too.
  for (const Int each : shape) {
    if (each < 0) fail("the shape ", text_of(shape), " has a negative size");
    if (each > strided::most_values || (size *= std::max<Int>(each, 1)) > strided::most_values)
      fail("the shape ", text_of(shape), " is over the limit of ", strided::most_values, " values");
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : size;
}

std::string text_of(const Ints& shape) {
  std::vector<std::string> sizes;
  for (const Int size : part(shape, 0, std::min<Int>(std::ssize(shape), most_axes)))
    sizes.push_back(cat(size));
  return cat('[', join(sizes, ", "), ']');
}

Ints dense_steps(const Ints& shape) {
  size_of(shape);
  Ints steps(shape.size(), 1);
  for (Int axis = std::ssize(shape) - 1; axis > 0; --axis)
    steps[axis - 1] = steps[axis] * shape[axis];
  return steps;
}

Ints counting(Int count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Ints broadcast(const Ints& a, const Ints& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Ints shape = a;
  for (std::size_t i = 0; i < b.size(); ++i) {
    Int& size = shape[a.size() - b.size() + i];
    if (size == 1) size = b[i];
    if (b[i] != 1 && b[i] != size)
      fail("the shapes ", text_of(a), " and ", text_of(b), " do not broadcast");
  }
  size_of(shape);
  return shape;
}

Ints part(const Ints& list, Int first, Int end) {
  return {list.begin() + first, list.begin() + end};
}

Ints operator+(Ints a, const Ints& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Ints inverse(const Ints& order) {
  Ints places(order.size());
  for (Int i = 0; i < std::ssize(order); ++i) places[order[i]] = i;
  return places;
}

Lazy::Lazy(double number)
    : Lazy({}, {number}, number == std::floor(number) ? Type::whole : Type::real) {}

Lazy::Lazy(const Ints& sizes, std::vector<Element> values, Type of)
    : shape(sizes),
      steps(dense_steps(sizes)),
      elements(std::make_shared<const std::vector<Element>>(std::move(values))),
      is_known(std::ranges::all_of(*elements, [](Element e) { return e.is_known(); })),
      type(of) {}

Lazy Lazy::of_source(Int value, const Ints& sizes) {
  Lazy x(sizes, {});
  if (x.size() == 0) return x;
  x.elements = nullptr;
  x.is_known = false;
  x.source = value;
  return x;
}

Int Lazy::checked(Int axis) const {
  if (axis < -rank() || axis >= rank()) fail("the shape ", text_of(shape), " has no axis ", axis);
  return axis < 0 ? axis + rank() : axis;
}

bool Lazy::is_dense() const {
  const Ints dense = dense_steps(shape);
  for (Int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && steps[axis] != dense[axis]) return false;
  }
  return true;
}

Lazy Lazy::permuted(const Ints& order) const {
  if (std::ssize(order) != rank() || !std::ranges::is_permutation(order, counting(rank())))
    fail(text_of(order), " is no order of the axes of ", text_of(shape));
  Lazy y = *this;
  for (Int axis = 0; axis < rank(); ++axis) {
    y.shape[axis] = shape[order[axis]];
    y.steps[axis] = steps[order[axis]];
  }
  return y;
}

Lazy Lazy::moved(Int axis, Int to) const {
  Ints order = counting(rank());
  order.erase(order.begin() + checked(axis));
  order.insert(order.begin() + checked(to), checked(axis));
  return permuted(order);
}

Lazy Lazy::sliced(Int axis, Int first, Int count, Int step) const {
  axis = checked(axis);
  if (count == 1) step = 1;
  const auto is_inside = [&](Int i) { return i >= 0 && i < shape[axis]; };
  if (count < 0 || count > shape[axis] ||
      (count > 0 && !(is_inside(first) && is_inside(first + (count - 1) * step))))
    fail("axis ", axis, " of ", text_of(shape), " has no ", count, " values from index ", first);
  Lazy y = *this;
  y.shape[axis] = count;
  if (y.size() == 0) return {y.shape, {}, type};
  y.start += first * steps[axis];
  y.steps[axis] *= step;
  return y;
}

Lazy Lazy::picked(Int axis, Int index) const {
  Lazy y = sliced(axis, index, 1);
  y.shape.erase(y.shape.begin() + checked(axis));
  y.steps.erase(y.steps.begin() + checked(axis));
  return y;
}

Lazy Lazy::with_axis(Int axis) const {
  Lazy y = *this;
  y.shape.push_back(1);
  y.steps.push_back(0);
  y.size();
  return y.moved(-1, axis);
}

Lazy Lazy::broadcast_to(const Ints& sizes) const {
  if (broadcast(shape, sizes) != sizes)
    fail("the shape ", text_of(shape), " does not broadcast to ", text_of(sizes));
  if (size_of(sizes) == 0) return {sizes, {}, type};
  Lazy y = *this;
  y.shape = sizes;
  y.steps.assign(sizes.size(), 0);
  for (Int i = 1; i <= rank(); ++i) y.steps.end()[-i] = shape.end()[-i] > 1 ? steps.end()[-i] : 0;
  return y;
}

Lazy Lazy::without_repeats() const {
  Lazy y = *this;
  for (Int axis = 0; axis < rank() && size() > 0; ++axis) {
    if (steps[axis] == 0) y.shape[axis] = 1;
  }
  return y;
}

Lazy Lazy::windows(Int axis, Int count, Int stride, Int taps, Int dilation) const {
  if (count < 1 || (count - 1) * stride + (taps - 1) * dilation >= size(axis))
    fail("its window does not fit the shape ", text_of(shape));
  Lazy y = *this;
  y.shape.push_back(taps);
  y.steps.push_back(taps > 1 ? steps[axis] * dilation : 0);
  y.shape[axis] = count;
  y.steps[axis] *= count > 1 ? stride : 0;
  return y;
}

void Budget::take(Int values) {
  left_ -= values;
  if (left_ < 0)
    fail("its constants and its moves of values are over the limit of ", limit_, " values");
}

void Budget::take_weights(Int values) {
  weights_left_ -= values;
  if (weights_left_ < 0) fail("a model has at most ", limit_, " weights");
  left_ += 8 * values;
}

std::vector<Element> Movement::flat(const Lazy& x) {
  take(x.size());
  std::vector<Element> values;
  values.reserve(x.size());
  if (x.size() == 0) return values;
  for_places(x, 0, x.start, [&](Int place) {
    values.push_back(x.at(place));
    return true;
  });
  return values;
}

Lazy Movement::generated(const Ints& shape, FunctionRef<Element(Int)> element) {
  take(size_of(shape));
  std::vector<Element> values(size_of(shape));
  for (Int i = 0; i < std::ssize(values); ++i) values[i] = element(i);
  return {shape, std::move(values)};
}

Lazy Movement::reshaped(const Lazy& x, const Ints& shape) {
  if (size_of(shape) != x.size())
    fail("the shape ", text_of(x.shape), " cannot become ", text_of(shape));
  const std::optional<Ints> steps = x.size() > 0 ? steps_for(x, shape) : std::nullopt;
  if (!steps) return {shape, flat(x), x.type};
  Lazy y = x;
  y.shape = shape;
  y.steps = *steps;
  return y;
}

Lazy Movement::joined(std::span<const Lazy> parts, Int axis) {
  axis = parts[0].checked(axis);
  if (parts.size() == 1) return parts[0];
  Ints shape = parts[0].shape;
  shape[axis] = 0;
  for (const Lazy& x : parts) {
    Ints expected = shape;
    expected[axis] = x.size(axis);
    if (x.shape != expected)
      fail("the shapes ", text_of(parts[0].shape), " and ", text_of(x.shape), " cannot be joined");
    shape[axis] += x.shape[axis];
  }
  take(size_of(shape));
  std::vector<Element> values(size_of(shape));
  const Int row = size_of(part(shape, axis, std::ssize(shape)));
  Int column = 0;
  for (const Lazy& x : parts) {
    if (x.size() == 0) continue;
    const Int width = size_of(part(x.shape, axis, x.rank()));
    Int to = std::exchange(column, column + width), left = width;
    for_places(x, 0, x.start, [&](Int place) {
      values[to++] = x.at(place);
      if (--left == 0) to += row - (left = width);
      return true;
    });
  }
  return {shape, std::move(values), parts[0].type};
}

Lazy Movement::taken(const Lazy& x, Int axis, const Ints& indices, Element fill) {
  axis = x.checked(axis);
  const Int count = std::ssize(indices), step = count > 1 ? indices[1] - indices[0] : 1;
  bool is_slice = count > 0 && step != 0;
  for (Int i = 0; i < count; ++i) {
    if (indices[i] >= x.shape[axis])
      fail("axis ", axis, " of ", text_of(x.shape), " has no index ", indices[i]);
    is_slice = is_slice && indices[i] >= 0 && indices[i] == indices[0] + i * step;
  }
  if (is_slice) return x.sliced(axis, indices[0], count, step);
  Ints shape = x.shape;
  shape[axis] = count;
  take(size_of(shape));
  std::vector<Element> values;
  values.reserve(size_of(shape));
  if (x.size() == 0 || count == 0) return {shape, std::vector(size_of(shape), fill), x.type};
  Lazy outer = x;
  outer.shape.resize(axis);
  for_places(outer, 0, x.start, [&](Int row) {
    for (const Int index : indices) {
      for_places(x, axis + 1, row + index * x.steps[axis], [&](Int place) {
        values.push_back(index < 0 ? fill : x.at(place));
        return true;
      });
    }
    return true;
  });
  return {shape, std::move(values), x.type};
}

Lazy Movement::simplified(const Lazy& x) {
  if (x.is_known || !x.elements) return x;
  if (x.size() == 0) return {x.shape, {}, x.type};
  const Element first = x.at(x.start);
  if (first.is_known()) {
    const Lazy once = x.without_repeats(), copy(once.shape, flat(once), x.type);
    return copy.is_known ? copy.broadcast_to(x.shape) : x;
  }
  Lazy view = Lazy::of_source(first.source(), x.shape);
  view.start = first.offset();
  view.type = x.type;
  for (Int axis = 0; axis < x.rank(); ++axis)
    view.steps[axis] = x.shape[axis] > 1 ? x.at(x.start + x.steps[axis]).offset() - view.start : 0;
  const std::vector<Element> values = flat(x);
  auto next = values.begin();
  const auto agrees = [&](Int place) {
    return place >= 0 && place < strided::most_values && *next++ == view.at(place);
  };
  return for_places(view, 0, view.start, agrees) ? view : x;
}

}  // namespace neuma::nn::onnx
