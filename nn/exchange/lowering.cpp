#include <neuma/base/math.h>
#include <neuma/nn/exchange/lowering.h>

#include <algorithm>
#include <cfloat>

namespace neuma::nn::onnx {
namespace {

using strided::Loop;
using strided::Nest;

/// Before `tighten`, which leaves far fewer.
constexpr std::size_t most_steps = 1 << 15;

double evaluate(Formula formula, double a, double b) {
  switch (formula) {
    case Formula::copy: return a;
    case Formula::add: return a + b;
    case Formula::subtract: return a - b;
    case Formula::multiply: return a * b;
    case Formula::divide: return a / b;
    case Formula::maximum: return std::max(a, b);
    case Formula::minimum: return std::min(a, b);
    case Formula::less: return a < b ? 1 : 0;
    case Formula::equal: return a == b ? 1 : 0;
    case Formula::prelu: return a > 0 ? a : a * b;
    case Formula::clip: return std::min(std::max(a, 0.0), b);
    case Formula::hard_swish: return a * std::clamp(a / 6 + 0.5, 0.0, 1.0);
    case Formula::mask: return b != 0 ? a : 0;
    case Formula::round: return std::nearbyint(a);
    case Formula::sine: return std::sin(a + math::pi * b);
    case Formula::arctangent: return std::atan(a);
    case Formula::erf: break;
  }
  return std::erf(a);
}

double evaluate(Function f, double x, double alpha) {
  switch (f) {
    case Function::sigmoid: return 1 / (1 + std::exp(-x));
    case Function::tanh: return std::tanh(x);
    case Function::relu: return std::max(x, 0.0);
    case Function::gelu: return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    case Function::silu: return x / (1 + std::exp(-x));
    case Function::leaky_relu: return x > 0 ? x : alpha * x;
    case Function::elu: return x > 0 ? x : alpha * std::expm1(x);
    case Function::exp: return std::exp(x);
    case Function::log: return std::log(x);
    case Function::sqrt: return std::sqrt(x);
    case Function::abs: return std::abs(x);
    case Function::negate: break;
  }
  return -x;
}

/// Axes `first` to `end`, the one with the longest step first.
Ints by_steps(const Ints& steps, Int first, Int end) {
  Ints order = part(counting(end), first, end);
  std::ranges::stable_sort(order, std::ranges::greater(), [&](Int axis) {
    return steps[axis] == 0 ? INT64_MAX : std::abs(steps[axis]);
  });
  return order;
}

/// [rows, last axis], or as near to that as a layer's limits allow.
Shape as_matrix(const Ints& shape) {
  const auto size = static_cast<std::size_t>(size_of(shape));
  std::size_t columns = 1;
  for (Int axis = std::ssize(shape); axis-- > 0 && (columns == 1 || size / columns > 1 << 24);)
    columns *= shape[axis];
  return size == columns ? Shape{size} : Shape{size / columns, columns};
}

Integers integers_of(const Shape& shape) {
  Integers sizes;
  for (const std::size_t size : shape) sizes.push(static_cast<Int>(size));
  return sizes;
}

}  // namespace

float stored(Element element) {
  if (std::isnan(element.number())) fail("one of its constants is NaN");
  return static_cast<float>(std::clamp<double>(element.number(), -FLT_MAX, FLT_MAX));
}

/// The loops of a `Nest` over the axes of its operands, the last `summed` of which add up.
struct Lowering::Loops {
  Ints shape;  // Of the output.
  std::vector<Loop> kept, depth;

