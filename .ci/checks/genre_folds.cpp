// Cross-validates an audio recipe over a set's table in folds/, reading each file only once. Prints
// the accuracy on the held-out clips, for `genre` also 6% slower and 6% faster; the share flagged
// as unfamiliar, among them and among the clips of any other folder; and the share of the clips
// that keep their label under each transformation of the tests' suite, and as MP3 files. The main
// transformations are tried on every Nth clip, and the others on an eighth of those.
//
//     genre_folds RECIPE DATA CLASSES N [OTHER_FOLDER]
#include <neuma/audio/reader.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tests/support/audio_transformations.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>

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
  for (train::Sample& sample : test.samples.edit()) sample.augmented = false;
  return test;
}

double flagged_share(const nn::ModelFile& model, const train::Dataset& clips) {
  double flagged = 0;
  for (std::size_t i = 0; i < clips.size(); ++i) {
    flagged +=
        explainer_of(recipe_of(model)).is_unfamiliar(model, {{clips.samples[i].x}}) == Json(true);
  }
  return flagged / clips.size();
}

constexpr std::string_view main_ones[] = {"silence before", "hiss before", "silence after",
                                          "hiss after",     "-24 dB",      "opposite phase"};

/// For each transformation, the clips that kept their label, and those tried.
using Kept = std::map<std::string, std::pair<double, double>>;

void try_transformations(const nn::ModelFile& model, const std::string& path, std::uint64_t seed,
                         bool all, const std::string& folder, Kept& kept) {
  const Recipe& recipe = recipe_of(model);
  const auto label_of = [&](const std::string& file) {
    return recipe.predict(model, file, {settings_for(recipe)}).at(0).label;
  };
  const std::string label = label_of(path), wav = folder + "/clip.wav", mp3 = folder + "/clip.mp3";
  const auto count = [&](std::string_view name, const std::string& file) {
    auto& [same, tried] = kept[std::string(name)];
    same += !label.empty() && label_of(file) == label;
    ++tried;
  };
  const std::vector<float> music = audio::load_mono(path, 22050);
  Random random(seed);
  for (const test::AudioTransformation& transformation : test::audio_transformations()) {
    if (!all && std::ranges::count(main_ones, transformation.name) == 0) continue;
    const test::Recording changed = transformation.apply(music, random);
    audio::write_wav(wav, changed.samples, changed.format);
    count(transformation.name, wav);
  }
  if (!all) return;
  audio::write_wav(wav, music, test::Recording().format);
  if (std::system(
          cat("ffmpeg -v error -y -i '", wav, "' -ar 44100 -b:a 128k '", mp3, "'").c_str()) != 0)
    fail("ffmpeg failed");
  count("MP3", mp3);
}

}  // namespace

int main(int count, char** arguments) {
  const Recipe& recipe = recipe_named(arguments[1]);
  const std::size_t every = parse_integer(arguments[4]).value();
  const int variations = recipe.name() == "genre" ? 3 : 1;
  const Run run{settings_for(recipe)};
  const train::Dataset data =
      recipe.load({.path = arguments[2], .classes = split(arguments[3], ',')}, run);
  const FileTable table(cat("folds/", file_name(arguments[2]), ".tsv"), "fold");
  train::Folds folds;
  for (const train::Source& source : data.sources) {
    folds.push_back(parse_integer(table.value(table.find(source.name).value())).value() % 5);
  }
  train::Dataset others;
  if (count > 5) {
    others = train::read_files(
        {.files = train::list_files(std::vector<std::string>{arguments[5]}, recipe.endings(),
                                    *run.monitor)},
        [&](const std::string& path) { return recipe.read(path, data.features, false); },
        *run.monitor);
    others.shape = data.shape;
  }

  double right[3] = {}, flagged = 0, others_flagged = 0, clips = 0;
  Kept kept;
  std::string folder = std::filesystem::temp_directory_path() / "genre_folds.XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) fail("cannot make ", folder);
  with_workers([&] {
    for (int fold = 0; fold < 5; ++fold) {
      nn::ModelFile model = recipe.learn(train::split_at(data, folds, fold).training, run);
      model.info =
          Json::object({{"labels", Json::array(data.labels)}, {"features", data.features}});
      for (int variation = 0; variation < variations; ++variation) {
        const train::Dataset test = held_out(data, folds, fold, variation);
        right[variation] +=
            train::evaluate(test, recipe.score(model, test, run))["accuracy"] * test.size();
      }
      const train::Dataset test = held_out(data, folds, fold, 0);
      clips += test.size();
      flagged += flagged_share(model, test) * test.size();
      if (count > 5) others_flagged += flagged_share(model, others) / 5;
      for (std::size_t source = 0; source < folds.size(); source += every) {
        if (folds[source] != fold) continue;
        try_transformations(model, data.sources[source].path, source, source % (8 * every) == 0,
                            folder, kept);
      }
    }
  });
  std::filesystem::remove_all(folder);
  clips += data.without_evidence.size();
  Json figures = Json::object({{"accuracy", right[0] / clips}, {"flagged", flagged / clips}});
  if (variations > 1) {
    figures.set("slower", right[1] / clips);
    figures.set("faster", right[2] / clips);
  }
  Json shares = Json::object();
  for (const auto& [name, counts] : kept) shares.set(name, counts.first / counts.second);
  figures.set("kept", shares);
  if (count > 5) figures.set("others_flagged", others_flagged);
  std::puts(figures.dump().c_str());
}
