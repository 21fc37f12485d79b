#include <neuma/base/threads.h>
#include <neuma/nn/classic/sparse_ridge.h>
#include <neuma/tasks/composer/evidence.h>
#include <neuma/tasks/composer/material.h>
#include <neuma/tasks/composer/patterns.h>
#include <neuma/train/open_set.h>

namespace neuma::composer {

void to_evidence(const nn::ModelFile& model, train::Dataset& pieces) {
  const auto& ridge = model.part_as<nn::SparseRidge>("ridge");
  const nn::Tensor biases = ridge.decisions(std::vector<nn::SparseRow>(1));
  const float sharpness = train::OpenSet::is_in(model) ? train::OpenSet(model).sharpness() : 1;
  std::vector<nn::Tensor> terms(pieces.size());
  parallel_job(pieces.size(), [&](std::size_t i) {
    std::vector<nn::SparseRow> families(family_count);
    const std::vector<Event> events = events_of(pieces.samples[i].x);
    for (const nn::SparseValue& pattern : patterns_of(events))
      families[pattern.column / family_columns].push_back(pattern);
    terms[i] = ridge.decisions(families);
    // Each of these decisions holds the whole bias.
    for (std::size_t k = 0; k < terms[i].size(); ++k)
      terms[i][k] -= biases[k % biases.size()] * (family_count - 1) / family_count;
    const auto certainty =
        static_cast<float>(certainty_of(material_of(events), model.info["features"]));
    for (float& term : terms[i]) term *= certainty * sharpness;
  });
  for (std::size_t i = 0; i < pieces.size(); ++i)
    pieces.samples.edit()[i].x = pieces.keep({terms[i].begin(), terms[i].end()});
  pieces.shape = {family_count * biases.size()};
  pieces.columns.clear();
  for (std::size_t family = 0; family < family_count; ++family)
    pieces.columns.resize((family + 1) * biases.size(), family_name(family));
}

}  // namespace neuma::composer
