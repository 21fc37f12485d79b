// Fits the key finder's profiles by softmax regression, scores each texture apart by
// cross-validation, and prints the table that midi/key_profiles.cpp holds.
//
//     examples/key_profiles tunes pop909 maestro/maestro-v3.0.0.csv chorales composers songs
//
// A table has the columns `file` and `key`, or is MAESTRO's, whose titles often name the key. A
// folder stands for the keys.tsv in it. In a folder without one, a file's key is the one in its
// name, or else its signature's, if the last bass note and the commoner third agree with that.
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/base/table.h>
#include <neuma/midi/file.h>
#include <neuma/midi/key.h>
#include <neuma/tasks/melody/synthetic.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>

using namespace neuma;

namespace {

constexpr std::size_t folds = 10, design_folds = 7;  // The cues were chosen on the first seven.

struct Example {
  midi::KeyCues cues;
  midi::Key key;
  std::string source;
  std::size_t fold;
  double weight;
};
using Examples = std::vector<Example>;

/// The key of "Sonata in B-flat Major" or "Rondo in C". Nothing if it names none, or several.
std::optional<midi::Key> key_in(std::string title, bool needs_mode) {
  std::replace_if(
      title.begin(), title.end(), [](char c) { return c == ',' || c == '.' || c == '\''; }, ' ');
  const std::vector<std::string> words = split(lower(title), ' ');
  std::vector<midi::Key> named, bare;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string tonic = words[i];
    std::size_t next = i + 1;
    if (next < words.size() && (words[next] == "flat" || words[next] == "sharp"))
      tonic += words[next++];
    const std::string mode = next < words.size() ? words[next].substr(0, 5) : "";
    const bool has_mode = mode == "major" || mode == "minor" || mode == "maj" || mode == "min";
    const auto key = midi::parse_key(has_mode ? cat(tonic, ' ', mode) : tonic);
    if (key && has_mode) named.push_back(*key);
    if (key && !has_mode && i > 0 && words[i - 1] == "in" && tonic != "a") bare.push_back(*key);
  }
  if (named.empty() && !needs_mode) named = bare;
  return named.size() == 1 ? std::optional(named[0]) : std::nullopt;
}

std::optional<midi::Key> key_by_signature(const midi::Score& score) {
  if (score.key_signatures.empty()) return std::nullopt;
  const midi::Ticks close = score.notes_end() - midi::Ticks(score.ppq);
  std::array<int, 12> counts{};
  int bass = midi::pitch_count;
  for (const midi::Note& note : midi::pitched_notes(score)) {
    ++counts[note.pitch % 12];
    if (note.end > close) bass = std::min<int>(bass, note.pitch);
  }
  const midi::Key key{bass % 12, counts[(bass + 3) % 12] > counts[(bass + 4) % 12]};
  const int scale = midi::KeySignature{.sharps = score.key_signatures[0].sharps}.tonic();
  if (bass == midi::pitch_count || (key.tonic + 3 * key.minor) % 12 != scale) return std::nullopt;
  return key;
}

/// Adds a piece and its opening: users bring fragments too, which end anywhere and say less.
void add(midi::Score score, Example example, Examples& examples) {
  example.cues = midi::key_cues(score);
  examples.push_back(example);
  const std::vector<midi::Note> notes = midi::pitched_notes(score);
  if (notes.empty()) return;
  const std::int64_t beats = 8 << examples.size() / 2 % 4;
  const midi::Ticks cut(
      notes[0].start.count +
      std::min((notes.back().start - notes[0].start).count * 3 / 5, beats * score.ppq));
  std::erase_if(score.notes, [&](const midi::Note& note) { return note.start >= cut; });
  examples.push_back({midi::key_cues(score), example.key, cat(example.source, ", opening"),
                      example.fold, 0.1 * example.weight});
}

/// Adds a song's or a chorale's tune as well, which is its first part.
void add_with_tune(midi::Score score, const Example& example, Examples& examples) {
  add(score, example, examples);
  const std::vector<midi::Part> parts = midi::parts_of(score);
  if (parts.size() < 3 || parts.size() > 4) return;
  score.notes = parts[0].notes;
  add(score,
      {{}, example.key, cat(example.source, ", first part"), example.fold, 0.3 * example.weight},
      examples);
}

// Copies and performances of one work have one key, so folds by key keep them together.

void load_table(const std::string& path, const std::string& source, Examples& examples) {
  const Table table = Table::read(path);
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  const bool titled = table.find("canonical_title").has_value();
  const std::size_t files = table.column(titled ? "midi_filename" : "file");
  const std::size_t keys = table.column(titled ? "canonical_title" : "key");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string text(table.text(row, keys));
    const std::optional<midi::Key> key = titled ? key_in(text, true) : midi::parse_key(text);
    if (!key && !titled) fail(table.place(row, keys), ": expected a key, found ", printable(text));
    if (!key) continue;
    add_with_tune(midi::read(join_path(folder, table.text(row, files))),
                  {{}, *key, source, (titled ? key->index() : row) % folds, 1}, examples);
  }
}