  Loops(const Lazy& a, const Lazy& b, Int summed) : shape(part(a.shape, 0, a.rank() - summed)) {
    const Ints steps = dense_steps(shape);
    for (Int axis = 0; axis < a.rank(); ++axis) {
      const bool is_kept = axis < std::ssize(shape);
      (is_kept ? kept : depth)
          .push_back({a.shape[axis], is_kept ? steps[axis] : 0, a.steps[axis], b.steps[axis]});
    }
    kept = merged(kept);
    depth = merged(depth);
    while (kept.size() < 2) kept.insert(kept.begin(), Loop());
  }
  bool fit() const { return kept.size() + depth.size() <= Nest::most_loops; }
};

Lazy Lowering::input(const Ints& shape) {
  shapes_.push_back({static_cast<std::size_t>(size_of(shape))});
  return Lazy::of_source(std::ssize(shapes_) - 1, shape);
}

std::vector<float> Lowering::floats(const Lazy& x) {
  const std::vector<Element> elements = flat(x);
  std::vector<float> values(elements.size());
  std::ranges::transform(elements, values.begin(), stored);
  return values;
}

Lazy Lowering::emit(Step step, const Ints& shape) {
  if (steps_.size() == most_steps) fail("it needs more than ", most_steps, " operations");
  std::vector<Shape> inputs;
  std::vector<Parameter> parameters;
  for (const Int value : step.inputs) inputs.push_back(shapes_[value]);
  shapes_.push_back(step.layer->build(inputs, parameters));
  std::erase_if(step.weights, [](const std::vector<float>& array) { return array.empty(); });
  steps_.push_back(std::move(step));
  return Lazy::of_source(std::ssize(shapes_) - 1, shape);
}

/// x within zeros, in a tensor of that shape.
Lazy Lowering::copied(const Lazy& x, const Ints& shape, Int start) {
  strided::Copy copy;
  copy.settings = {.shape = integers_of(as_matrix(shape)), .clears = shape != x.shape};
  Step step{copy};
  x.elements ? plan_copy(step, flat(x)) : plan_copy(step, x, dense_steps(shape), start);
  return emit(std::move(step), shape);
}

Lazy Lowering::padded(const Lazy& x, const Ints& before, const Ints& after, double fill) {
  Ints shape = x.shape;
  for (Int axis = 0; axis < x.rank(); ++axis) shape[axis] += before[axis] + after[axis];
  Lazy y = simplified(x);
  if (size_of(shape) == 0 || (shape == x.shape && !y.elements && y.is_dense())) return y;
  const Ints steps = dense_steps(shape);
  Int start = 0;
  for (Int axis = 0; axis < x.rank(); ++axis) {
    start += before[axis] * steps[axis];
    if ((!y.elements && fill == 0) || shape[axis] == x.shape[axis]) continue;
    take(shape[axis]);
    y = taken(y, axis, Ints(before[axis], -1) + counting(x.shape[axis]) + Ints(after[axis], -1),
              fill);
  }
  return copied(y, shape, start);
}

/// Known, or a view of one source. A copy keeps neighbours in memory side by side.
Lazy Lowering::viewed(const Lazy& any) {
  const Lazy x = simplified(any.without_repeats());
  if (x.is_known || !x.elements) return x.broadcast_to(any.shape);
  Int middle = x.start;
  for (Int axis = 0; axis < x.rank(); ++axis) middle += (x.shape[axis] - 1) / 3 * x.steps[axis];
  Ints distances(x.rank());
  for (Int axis = 0; axis < x.rank(); ++axis) {
    const Element a = x.at(middle), b = x.at(middle + (x.shape[axis] > 1 ? x.steps[axis] : 0));
    if (!a.is_known() && !b.is_known() && a.source() == b.source())
      distances[axis] = b.offset() - a.offset();
  }
  Ints order = by_steps(distances, 0, x.rank());
  if (x.shape[order.back()] < 16 && distances[order.back()] != 1) order = counting(x.rank());
  return dense(x.permuted(order)).permuted(inverse(order)).broadcast_to(any.shape);
}

Lazy Lowering::emit_nest(AnyLayer layer, const Loops& loops, const std::vector<Lazy>& operands) {
  Step step{std::move(layer), {}, {{}}};
  Nest::Settings& s = step.layer.as<Nest>()->settings;
  std::vector<float>& constants = step.weights[0];
  for (const Lazy& x : operands) {
    if (x.is_known) {
      s.sources.push(strided::own_constants);
      s.starts.push(std::ssize(constants) + x.start);
      for (const Element element : *x.elements) constants.push_back(stored(element));
      continue;
    }
    if (step.inputs.empty() || step.inputs[0] != x.source) step.inputs.push_back(x.source);
    s.sources.push(std::ssize(step.inputs) - 1);
    s.starts.push(x.start);
  }
  if (!loops.fit()) fail("it needs more than ", Nest::most_loops, " nested loops");
  for (const std::vector<Loop>* some : {&loops.kept, &loops.depth}) {
    for (const Loop& loop : *some) {
      s.loops.push(loop.count);
      s.y.push(loop.y);
      s.a.push(loop.a);
      s.b.push(loop.b);
    }
  }
  s.shape = integers_of(as_matrix(loops.shape));
  s.depth = loops.depth.size();
  s.constants = constants.size();
  return emit(std::move(step), loops.shape);
}

/// Known values lie in the order of their axes, once each, and with nothing else.
Lazy Lowering::packed(const Lazy& x) {
  if (!x.is_known) return x;
  const Lazy once = x.without_repeats();
  return Lazy(once.shape, flat(once)).broadcast_to(x.shape);
}

Lazy Lowering::computed(const Lazy& a, const Lazy& b, FunctionRef<double(double, double)> f) {
  const Ints shape = broadcast(a.shape, b.shape);
  const Lazy u = a.broadcast_to(shape), v = b.broadcast_to(shape);
  const Ints once = broadcast(u.without_repeats().shape, v.without_repeats().shape);
  std::vector<Element> values = flat(u.without_repeats().broadcast_to(once));
  const std::vector<Element> others = flat(v.without_repeats().broadcast_to(once));
  const bool is_real = a.type == Type::real || b.type == Type::real;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double y = f(values[i].number(), others[i].number());
    values[i] = is_real && std::abs(y) <= FLT_MAX ? static_cast<float>(y) : y;
  }
  return Lazy(once, std::move(values), is_real ? Type::real : Type::whole).broadcast_to(shape);
}

