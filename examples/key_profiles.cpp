// Fits the key finder's profiles by softmax regression, scores them by cross-validation, and prints
// the table that midi/key_profiles.cpp holds.
//
//     examples/key_profiles pop909/keys.tsv maestro/maestro-v3.0.0.csv
//
// A table has the columns `file` and `key`, or is MAESTRO's, whose titles often name the key. A
// folder stands for the keys.tsv in it.
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/melody/synthetic.h>

#include <algorithm>
#include <cstdio>

using namespace neuma;

namespace {

constexpr std::size_t folds = 10;

struct Example {
  midi::KeyCues cues;
  midi::Key key;
  std::size_t source, fold;
};

/// The key of "Sonata in B-flat Major". Nothing if the title names none, or several.
std::optional<midi::Key> key_in(std::string_view title) {
  const std::vector<std::string> words = split(lower(title), ' ');
  std::vector<std::optional<midi::Key>> keys;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string mode = words[i].substr(0, 5);
    if (mode != "major" && mode != "minor") continue;
    const bool altered = i > 1 && (words[i - 1] == "flat" || words[i - 1] == "sharp");
    keys.push_back(midi::parse_key(cat(altered ? words[i - 2] : "", words[i - 1], ' ', mode)));
  }
  return keys.size() == 1 ? keys[0] : std::nullopt;
}

void load(const std::string& path, std::size_t source, std::vector<Example>& examples) {
  const Table table = Table::read(is_folder(path) ? join_path(path, "keys.tsv") : path);
  const std::string folder = table.name().substr(0, table.name().rfind('/') + 1);
  const bool titled = table.find("canonical_title").has_value();
  const std::size_t files = table.column(titled ? "midi_filename" : "file");
  const std::size_t keys = table.column(titled ? "canonical_title" : "key");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view file = table.text(row, files), text = table.text(row, keys);
    const std::optional<midi::Key> key = titled ? key_in(text) : midi::parse_key(text);
    if (!key && !titled) fail(table.place(row, keys), ": expected a key, found ", printable(text));
    if (!key) continue;
    // Performances of one work have one key, so folds by key keep them together.
    const std::size_t fold = (titled ? key->index() : row) % folds;
    examples.push_back({midi::key_cues(midi::read(join_path(folder, file))), *key, source, fold});
  }
}

/// Gradient descent with momentum on the cross-entropy plus penalty |w|^2 / 2.
midi::KeyProfiles fit(const std::vector<Example>& examples, std::size_t left_out) {
  constexpr double penalty = 0.3, momentum = 0.94;
  const double rate = 1.0 / examples.size();
  midi::KeyProfiles weights{}, step{};
  for (int round = 0; round < 200; ++round) {
    midi::KeyProfiles gradient{};
    for (const Example& example : examples) {
      if (example.fold == left_out) continue;
      std::array<double, 24> error = midi::key_probabilities(example.cues, weights);
      error[example.key.index()] -= 1;
      for (int key = 0; key < 24; ++key) {
        for (int c = 0; c < midi::key_cue_count; ++c) {
          for (int i = 0; i < 12; ++i) {
            gradient[key / 12][c][i] += error[key] * example.cues[c][(key + i) % 12];
          }
        }
      }
    }
    for (int mode = 0; mode < 2; ++mode) {
      for (int c = 0; c < midi::key_cue_count; ++c) {
        for (int i = 0; i < 12; ++i) {
          double &w = weights[mode][c][i], &v = step[mode][c][i];
          v = momentum * v - rate * (gradient[mode][c][i] + penalty * w);
          w += v;
        }
      }
    }
  }
  return weights;
}

void cross_validate(const std::vector<Example>& examples, const std::vector<std::string>& sources) {
  std::vector<std::size_t> right(sources.size()), all(sources.size());
  for (std::size_t fold = 0; fold < folds; ++fold) {
    const midi::KeyProfiles profiles = fit(examples, fold);
    for (const Example& example : examples) {
      if (example.fold != fold) continue;
      const auto chances = midi::key_probabilities(example.cues, profiles);
      const auto best = std::max_element(chances.begin(), chances.end()) - chances.begin();
      right[example.source] += best == example.key.index();
      ++all[example.source];
    }
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    std::printf("%s: %zu of %zu right in cross-validation (%.3f)\n", printable(sources[i]).c_str(),
                right[i], all[i], 1.0 * right[i] / all[i]);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> sources(argv + 1, argv + argc);
  std::vector<Example> examples;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    load(sources[i], i, examples);
    if (examples.empty() || examples.back().source != i) fail(sources[i], ": no piece has a key");
  }
  if (sources.empty()) {
    sources = {"synthetic songs"};
    for (std::size_t i = 0; i < 40; ++i) {
      const melody::SyntheticSong song = melody::synthetic_song(i);
      examples.push_back({midi::key_cues(song.score), song.key, 0, i % folds});
    }
  }
  cross_validate(examples, sources);

  for (const midi::KeyCues& mode : fit(examples, folds)) {
    std::puts("");
    for (const auto& profile : mode) {
      for (int i = 0; i < 12; ++i) std::printf("%s%5.2f", i == 0 ? "{" : ", ", profile[i]);
      std::puts("},");
    }
  }
} catch (const Error& error) {
  std::fprintf(stderr, "key_profiles: %s\n", printable(error.what()).c_str());
  return 1;
}
