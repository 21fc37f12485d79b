#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/composer/familiarity.h>
#include <neuma/tasks/composer/features.h>
#include <neuma/tasks/composer/networks.h>
#include <neuma/tasks/composer/patterns.h>
#include <neuma/tasks/composer/recipes.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/tasks/embed/note_stream.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tests/support/command.h>

#include <cmath>

using namespace neuma;
using namespace neuma::composer;
using midi::Ticks;
using test::run_command;

namespace {

/// At 120 bpm, a C major chord for 1 s, a rest of 0.5 s; then, at 60 bpm, a G for 0.5 s.
midi::Score small_piece() {
  return {.notes = {{Ticks(0), Ticks(960), 60, 40},
                    {Ticks(0), Ticks(960), 67, 60},
                    {Ticks(0), Ticks(480), 52, 80, 1},
                    {Ticks(1440), Ticks(1680), 67, 100},
                    {Ticks(0), Ticks(9000), 36, 127, midi::drum_channel}},
          .tempos = {{Ticks(1440), 1'000'000}},
          .key_signatures = {{Ticks(0), 0, true}}};
}

Json prediction_for(const midi::Score& score, const std::string& model = "composer") {
  const test::TemporaryFolder folder;
  const std::string path = folder.write("piece.mid", midi::encode(score));
  return run_command({"predict", model, path, "--json"}).lines().at(0);
}

/// Quarter notes, each doubled at these intervals.
midi::Score line_of(const std::vector<int>& pitches, int repeats = 1,
                    const std::vector<int>& doublings = {0}) {
  midi::Score score;
  for (int n = 0; n < repeats * std::ssize(pitches); ++n) {
    for (const int interval : doublings) {
      const Ticks start(480 * n + interval % 5);
      score.notes.push_back({start, start + Ticks(400),
                             static_cast<std::uint8_t>(pitches[n % pitches.size()] + interval)});
    }
  }
  return score;
}

/// From C3 up through these degrees, and down again.
std::vector<int> up_and_down(const std::vector<int>& degrees, int octaves) {
  std::vector<int> pitches;
  for (int octave = 0; octave < octaves; ++octave) {
    for (const int degree : degrees) pitches.push_back(48 + 12 * octave + degree);
  }
  const std::vector<int> up = pitches;
  pitches.push_back(48 + 12 * octaves);
  pitches.insert(pitches.end(), up.rbegin(), up.rend());
  return pitches;
}

const std::vector<int> twinkle = {60, 60, 67, 67, 69, 69, 67, 65, 65, 64, 64, 62, 62, 60,
                                  67, 67, 65, 65, 64, 64, 62, 67, 67, 65, 65, 64, 64, 62,
                                  60, 60, 67, 67, 69, 69, 67, 65, 65, 64, 64, 62, 62, 60};

double confidence_of(const Json& prediction) {
  return prediction["scores"][prediction["label"].string()].number();
}

}  // namespace

TEST_CASE("the 26 features of a small piece equal those worked out by hand") {
  const std::vector<float> expected = {105,   2,    21,       2,    38.25F, 70,    100, 500, 2,
                                       1,     3.5F, 1 / 3.0F, 0.5F, 0.75F,  0.25F, 0,   0,   0,
                                       0.25F, 0,    0,        0.5F, 0,      0,     0,   0};
  CHECK(test::largest_difference(features_of(small_piece()), expected) < 1e-6);
  CHECK(feature_names().size() == feature_count);
}

TEST_CASE("spans are equal in seconds, and a silent one or an instant has finite features") {
  const nn::Tensor rows({4, feature_count}, features_over_time(small_piece(), 4));
  const float polyphony[] = {3, 2, 0, 1};
  for (std::size_t span = 0; span < 4; ++span) CHECK(rows(span, 8) == polyphony[span]);
  CHECK(rows(3, 0) == 60);
  for (const float value : rows) CHECK(std::isfinite(value));
  const midi::Score instant = {.notes = {{Ticks(0), Ticks(0)}}};
  for (const float value : features_over_time(instant, 5)) CHECK(std::isfinite(value));
}