Lazy Lowering::emit_map(Formula formula, const Lazy& a, const Lazy& b) {
  const auto extent = [](const Lazy& x) { return x.is_known ? 0 : x.without_repeats().size(); };
  const Lazy& lead = extent(a) >= extent(b) ? a : b;
  const Ints order =
      extent(lead) < lead.size() ? counting(a.rank()) : by_steps(lead.steps, 0, a.rank());
  Lazy u = packed(a.permuted(order)), v = packed(b.permuted(order));
  if (!Loops(u, v, 0).fit()) std::tie(u, v) = std::pair{dense(u), dense(v)};
  strided::Map map;
  map.settings.formula = formula;
  return emit_nest(map, Loops(u, v, 0), {u, v}).permuted(inverse(order));
}

Lazy Lowering::map(Formula formula, const Lazy& first, const Lazy& second) {
  const Ints shape = broadcast(first.shape, second.shape);
  Lazy a = viewed(first).broadcast_to(shape), b = viewed(second).broadcast_to(shape);
  if (a.is_known && b.is_known)
    return computed(a, b, [&](double u, double v) { return evaluate(formula, u, v); });
  const bool adds = formula == Formula::add || formula == Formula::subtract;
  const bool scales = formula == Formula::multiply || formula == Formula::divide;
  if (a.is_known && (formula == Formula::add || formula == Formula::multiply))
    return map(formula, b, a);
  const bool is_scalar = b.is_known && b.without_repeats().size() == 1;
  if (is_scalar && (adds || scales) && b.at(b.start).number() == (adds ? 0 : 1)) return a;
  if (is_scalar && formula == Formula::prelu)
    return apply(Function::leaky_relu, a, b.at(b.start).number());
  return emit_map(formula, a, b);
}

Lazy Lowering::where(const Lazy& condition, const Lazy& yes, const Lazy& no) {
  const Ints shape = broadcast(condition.shape, broadcast(yes.shape, no.shape));
  const Lazy c = viewed(condition);
  if (!c.is_known) return add(map(Formula::mask, yes, c), map(Formula::mask, no, equal(c, 0.0)));
  const std::vector<Element> choices = flat(c.broadcast_to(shape));
  const std::vector<Element> a = flat(yes.broadcast_to(shape)), b = flat(no.broadcast_to(shape));
  return generated(shape, [&](Int i) { return choices[i].number() != 0 ? a[i] : b[i]; });
}

Lazy Lowering::apply(Function f, const Lazy& any, double alpha) {
  Lazy x = viewed(any);
  if (x.is_known) return computed(x, 0.5, [&](double u, double) { return evaluate(f, u, alpha); });
  // On all of the source, the step that makes that can apply it.
  const Shape all = shapes_[x.source];
  const bool takes_all = 4 * x.size() >= 3 * static_cast<Int>(all.elements());
  const Lazy from = takes_all ? Lazy::of_source(x.source, Ints(all.begin(), all.end())) : x;
  Lazy y = emit_map(Formula::copy, from, from);
  Nest::Settings& s = steps_.back().layer.as<Nest>()->settings;
  s.then = static_cast<strided::Then>(static_cast<int>(f) + 1);
  s.alpha = std::clamp(stored(alpha), -1e37F, 1e37F);
  x.source = y.source;
  return takes_all ? x : y;
}

