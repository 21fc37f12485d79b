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
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i <= data.size(); ++i) {
    if (i == 0 || i == data.size() || data.samples[i].source != data.samples[i - 1].source)
      starts.push_back(i);
  }
  std::vector<Json> answers(data.sources.size());
  const auto judge = [&](std::size_t n) {
    const std::size_t source = data.samples[starts[n]].source;
    train::Dataset file;
    file.shape = data.shape;
    file.labels = data.labels;
    file.features = data.features;
    file.sources = {data.sources[source]};
    for (std::size_t i = starts[n]; i < starts[n + 1]; ++i)
      file.samples.emplace_back(data.samples[i]).source = 0;
    answers[source] = is_unfamiliar(model, file);
    return !answers[source].is_null();
  };
  // A model that cannot tell for one source can tell for none.
  if (data.size() > 0 && judge(0))
    parallel_job(starts.size() - 2, [&](std::size_t n) { judge(n + 1); });
  return answers;
}

}  // namespace neuma
