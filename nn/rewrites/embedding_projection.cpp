// Puts a `ProjectedEmbedding` in place of an embedding and the product x W + b that follows it.
#include <neuma/nn/layers/embedding.h>
#include <neuma/nn/rewrites/projected_embedding.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {

void project_embeddings(Draft& draft) {
  draft.for_pairs([&](std::size_t n) {
    const Draft::Node& first = draft.nodes[n];
    const std::size_t units = draft.units_after(n);
    if (units == 0 || !first.layer.is<Embedding>()) return false;
    const auto [symbols, width] = first.layer.as<Embedding>()->settings;
    const Graph::Value x = first.inputs[0];
    if (draft.shapes[x].back() != 1 || draft.rows_of(x) <= symbols) return false;
    return draft.take_product_after(n, ProjectedEmbedding(symbols, width, units));
  });
}

}  // namespace neuma::nn