TEST_CASE("events know the notes that are held") {
  midi::Score score = small_piece();
  score.notes.push_back({Ticks(480), Ticks(1450), 62});  // It overlaps the G by under 30 ms.
  const std::vector<float> table = note_table(score, Reading::absolute);
  CHECK(table == std::vector<float>{0, 52, 0, 0, 60, 1, 0, 67, 1, 1, 62, 1, 2, 67, 2});
  const std::vector<Event> events = events_of(table);
  REQUIRE(events.size() == 3);
  CHECK(events[1].top() == 62);
  CHECK(events[1].highest == 67);
  CHECK(events[1].lowest == 60);
  CHECK(events[1].classes == 0b000010000101);
  CHECK(events[2].sounding == 1);
}

TEST_CASE("patterns have length 1, and transposing changes none") {
  const midi::Score score = synthetic_piece(Style::sonatina, 1);
  const auto blocks_of = [](const midi::Score& piece) {
    nn::Tensor blocks({family_count, family_columns});
    float square = 0;
    for (const auto [column, value] : patterns_of(events_of(note_table(piece)))) {
      blocks[column] = value;
      square += value * value;
    }
    CHECK(square == doctest::Approx(1).epsilon(1e-4));
    return blocks;
  };
  const nn::Tensor a = blocks_of(score), b = blocks_of(midi::transpose(score, 5));
  int changed = 0;
  for (std::size_t f = 0; f < family_count; ++f)
    changed += test::largest_difference(a.row(f), b.row(f)) > 0 ? 1 : 0;
  CHECK(changed == 0);
}