/// These labels come from a rule, so they weigh less.
void load_folder(const std::string& folder, Examples& examples) {
  for (const std::string& path : find_files(folder, midi::file_endings).paths) {
    midi::Score score;
    try {
      score = midi::read(path);
    } catch (const Error& error) {
      std::fprintf(stderr, "%s\n", printable(error.what()).c_str());
      continue;
    }
    const auto named = key_in(std::string(file_name(path)), false);
    const auto key = named ? named : key_by_signature(score);
    if (!key) continue;
    add_with_tune(
        score,
        {{}, *key, cat(folder, named ? " by name" : " by signature"), key->index() % folds, 0.3},
        examples);
  }
}

/// A song keeps to its scale. Told so, the fit can spend its few songs on major against minor.
midi::KeyProfiles prior_profiles() {
  midi::KeyProfiles prior{};
  for (const bool minor : {false, true}) {
    for (int i = 0; i < 12; ++i) prior[minor][0][i] = midi::Key{0, minor}.has(i) ? 0 : -25;
  }
  return prior;
}

/// Stochastic gradient descent on the cross-entropy plus weight_decay |w - prior|^2 / 2.
midi::KeyProfiles fit(const Examples& examples, std::size_t left_out) {
  constexpr int epochs = 30;
  constexpr double weight_decay = 0.3, first_rate = 0.1;
  const midi::KeyProfiles prior = prior_profiles();
  midi::KeyProfiles weights = prior;
  Random random(1);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const double rate = first_rate * (epochs - epoch) / epochs;
    for (int mode = 0; mode < 2; ++mode) {
      for (int c = 0; c < midi::key_cue_count; ++c) {
        for (int i = 0; i < 12; ++i)
          weights[mode][c][i] -= rate * weight_decay * (weights[mode][c][i] - prior[mode][c][i]);
      }
    }
    for (const std::size_t index : random.permutation(examples.size())) {
      const Example& example = examples[index];
      if (example.fold == left_out) continue;
      std::array<double, 24> error = midi::key_probabilities(example.cues, weights);
      error[example.key.index()] -= 1;
      for (int key = 0; key < 24; ++key) {
        if (std::abs(error[key]) < 1e-3) continue;  // Most keys are far off, and change nothing.
        const double step = rate * example.weight * error[key];
        for (int c = 0; c < midi::key_cue_count; ++c) {
          for (int i = 0; i < 12; ++i)
            weights[key / 12][c][i] -= step * example.cues[c][(key + i) % 12];
        }
      }
    }
  }
  return weights;
}

void cross_validate(const Examples& examples) {
  struct Tally {
    double all, right, confidence, all_aside, right_aside;
  };
  std::map<std::string, Tally> tallies;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    const midi::KeyProfiles profiles = fit(examples, fold);
    for (const Example& example : examples) {
      if (example.fold != fold) continue;
      const auto chances = midi::key_probabilities(example.cues, profiles);
      const auto best = std::max_element(chances.begin(), chances.end());
      const bool right = best - chances.begin() == example.key.index();
      Tally& tally = tallies[example.source];
      ++tally.all;
      tally.right += right;
      tally.confidence += *best;
      tally.all_aside += fold >= design_folds;
      tally.right_aside += fold >= design_folds && right;
    }
  }
  for (const auto& [source, tally] : tallies) {
    std::printf("%s: %.0f of %.0f right (%.3f), confidence %.3f; last three folds: %.0f of %.0f\n",
                printable(source).c_str(), tally.right, tally.all, tally.right / tally.all,
                tally.confidence / tally.all, tally.right_aside, tally.all_aside);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Examples examples;
  for (const std::string& source : std::vector<std::string>(argv + 1, argv + argc)) {
    const std::size_t before = examples.size();
    const std::string table = is_folder(source) ? join_path(source, "keys.tsv") : source;
    if (is_folder(source) && !exists(table)) {
      load_folder(source, examples);
    } else {
      load_table(table, source, examples);
    }
    if (examples.size() == before) fail(source, ": no piece has a key");
  }
  for (std::size_t i = 0; argc == 1 && i < 40; ++i) {
    const melody::SyntheticSong song = melody::synthetic_song(i);
    add(song.score, {{}, song.key, "synthetic songs", i % folds, 1}, examples);
  }
  cross_validate(examples);

  for (const midi::KeyCues& mode : fit(examples, folds)) {
    std::puts("");
    for (const midi::KeyCue& profile : mode) {
      for (int i = 0; i < 12; ++i) std::printf("%s%6.2f", i == 0 ? "{" : ",", profile[i]);
      std::puts("},");
    }
  }
} catch (const Error& error) {
  std::fprintf(stderr, "key_profiles: %s\n", printable(error.what()).c_str());
  return 1;
}