Lazy Lowering::fold(Formula formula, const Lazy& first, const Lazy& second, Int depth) {
  const Ints all = broadcast(first.shape, second.shape);
  const Int rank = std::ssize(all) - depth, terms = size_of(part(all, rank, rank + depth));
  const Lazy a = viewed(first).broadcast_to(all), b = viewed(second).broadcast_to(all);
  const bool is_sum = formula != Formula::maximum;
  if (a.is_known && b.is_known) {
    const std::vector<Element> u = flat(a), v = flat(b);
    return generated(part(all, 0, rank), [&](Int i) {
      double total = is_sum ? 0 : -INFINITY;
      for (Int k = i * terms; k < (i + 1) * terms; ++k) {
        const double term = u[k].number() * v[k].number();
        total = is_sum ? total + term : std::max(total, term);
      }
      return Element(total);
    });
  }
  if (a.is_known) return fold(formula, b, a, depth);
  if (terms == 1) return reshaped(multiply(a, b), part(all, 0, rank));
  const Ints kept = by_steps(a.steps, 0, rank), order = kept + by_steps(a.steps, rank, a.rank());
  // Constants lie side by side along the lanes, as a does.
  const bool along_depth = a.steps[order.back()] == 1;
  const Ints laid = along_depth ? order : part(order, rank, a.rank()) + kept;
  Lazy u = a.permuted(order), v = packed(b.permuted(laid)).permuted(inverse(laid)).permuted(order);
  if (Loops(u, v, depth).depth.size() > 2)
    return fold(formula, fold(formula, u, v, depth - 1), 1.0, 1).permuted(inverse(kept));
  if (std::cmp_greater(terms, shapes_[u.source].elements())) u = dense(u);  // It repeats values.
  if (!Loops(u, v, depth).fit()) std::tie(u, v) = std::pair{dense(u), dense(v)};
  strided::Fold layer;
  layer.settings.formula = formula;
  return emit_nest(layer, Loops(u, v, depth), {u, v}).permuted(inverse(kept));
}

Lazy Lowering::product(const Lazy& any, const Lazy& any_weights) {
  Lazy x = simplified(any);
  const Lazy weights = simplified(any_weights);
  const Int depth = weights.rank() - 1, rank = x.rank() - depth, columns = weights.size(0);
  if (rank < 0 || part(x.shape, rank, x.rank()) != part(weights.shape, 1, depth + 1))
    fail("the shapes ", text_of(x.shape), " and ", text_of(weights.shape), " do not fit");
  const Ints rows = part(x.shape, 0, rank);
  if (x.is_known || !weights.is_known || weights.size() == 0) {
    const Int terms = size_of(part(weights.shape, 1, depth + 1));
    return reshaped(matmul(reshaped(x, {size_of(rows), terms}),
                           reshaped(weights, {columns, terms}).moved(0, 1)),
                    rows + Ints{columns});
  }
  if (x.elements || std::ranges::any_of(x.steps, [](Int step) { return step < 0; }) ||
      std::cmp_greater(weights.size() / columns, shapes_[x.source].elements()))
    x = dense(x);

  // Rows and terms follow x's order in memory. The columns are a loop of their own.
  const Ints kept = by_steps(x.steps, 0, rank), summed = by_steps(x.steps, rank, x.rank());
  Ints weight_order = {0};
  for (const Int axis : summed) weight_order.push_back(axis - rank + 1);
  const Lazy a = x.permuted(kept + summed);
  Lazy none = a;
  none.steps.assign(a.rank(), 0);
  Loops loops(a, none, depth);
  if (loops.kept[0].count == 1) loops.kept.erase(loops.kept.begin());
  if (loops.depth.empty()) loops.depth = {{1, 0, 1}};
  if (loops.kept.back().count < 24)
    std::swap(loops.kept.back(), *std::ranges::max_element(loops.kept, {}, &Loop::count));
  for (Loop& loop : loops.kept) loop.y = std::max<Int>(loop.y, 1) * columns;
  loops.kept.push_back({columns, 1});
  loops.shape.push_back(columns);
  if (!loops.fit() || loops.depth.size() > 4) return product(dense(x), weights);
  const Lazy y = emit_nest(strided::MatMul(), loops, {a});
  steps_.back().weights = {floats(weights.permuted(weight_order)), std::vector<float>(columns)};
  return y.permuted(inverse(kept) + Ints{rank});
}

