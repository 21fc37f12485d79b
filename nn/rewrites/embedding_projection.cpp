// Puts a `ProjectedEmbedding` in place of an embedding and the product x W + b that follows it.
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/embedding.h>
#include <neuma/nn/layers/recurrent.h>
#include <neuma/nn/rewrites/projected_embedding.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {

void project_embeddings(Draft& draft) {
  draft.for_pairs([&](std::size_t n) {
    Draft::Node &first = draft.nodes[n], &second = draft.nodes[n + 1];
    if (!first.layer.is<Embedding>()) return false;
    const auto [symbols, width] = first.layer.as<Embedding>()->settings;
    const Shape& x = draft.shapes[first.inputs[0]];
    const bool is_planned = x[0] == any_length || (draft.purpose.stream && x.is_sequence());
    const std::size_t rows = (is_planned ? x.with(0, draft.purpose.time) : x).elements();
    if (x.back() != 1 || draft.purpose.batch * rows <= symbols) return false;

    // W and b are the first weights of either layer, and must follow E.
    auto* const recurrent = second.layer.as<Recurrent>();
    const bool fits = recurrent != nullptr
                          ? !recurrent->settings.projected && recurrent->settings.directions() == 1
                          : second.layer.is<Dense>();
    if (!fits || second.first_parameter != first.first_parameter + 1) return false;
    const std::size_t units = draft.model->graph().parameters()[second.first_parameter].shape[0];
    first.layer = ProjectedEmbedding(symbols, width, units);
    first.weights = {first.weights[0], second.weights[0], second.weights[1]};
    first.parameter_count = 3;
    first.int8 = second.int8;
    first.half = second.half;
    draft.shapes[draft.inputs + n] = x.with_back(units);
    if (recurrent == nullptr) return true;

    recurrent->settings.projected = true;
    second.weights = {second.weights[2], second.weights[3]};
    second.first_parameter += 2;
    second.parameter_count = 2;
    return false;
  });
}

}  // namespace neuma::nn
