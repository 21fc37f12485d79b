// Arithmetic on lazy tensors. What is known is computed now; the rest becomes layers, mostly those
// of layers/strided.h. Each result lies in memory in the order of its largest operand.
#pragma once

#include <neuma/nn/exchange/lazy_tensor.h>
#include <neuma/nn/layers/strided.h>
#include <neuma/nn/model.h>

namespace neuma::nn::onnx {

using strided::Formula;

class Lowering : public Movement {
 public:
  /// A layer, and its weights in the order in which it declares them.
  struct Step {
    AnyLayer layer;
    Ints inputs;
    std::vector<std::vector<float>> weights;
  };

  using Movement::Movement;

  /// Inputs come before all else.
  Lazy input(const Ints& shape);

  /// The operands broadcast.
  Lazy map(Formula formula, const Lazy& a, const Lazy& b = 0.0);
  Lazy add(const Lazy& a, const Lazy& b) { return map(Formula::add, a, b); }
  Lazy subtract(const Lazy& a, const Lazy& b) { return map(Formula::subtract, a, b); }
  Lazy multiply(const Lazy& a, const Lazy& b) { return map(Formula::multiply, a, b); }
  Lazy divide(const Lazy& a, const Lazy& b) { return map(Formula::divide, a, b); }
  Lazy less(const Lazy& a, const Lazy& b) { return map(Formula::less, a, b); }
  Lazy equal(const Lazy& a, const Lazy& b) { return map(Formula::equal, a, b); }
  Lazy where(const Lazy& condition, const Lazy& yes, const Lazy& no);
  Lazy apply(Function f, const Lazy& x, double alpha = 0);
  /// For known operands.
  Lazy computed(const Lazy& a, const Lazy& b, FunctionRef<double(double, double)> f);

  /// The sum of a b over the last `depth` axes, or with `Formula::maximum` the largest.
  Lazy fold(Formula formula, const Lazy& a, const Lazy& b, Int depth);
  /// [rows..., depth...] and [columns, depth...] give [rows..., columns].
  Lazy product(const Lazy& x, const Lazy& weights);
  /// As NumPy's matmul, for ranks from 2. No operand counts as weights, so none is ever quantized.
  Lazy matmul(const Lazy& a, const Lazy& b);

  /// Row-major in one source, with these many values of `fill` before and after each axis.
  Lazy padded(const Lazy& x, const Ints& before, const Ints& after, double fill = 0);
  Lazy dense(const Lazy& x) { return padded(x, Ints(x.rank()), Ints(x.rank())); }
  /// Gives the inputs to a layer as [rows, last axis]. Its output has that shape.
  Lazy layer(AnyLayer layer, std::span<const Lazy> inputs, std::span<const Lazy> weights,
             const Ints& shape);

  /// The network whose output is the values of these tensors, end to end.
  Model finish(std::span<const Lazy> outputs);

 private:
  struct Loops;

  Lazy viewed(const Lazy& x);
  Lazy packed(const Lazy& x);
  Int whole_source(const Lazy& x);
  Lazy emit(Step step, const Ints& shape);
  Lazy emit_nest(AnyLayer layer, const Loops& loops, const std::vector<Lazy>& operands);
  Lazy emit_map(Formula formula, const Lazy& a, const Lazy& b);
  Lazy copied(const Lazy& x, const Ints& shape, Int start);
  std::vector<float> floats(const Lazy& x);

  std::vector<Shape> shapes_;  // Of the inputs, and then of each step.
  std::vector<Step> steps_;
};

/// Leaves out the steps that the last does not need, and lets a step also do the work of the next
/// where that costs nothing: an activation, or a bias and a scale for each column of a product.
void tighten(std::vector<Lowering::Step>& steps, std::span<const Shape> shapes);

/// The table of a `strided::Copy` for these elements. It adds the sources that it needs to the
/// step's inputs, and gives it its weights.
void plan_copy(Lowering::Step& step, std::span<const Element> elements);
/// The same for one view of a source, which goes to `start` with the given steps.
void plan_copy(Lowering::Step& step, const Lazy& view, const Ints& steps, Int start);
/// A known element as a weight. Model files hold no infinity, so that becomes the largest float.
float stored(Element element);
/// Without loops of one turn, and with neighbours joined where one continues the other.
std::vector<strided::Loop> merged(std::span<const strided::Loop> loops);

}  // namespace neuma::nn::onnx