Lazy Lowering::matmul(const Lazy& first, const Lazy& second) {
  Lazy a = simplified(first), b = simplified(second);
  const Int rows = a.size(-2), depth = a.size(-1), columns = b.size(-1);
  if (b.size(-2) != depth)
    fail("the shapes ", text_of(a.shape), " and ", text_of(b.shape), " do not fit");
  if ((a.is_known && b.is_known) || a.size() == 0 || b.size() == 0 || depth == 1 || columns == 1)
    return fold(Formula::add, a.with_axis(-2), b.moved(-1, -2).with_axis(-3), 1);
  const Ints outer = broadcast(part(a.shape, 0, a.rank() - 2), part(b.shape, 0, b.rank() - 2));
  const auto as_rows = [&](const Lazy& x, bool may_transpose) {
    if (x.is_known) return Lazy(x.shape, flat(x));
    const Int along = x.steps.back(), across = x.steps.end()[-2];
    const bool fits = (along == 1 && across >= 0) || (may_transpose && across == 1 && along >= 0);
    return fits && !x.elements ? x : dense(x);
  };
  a = as_rows(a, false).broadcast_to(outer + Ints{rows, depth});
  b = as_rows(b, true).broadcast_to(outer + Ints{depth, columns});
  Loops loops(a.picked(-1, 0).picked(-1, 0), b.picked(-1, 0).picked(-1, 0), 0);
  for (Loop& loop : loops.kept) loop.y *= rows * columns;
  loops.kept.push_back({rows, columns, a.steps.end()[-2]});
  loops.kept = merged(loops.kept);
  if (rows == 1) loops.kept.push_back({1, columns});
  loops.kept.push_back({columns, 1, 0, b.steps.back()});
  loops.depth = {{depth, 0, 1, b.steps.end()[-2]}};
  loops.shape = outer + Ints{rows, columns};
  return emit_nest(strided::MatMul(), loops, {a, b});
}

/// The value of the graph that is x and nothing else, as [rows, last axis].
Int Lowering::whole_source(const Lazy& any) {
  const Lazy x = dense(any);
  const auto size = static_cast<std::size_t>(x.size()), last = static_cast<std::size_t>(x.size(-1));
  if (shapes_[x.source].elements() == size && shapes_[x.source].back() == last) return x.source;
  const Int value = emit_map(Formula::copy, x, x).source;
  shapes_.back() = size == last ? Shape{size} : Shape{size / last, last};
  steps_.back().layer.as<Nest>()->settings.shape = integers_of(shapes_.back());
  return value;
}

Lazy Lowering::layer(AnyLayer layer, std::span<const Lazy> inputs, std::span<const Lazy> weights,
                     const Ints& shape) {
  if (size_of(shape) == 0) return {shape, {}};
  Step step{std::move(layer)};
  for (const Lazy& x : inputs) {
    if (x.size() == 0) fail("its input is empty");
    step.inputs.push_back(whole_source(x));
  }
  for (const Lazy& array : weights) step.weights.push_back(floats(array));
  return emit(std::move(step), shape);
}

Model Lowering::finish(std::span<const Lazy> outputs) {
  std::vector<Lazy> parts;
  for (const Lazy& y : outputs) parts.push_back(outputs.size() > 1 ? reshaped(y, {y.size()}) : y);
  Lazy all = parts.size() > 1 ? joined(parts, 0) : parts[0];
  if (all.elements) {
    // No weight may be infinite or NaN, so such outputs come from 1, -1 or 0 over 0.
    const Lazy odd = divide(dense({{3}, {1.0, -1.0, 0.0}}), 0.0);
    const std::vector<Element> values = flat(all);
    all = generated(all.shape, [&](Int i) {
      const double y = values[i].number();
      return !values[i].is_known() || std::isfinite(y) ? values[i]
                                                       : odd.at(y > 0   ? 0
                                                                : y < 0 ? 1
                                                                        : 2);
    });
  }
  all = dense(all.size() > 0 ? all : 0.0);
  const auto inputs = std::ssize(shapes_) - std::ssize(steps_);
  if (all.source < inputs || std::cmp_not_equal(shapes_[all.source].elements(), all.size()))
    all = copied(all, all.shape, 0);
  shapes_.resize(all.source + 1);
  steps_.erase(steps_.begin() + (all.source + 1 - inputs), steps_.end());
  tighten(steps_, shapes_);

  Graph graph;
  Arrays weights;
  for (Int value = 0; value < inputs; ++value) graph.input(shapes_[value]);
  for (Step& step : steps_) {
    graph.add(step.layer, {step.inputs.begin(), step.inputs.end()});
    const Graph::Node& node = graph.nodes().back();
    for (std::size_t n = 0; n < node.parameter_count; ++n) {
      const Parameter& parameter = graph.parameters()[node.first_parameter + n];
      weights.add(parameter.name, parameter.shape, step.weights[n]);
    }
    step.weights = {};
  }
  return {std::move(graph), weights};
}

}  // namespace neuma::nn::onnx
