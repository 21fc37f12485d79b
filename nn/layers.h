// Every built-in layer.
#pragma once

#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/arithmetic.h>
#include <neuma/nn/layers/attention.h>
#include <neuma/nn/layers/concatenate.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/embedding.h>
#include <neuma/nn/layers/norm.h>
#include <neuma/nn/layers/pool.h>
#include <neuma/nn/layers/recurrent.h>
#include <neuma/nn/layers/reduce.h>
#include <neuma/nn/layers/reshape.h>
#include <neuma/nn/layers/scatter.h>
#include <neuma/nn/layers/slice.h>
#include <neuma/nn/rewrites/projected_embedding.h>

namespace neuma::nn {

/// The list: calls `visit` with a specimen of each kind, which has its default settings. A size of
/// zero marks a setting that has no default.
template <class Visit>
void for_each_built_in(const Visit& visit) {
  visit(Dense(0));
  for (const Function f :
       {Function::sigmoid, Function::tanh, Function::relu, Function::gelu, Function::silu,
        Function::exp, Function::log, Function::sqrt, Function::abs, Function::negate})
    visit(Activation(f));
  visit(Activation(LeakyRelu()));
  visit(Activation(Elu()));
  visit(Prelu());
  visit(Softmax());
  visit(Dropout(0.5));
  visit(BatchNorm());
  visit(LayerNorm());
  for (const Cell cell : {Cell::elman, Cell::lstm, Cell::gru}) visit(Recurrent(cell, 0, {}));
  visit(Recurrent(Cell::lstm, 0, {.primed = true}));
  for (const Dimensions d : {Dimensions::one, Dimensions::two}) {
    for (const bool transposed : {false, true}) visit(Convolution(d, transposed, 0, 0, {}));
    for (const Pooling p : {Pooling::max, Pooling::average}) visit(Pool(p, d, 2, 0));
  }
  for (const Pooling p : {Pooling::max, Pooling::average}) visit(GlobalPool(p));
  visit(Embedding(0, 0));
  visit(ProjectedEmbedding(0, 0, 0));
  visit(Attention(0));
  visit(Flatten());
  visit(Unflatten(0));
  visit(Reshape(Integers()));
  visit(Transpose(Integers()));
  visit(Slice(0));
  visit(Pad(0, 0));
  visit(LastStep());
  for (const Reduction r : {Reduction::sum, Reduction::mean, Reduction::max, Reduction::min})
    visit(Reduce(r));
  visit(Concatenate());
  visit(Scatter(0));
  for (const Operator op : {Operator::add, Operator::subtract, Operator::multiply, Operator::divide,
                            Operator::maximum, Operator::minimum})
    visit(Arithmetic(op));
}

/// Calls `visit` with the layer as its own type, so `visit` must take every type of the list. False
/// if the layer is not built in.
template <class Visit>
bool visit_built_in(const AnyLayer& layer, const Visit& visit) {
  bool found = false;
  for_each_built_in([&]<class Kind>(const Kind& specimen) {
    const Kind* own = specimen.kind() == layer->kind() ? layer.as<Kind>() : nullptr;
    if (own != nullptr) visit(*own);
    found = found || own != nullptr;
  });
  return found;
}

}  // namespace neuma::nn
