#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/chorale/corpus.h>
#include <neuma/tasks/chorale/network.h>
#include <neuma/tasks/chorale/voices.h>
#include <neuma/tasks/parts.h>

#include <algorithm>
#include <mutex>

namespace neuma::chorale {
namespace {

Grid read_grid(const std::string& path, Losses& losses) {
  const midi::Score score = midi::read(path);
  return at_place(path, [&] { return grid_of(score, losses); });
}

/// The columns of a score, for each voice.
enum Sum { steps, loss, right, onsets, right_onsets, sum_count };

void score_piece(Network& network, const Grid& grid, std::span<float> row) {
  double sums[voice_count][sum_count] = {};
  std::vector<Place> places;
  for (int first = 0; first < grid.steps(); first += 64) {
    places.clear();
    for (int step = first; step < std::min(first + 64, grid.steps()); ++step) {
      for (int voice = 0; voice < voice_count; ++voice) places.push_back({step, voice});
    }
    const std::span<const Distribution> answers = network.predict(grid, places);
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Symbol truth = grid[places[i]];
      const double hit = nn::argmax(answers[i]) == truth ? 1 : 0;
      double* const sum = sums[places[i].voice];
      sum[steps] += 1;
      sum[loss] -= answers[i][truth];
      sum[right] += hit;
      sum[onsets] += is_pitch(truth) ? 1 : 0;
      sum[right_onsets] += is_pitch(truth) ? hit : 0;
    }
  }
  for (std::size_t i = 0; i < row.size(); ++i)
    row[i] = static_cast<float>(sums[i / sum_count][i % sum_count]);
}

}  // namespace

std::span<const std::string_view> CorpusRecipe::endings() const { return midi::file_endings; }

Json CorpusRecipe::features(const Settings& /*settings*/) const {
  return Json::object({{"recipe", name()}});
}

nn::Shape CorpusRecipe::shape(const Json& /*features*/) const {
  return {nn::any_length, Grid::columns};
}

std::vector<train::Clip> CorpusRecipe::read(const std::string& path, const Json& /*features*/,
                                            bool /*augment*/) const {
  Losses losses;
  return {{read_grid(path, losses).values()}};
}

train::Dataset CorpusRecipe::load(const DataRequest& request, const Run& run) const {
  Losses losses;
  std::mutex mutex;
  const auto read_piece = [&](const std::string& path, const Json& /*features*/) {
    Losses own;
    std::vector<train::Clip> clips = {{read_grid(path, own).values()}};
    const std::lock_guard lock(mutex);
    losses += own;
    return clips;
  };
  train::Dataset data = load_parts(*this, request, run, read_piece);
  if (losses.moved + losses.double_stops + losses.crowded > 0) run.monitor->note(losses.text());
  return data;
}

nn::Tensor CorpusRecipe::score(const nn::ModelFile& model, const train::Dataset& data,
                               const Run& /*run*/) const {
  nn::Tensor scores({data.size(), std::size_t{voice_count} * sum_count});
  Network network(model);
  with_workers([&] {
    for (std::size_t i = 0; i < data.size(); ++i)
      score_piece(network, Grid::from(data.samples[i].x), scores.row(i));
  });
  return scores;
}

train::Evaluation CorpusRecipe::evaluate(const train::Dataset& data, const nn::Tensor& scores,
                                         const Run& /*run*/) const {
  double all[sum_count] = {};
  double losses[voice_count] = {};
  for (std::size_t i = 0; i < scores.size(); ++i) {
    all[i % sum_count] += scores[i];
    if (i % sum_count == loss) losses[i / sum_count % voice_count] += scores[i];
  }
  Json by_voice = Json::object();
  std::vector<std::string> parts;
  for (int voice = 0; voice < voice_count; ++voice) {
    const double nll = losses[voice] * voice_count / all[steps];
    by_voice.set(voice_names[voice], nll);
    parts.push_back(cat(voice_names[voice], ' ', fixed(nll, 4)));
  }
  train::Evaluation result{Json::object({{"nll", all[loss] / all[steps]},
                                         {"accuracy", all[right] / all[steps]},
                                         {"onset_accuracy", all[right_onsets] / all[onsets]},
                                         {"files", data.size()},
                                         {"voices", by_voice}})};
  result.text = cat("nll ", fixed(result["nll"], 4), " nats a voice and step, over ",
                    counted(data.size(), "piece"), " (", join(parts, ", "), ")\naccuracy ",
                    fixed(result["accuracy"], 3), ", and ", fixed(result["onset_accuracy"], 3),
                    " where a note starts\n");
  return result;
}

LazyVector<Prediction> CorpusRecipe::predict(const nn::ModelFile& /*model*/,
                                             const Content& /*input*/, const Run& /*run*/) const {
  fail("a ", name(), " model gives no labels: use it with neuma harmonize `model`, or with eval");
}

Corpus::Corpus(const train::Dataset& data) {
  for (const train::Sample& sample : data.samples) {
    const bool validates = data.sources[sample.source].part == train::Part::validation;
    (validates ? validation : training).push_back(Grid::from(sample.x));
  }
  if (training.empty()) fail("there are no pieces to train on, outside validation/ and test/");
  ranges = ranges_of(training);
}

}  // namespace neuma::chorale
