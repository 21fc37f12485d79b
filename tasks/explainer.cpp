#include <neuma/base/threads.h>
#include <neuma/tasks/explainer.h>

namespace neuma {

const Explainer& explainer_of(const Recipe& recipe) {
  static const Explainer silent;
  const auto* own = dynamic_cast<const Explainer*>(&recipe);
  return own != nullptr ? *own : silent;
}

std::vector<Json> Explainer::unfamiliar_sources(const nn::ModelFile& model,
                                                const train::Dataset& data) const {
  std::vector<Json> answers(data.sources.size());
  // A model that cannot tell for one sample can tell for none.
  if (data.size() == 0 || is_unfamiliar(model, {{data.samples[0].x}}).is_null()) return answers;
  std::vector<std::vector<std::span<const float>>> files(answers.size());
  for (const train::Sample& sample : data.samples) files[sample.source].push_back(sample.x);
  parallel_job(files.size(), [&](std::size_t n) {
    if (!files[n].empty()) answers[n] = is_unfamiliar(model, files[n]);
  });
  return answers;
}

}  // namespace neuma