TEST_CASE("the shipped model does not lean on velocity, instruments, settings or exact timing") {
  const midi::Score score = synthetic_piece(Style::waltz, 1);
  midi::Score other = {.ppq = 2 * score.ppq,
                       .controls = {{Ticks(0), {}, midi::Control::sustain, 127}},
                       .tempos = {{Ticks(0), 700'000}},
                       .time_signatures = {{Ticks(0), 7, 8}},
                       .key_signatures = {{Ticks(0), -5, true}}};
  Random random(1);
  for (midi::Note note : score.notes) {
    note.start = Ticks(1000 + 2 * note.start.count + static_cast<int>(random.below(20)));
    note.end = Ticks(1000 + 2 * note.end.count - static_cast<int>(random.below(20)));
    note.velocity = 1 + random.below(127);
    note.track = note.channel = random.below(8);
    note.program = 10 * note.channel;
    other.notes.push_back(note);
    if (random.below(3) > 0) continue;
    note.channel = random.below(2) > 0 ? 12 : midi::drum_channel;  // A doubling, or a drum.
    note.track = 9;
    note.program = 0;
    other.notes.push_back(note);
  }
  const Json scores = prediction_for(score)["scores"];
  CHECK(scores == prediction_for(other)["scores"]);
  CHECK(scores != prediction_for(synthetic_piece(Style::waltz, 2))["scores"]);
}

TEST_CASE("the shipped model finds random clusters unfamiliar, but not tonal music") {
  CHECK_FALSE(prediction_for(synthetic_piece(Style::sonatina, 1))["unfamiliar"].boolean());
  midi::Score clusters;
  Random random(1);
  for (int n = 0; n < 2000; ++n) {
    clusters.notes.push_back({Ticks(n / 5 * 240), Ticks(n / 5 * 240 + 240),
                              static_cast<std::uint8_t>(30 + random.below(70))});
  }
  CHECK(prediction_for(clusters)["unfamiliar"].boolean());
}

TEST_CASE("silence, drums, a note, a chord, a scale and an arpeggio get no composer") {
  midi::Score drums = synthetic_piece(Style::sonatina, 1);
  for (midi::Note& note : drums.notes) note.channel = midi::drum_channel;
  std::vector<midi::Score> pieces = {{},
                                     drums,
                                     line_of({60}),
                                     line_of({60}, 500, {0, 4, 7}),
                                     line_of({60, 62, 64, 65, 67, 69, 71, 72}, 20)};
  for (const std::vector<int>& degrees :
       {std::vector{0, 2, 4, 5, 7, 9, 11}, {0, 3, 7}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}}) {
    pieces.push_back(line_of(up_and_down(degrees, 1)));
    pieces.push_back(line_of(up_and_down(degrees, 4), 10, {0, 12}));
    std::vector<int> growing;
    for (int octaves = 1; octaves <= 4; ++octaves) {
      for (const int pitch : up_and_down(degrees, octaves)) growing.push_back(pitch);
    }
    pieces.push_back(line_of(growing));
  }
  for (const midi::Score& piece : pieces) {
    const Json prediction = prediction_for(piece);
    CHECK(prediction["label"].is_null());
    CHECK(prediction["unfamiliar"].boolean());
  }
}

TEST_CASE("confidence grows with the music, and not with its repeats") {
  const midi::Score piece = synthetic_piece(Style::invention, 1);
  for (const midi::Score& little :
       {line_of(twinkle), line_of(twinkle, 30), midi::slice(piece, Ticks(0), Ticks(8 * 480))}) {
    const Json prediction = prediction_for(little);
    CHECK(prediction["unfamiliar"].boolean());
    CHECK(confidence_of(prediction) < 0.7);
  }

  embed::NoteStream stream(load_shipped("composer"));
  const auto play = [&](const midi::Score& score, double from) {
    for (const midi::Note& note : score.notes)
      stream.push({from + score.beats(note.start), from + score.beats(note.end), note.pitch});
  };
  play(line_of(up_and_down({0, 4, 7}, 2)), 0);
  CHECK(stream.scores().empty());
  play(line_of(twinkle), 20);
  CHECK(stream.scores().size() == 4);
  CHECK(stream.prediction().is_unfamiliar());
  stream.reset();
  play(synthetic_piece(Style::sonatina, 1), 0);
  CHECK_FALSE(stream.prediction().is_unfamiliar());
}

TEST_CASE("a piece of common patterns in odd proportions is unfamiliar") {
  const auto row_of = [](Style style, std::uint64_t seed, std::size_t& length) {
    const std::vector<float> table = note_table(synthetic_piece(style, seed));
    const std::vector<Event> events = events_of(table);
    length = events.size();
    return patterns_of(events);
  };
  std::vector<nn::SparseRow> hymns;
  std::vector<std::size_t> lengths(60);
  for (std::size_t& length : lengths) hymns.push_back(row_of(Style::hymn, hymns.size(), length));
  nn::Arrays extras;
  learn_familiarity(hymns, lengths, extras);
  int false_alarms = 0;
  for (std::size_t seed = 100, length = 0; seed < 120; ++seed) {
    const nn::SparseRow hymn = row_of(Style::hymn, seed, length);
    false_alarms += is_unfamiliar(hymn, length, extras);
  }
  CHECK(false_alarms <= 3);

  // It has only what a training piece has, and nothing in every second family.
  nn::SparseRow lopsided = hymns[0];
  std::erase_if(lopsided, [](auto pattern) { return pattern.column / family_columns % 2 == 0; });
  CHECK(!is_unfamiliar(hymns[1], lengths[1], extras));
  CHECK(is_unfamiliar(lopsided, lengths[0], extras));
}

TEST_CASE("the CNN has the size that the paper's layers give") {
  // Trained weights, and the means and variances of the normalised channels.
  CHECK(nn::Model({1, feature_count}, cnn_layers(4)).parameter_count() == 425'606 + 2 * 1089);
}

TEST_CASE("annealing goes on from the epoch that was kept, within the most epochs") {
  const test::TemporaryFolder folder;
  train::Monitor& silent = train::Monitor::silent();
  const train::Dataset data =
      load(lstm_recipe(), write_synthetic_pieces(folder / "pieces", 12), silent);
  const auto is_annealed = [&](const Hyperparameters& hyper) {
    nn::Model model(data.shape, lstm_layers(4));
    const train::FitOptions options = fit_options(hyper, silent);
    const train::History history = train::fit(model, data, options);
    const nn::Model stopped = model;
    anneal(model, data, options, history);
    return !std::ranges::equal(model.weights(), stopped.weights());
  };
  CHECK(is_annealed({0.01, 1000, 3}));
  CHECK(!is_annealed({0.01, 3, 3}));
}

TEST_CASE("each composer recipe learns synthetic styles, and its saved model labels a new piece") {
  const test::TemporaryFolder folder;
  const std::string data = write_synthetic_pieces(folder / "pieces", 12), model = folder / "model";
  for (std::vector<std::string> words : {std::vector<std::string>{"composer"},
                                         {"composer-svm"},
                                         {"composer-forest"},
                                         {"composer-lstm", "--steps", "3", "--epochs", "60"},
                                         {"composer-cnn", "--epochs", "40"}}) {
    const std::string recipe = words[0];
    INFO(recipe);
    words.insert(words.begin(), {"train"});
    words.insert(words.end(), {data, "-o", model, "--json"});
    const test::CommandResult result = run_command(words);
    REQUIRE(result.status == 0);
    CHECK(result.lines().back()["accuracy"].number() > 0.8);  // The largest class has 0.4.
    CHECK(prediction_for(synthetic_piece(Style::waltz, 99), model)["label"].string() == "waltz");
    CHECK(prediction_for(line_of(up_and_down({0, 4, 7}, 2)), model)["label"].is_null());
    const Json tune = prediction_for(line_of(twinkle), model);
    CHECK(tune["unfamiliar"].boolean());
    CHECK(confidence_of(tune) < 0.6);
    const std::string path = folder.write("tune.mid", midi::encode(line_of(twinkle)));
    const Json why = run_command({"explain", model, path, "--orders", "1", "--json"}).lines().at(0);
    double sum = why["base"]["waltz"].number();
    for (const Json& value : why["shap"]["waltz"].items()) sum += value.number();
    CHECK(sum == doctest::Approx(tune["scores"]["waltz"].number()).epsilon(1e-3));
  }
}

TEST_CASE("copies and near copies are counted and grouped") {
  const test::TemporaryFolder folder;
  midi::Score piece = synthetic_piece(Style::invention, 1);
  folder.write("a/works/1.mid", midi::encode(piece));
  piece.tempos.clear();
  folder.write("a/works/2.mid", midi::encode(piece));
  folder.write("a/z.mid", midi::encode(synthetic_piece(Style::invention, 2)));
  folder.write("b/1.mid",
               midi::encode(midi::slice(midi::transpose(piece, 3), Ticks(0), Ticks(15'000))));
  folder.write("b/2.mid", midi::encode(synthetic_piece(Style::waltz, 1)));
  CHECK(load(svm_recipe(), folder.path()).groups() == std::vector<std::size_t>{0, 0, 2, 0, 4});
  CHECK(run_command({"train", "composer", folder.path(), "-o", folder / "model"})
            .says("copies among 5 files: 1 exact and 1 near"));
}

TEST_CASE("a file without pitched notes, and a class too small for SMOTE, get a clear message") {
  const test::TemporaryFolder folder;
  const midi::Score drums = {.notes = {small_piece().notes.back()}};
  CHECK(run_command({"features", "composer", folder.write("drums.mid", midi::encode(drums))})
            .says("expected pitched notes, found only drums"));
  CHECK(run_command({"features", "composer", folder.write("empty.mid", midi::encode({}))})
            .says("empty.mid: expected pitched notes, found no notes"));

  const std::string data = write_synthetic_pieces(folder / "pieces", 1);
  CHECK(run_command({"train", "composer-svm", data, "-o", folder / "model"})
            .says("SMOTE can only repeat"));
}
