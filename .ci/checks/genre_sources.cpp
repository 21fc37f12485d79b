// Measures the `genre` recipe on music from several sources, reading each file only once. TABLE is
// the one that tasks/genre/gather.sh writes. Each test gives one line of JSON.
//
//     genre_sources DATA TABLE TEST...
//
//     sources   accuracy with each source left out in turn
//     folds     over the folds by artist: accuracy, also at a rate of 11,025 Hz; the calibration
//               error, in ten bins; and the share that is flagged as unfamiliar
//     genres    with each genre left out in turn, the share of its clips that is flagged
#include <neuma/audio/reader.h>
#include <neuma/audio/resampler.h>
#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/file_table.h>
#include <neuma/train/fit.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

using namespace neuma;

namespace {

struct Answer {
  bool is_right = false, is_flagged = false;
  float score = 0;
};

struct Study {
  const Recipe& recipe = recipe_named("genre");
  Run run{settings_for(recipe)};
  train::Dataset data;
  std::map<std::string, std::vector<std::string>> cells;  // By column, and then by source.

  Study(const std::string& folder, const std::string& table) {
    run.settings.set("labels", table);
    run.settings.set("target", "genre");
    data = recipe.load({.path = folder}, run);
    for (const char* column : {"origin", "fold", "genre"}) {
      const FileTable values(table, column, FileTable::Gaps::allowed);
      for (const train::Source& source : data.sources)
        cells[column].emplace_back(values.value(values.find(source.name).value()));
    }
  }

  /// Calls `test` for each value of a column, with the clips that have it and a model of the rest.
  void leave_out(const std::string& column,
                 FunctionRef<void(const std::string&, const nn::ModelFile&, const train::Dataset&)>
                     test) const {
    std::map<std::string, int> numbers;
    train::Folds folds;
    for (const std::string& cell : cells.at(column))
      folds.push_back(numbers.emplace(cell, numbers.size()).first->second);
    for (const auto& [value, fold] : numbers) {
      const train::Split parts = train::split_at(data, folds, fold);
      nn::ModelFile model = recipe.learn(parts.training, run);
      train::record_data(model.info, parts.training, run.seed());
      test(value, model, parts.test);
    }
  }

  std::vector<Answer> answers(const nn::ModelFile& model, const train::Dataset& clips) const {
    const std::vector<Json> flags = explainer_of(recipe).unfamiliar_sources(model, clips);
    std::vector<Answer> all;
    for (const train::Verdict& verdict :
         train::verdicts_of(clips, recipe.score(model, clips, run))) {
      all.push_back({verdict.predicted == verdict.label, flags[verdict.source] == Json(true),
                     std::ranges::max(verdict.scores)});
    }
    return all;
  }

  std::vector<Answer> narrow_answers(const nn::ModelFile& model, train::Dataset clips) const {
    std::vector<Answer> all(clips.size());
    parallel_for(clips.size(), [&](std::size_t i) {
      const train::Sample sample = clips.samples[i];
      const std::vector<float> narrow = audio::load_mono(clips.sources[sample.source].path, 11025);
      const Prediction said = recipe.predict(model, {narrow, 11025, 1}, run).at(0);
      all[i] = {said.label == clips.labels[sample.label], said.is_unfamiliar()};
    });
    return all;
  }
};

double share(const std::vector<Answer>& answers, bool Answer::*field) {
  return static_cast<double>(std::ranges::count(answers, true, field)) / answers.size();
}

void append(std::vector<Answer>& all, const std::vector<Answer>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

Json by_value(const Study& study, const std::string& column, bool Answer::*field) {
  Json figures = Json::object();
  std::vector<Answer> all;
  double sum = 0;
  study.leave_out(column, [&](auto& value, auto& model, auto& clips) {
    const std::vector<Answer> some = study.answers(model, clips);
    figures.set(value, share(some, field));
    sum += share(some, field);
    append(all, some);
  });
  figures.set("mean", sum / figures.members().size());
  all.resize(all.size() + study.data.without_evidence.size());
  figures.set("pooled", share(all, field));
  return figures;
}

Json over_folds(const Study& study) {
  std::vector<Answer> plain, narrow;
  study.leave_out("fold", [&](auto& /*value*/, auto& model, auto& clips) {
    append(plain, study.answers(model, clips));
    append(narrow, study.narrow_answers(model, clips));
  });
  double gaps[10] = {}, error = 0;
  for (const Answer& answer : plain)
    gaps[std::min(static_cast<int>(10 * answer.score), 9)] += answer.score - answer.is_right;
  for (const double gap : gaps) error += std::abs(gap) / plain.size();
  for (auto* all : {&plain, &narrow}) all->resize(all->size() + study.data.without_evidence.size());
  return Json::object({{"accuracy", share(plain, &Answer::is_right)},
                       {"narrow", share(narrow, &Answer::is_right)},
                       {"calibration_error", error},
                       {"flagged", share(plain, &Answer::is_flagged)},
                       {"narrow_flagged", share(narrow, &Answer::is_flagged)}});
}

}  // namespace

int main(int count, char** arguments) {
  const Study study(arguments[1], arguments[2]);
  with_workers([&] {
    for (const std::string_view test : std::span(arguments, count).subspan(3)) {
      const Json figures = test == "sources"  ? by_value(study, "origin", &Answer::is_right)
                           : test == "genres" ? by_value(study, "genre", &Answer::is_flagged)
                                              : over_folds(study);
      std::puts(figures.dump().c_str());
      std::fflush(stdout);
    }
  });
}
