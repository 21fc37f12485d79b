// Cross-validates the `genre` recipe over a data set's folds.tsv, reading each file only once.
// Prints the accuracy on the held-out clips as they are, 6% slower and 6% faster, and the share
// flagged as unfamiliar, among them and among the clips of any other folder.
//
//     genre_folds DATA CLASSES [OTHER_FOLDER]
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/genre/genre.h>

#include <cstdio>

using namespace neuma;

namespace {

/// Each clip is followed by its variations: 1 is the slower, 2 the faster.
train::Dataset held_out(const train::Dataset& data, const train::Folds& folds, int fold,
                        int variation) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const train::Sample& sample = data.samples[i];
    if (!sample.augmented && folds[sample.source] == fold) chosen.push_back(i + variation);
  }
  train::Dataset test = data.subset(chosen);
  for (train::Sample& sample : test.samples) sample.augmented = false;
  return test;
}

double flagged_share(const nn::ModelFile& model, const train::Dataset& clips) {
  double flagged = 0;
  for (std::size_t i = 0; i < clips.size(); ++i) {
    flagged += genre::best_recipe().annotate(model, clips.subset({&i, 1}))["unfamiliar"].boolean();
  }
  return flagged / clips.size();
}

}  // namespace

int main(int count, char** arguments) {
  const Recipe& recipe = genre::best_recipe();
  const Run run{settings_for(recipe)};
  const train::Dataset data =
      recipe.load({.path = arguments[1], .classes = split(arguments[2], ',')}, run);
  const FileTable table(join_path(arguments[1], "folds.tsv"), "fold");
  train::Folds folds;
  for (const train::Source& source : data.sources) {
    folds.push_back(parse_integer(table.value(table.find(source.name).value())).value() % 5);
  }
  train::Dataset others;
  if (count > 3) {
    others = train::read_files(
        {.files = train::list_files(std::vector<std::string>{arguments[3]}, recipe.endings(),
                                    *run.monitor)},
        [&](const std::string& path) { return recipe.read(path, data.features, false); },
        *run.monitor);
    others.shape = data.shape;
  }

  double right[3] = {}, flagged = 0, others_flagged = 0, clips = 0;
  with_workers([&] {
    for (int fold = 0; fold < 5; ++fold) {
      const nn::ModelFile model = recipe.learn(train::split_at(data, folds, fold).training, run);
      for (int variation = 0; variation < 3; ++variation) {
        const train::Dataset test = held_out(data, folds, fold, variation);
        right[variation] +=
            train::evaluate(test, recipe.score(model, test, run))["accuracy"] * test.size();
      }
      const train::Dataset test = held_out(data, folds, fold, 0);
      clips += test.size();
      flagged += flagged_share(model, test) * test.size();
      if (count > 3) others_flagged += flagged_share(model, others) / 5;
    }
  });
  Json figures = Json::object({{"accuracy", right[0] / clips},
                               {"slower", right[1] / clips},
                               {"faster", right[2] / clips},
                               {"flagged", flagged / clips}});
  if (count > 3) figures.set("others_flagged", others_flagged);
  std::puts(figures.dump().c_str());
}
