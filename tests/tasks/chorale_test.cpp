#include <neuma/base/files.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/instrument.h>
#include <neuma/tasks/chorale/harmonize.h>
#include <neuma/tasks/chorale/recipes.h>
#include <neuma/tasks/chorale/synthetic.h>
#include <neuma/tasks/chorale/voices.h>
#include <neuma/tasks/melody/strands.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tests/support/command.h>

#include <cmath>

using namespace neuma;
using namespace neuma::chorale;
using midi::Ticks;

namespace {

midi::Note note(int start, int end, int pitch, int track = 1) {
  return {.start = Ticks(start),
          .end = Ticks(end),
          .pitch = static_cast<std::uint8_t>(pitch),
          .track = static_cast<std::uint16_t>(track)};
}

Grid grid_from(const midi::Score& score) {
  Losses losses;
  return grid_of(score, losses);
}

/// A line of these lengths, in sixteenths of 120 ticks.
midi::Score tune_of(std::initializer_list<int> lengths) {
  constexpr int pitches[] = {67, 69, 71, 72, 74, 72, 71, 69};
  midi::Score score;
  int now = 0;
  for (const int length : lengths) {
    score.notes.push_back(note(now, now + 120 * length, pitches[score.notes.size() % 8]));
    now += 120 * length;
  }
  return score;
}

/// Start, end and pitch of each note.
std::vector<std::int64_t> line_of(const Voice& notes) {
  std::vector<std::int64_t> line;
  for (const midi::Note& one : notes)
    line.insert(line.end(), {one.start.count, one.end.count, one.pitch});
  return line;
}

Run small_run(const Recipe& recipe, std::string_view variant) {
  Run run{settings_for(recipe)};
  run.settings.set("epochs", "1").set("samples", "2560").set("batch", "32").set("rate", "0.01");
  if (variant.empty()) {
    run.settings.set("width", "32").set("samples", "10240");
  } else {
    run.settings.set("variant", variant)
        .set("timesteps", "4")
        .set("lstm", "16,16")
        .set("dense", "16");
  }
  return run;
}

Network& shipped_network() {
  static const nn::ModelFile model = load_model("chorale");
  static Network network(model);
  return network;
}

Options quick(std::uint64_t seed = 1) { return {{.seed = seed, .sweeps = 3}}; }

void check_blind(Network& network, const Grid& piece) {
  bool sees_neighbour = false;
  for (int step = 0; step < piece.steps(); step += 3) {
    const Place place{step, step / 3 % voice_count};
    const Distribution answer = network.predict(piece, {&place, 1})[0];
    double total = 0;
    for (const float log_p : answer) total += std::exp(log_p);
    CHECK(total == doctest::Approx(1).epsilon(1e-4));
    Grid changed = piece;
    for (const Symbol symbol : {Symbol{40}, Symbol{61}, hold, rest}) {
      changed[place] = symbol;
      CHECK(network.predict(changed, {&place, 1})[0] == answer);
    }
    changed[{step, (place.voice + 1) % voice_count}] = 63;
    sees_neighbour = sees_neighbour || network.predict(changed, {&place, 1})[0] != answer;
  }
  CHECK(sees_neighbour);
}

}  // namespace

TEST_CASE("a grid has pitches, holds and rests, and counts what it cannot hold") {
  midi::Score score{
      .notes = {note(120, 360, 72), note(120, 360, 67),  // A double stop.
                note(0, 160, 64, 2), note(160, 320, 65, 2), note(320, 480, 67, 2),
                note(0, 30, 60, 3), note(30, 480, 59, 3), note(0, 240, 55, 4), note(0, 240, 48, 4)},
      .texts = {{Ticks(240), midi::Text::Kind::marker, "fermata"}},
      .time_signatures = {{Ticks(0), 3, 4}},
      .key_signatures = {{Ticks(0), -2}}};
  Losses losses;
  const Grid grid = Grid::from(grid_of(score, losses).values());
  CHECK(grid.chords == std::vector<Chord>{{rest, 64, 60, 48},
                                          {72, 65, rest, hold},
                                          {hold, hold, rest, rest},
                                          {rest, 67, rest, rest}});
  CHECK(losses.text() ==
        "of 9 notes, 2 moved to the nearest sixteenth; dropped 2 in double stops and 1 too quick "
        "for the grid");
  CHECK((!grid.metadata[1].fermata && grid.metadata[2].fermata));
  CHECK((grid.metadata[3].position == 3 && grid.metadata[3].bar == 12));
  CHECK(grid.metadata[0].sharps == -2);
  CHECK(transposed_key(-2, 2) == 0);

  const Range shifts = transpositions(grid, {{{60, 74}, {63, 80}, {50, 70}, {40, 60}}});
  CHECK((shifts.low == -1 && shifts.high == 2));
  score.notes.resize(7);
  CHECK(test::fails_with("expected 4 voices", [&] { grid_from(score); }));
}

TEST_CASE("voices are found top down, by track or by channel") {
  midi::Score score = synthetic_chorale(1);
  const Grid expected = grid_from(score);
  for (midi::Note& one : score.notes) one.track = 5 - one.track;
  CHECK(grid_from(score).chords == expected.chords);
  for (midi::Note& one : score.notes) one.track = 0;
  CHECK(grid_from(score).chords == expected.chords);
}

TEST_CASE("remembered answers are those of a fresh network") {
  const nn::ModelFile model = load_model("chorale");
  Grid grid = grid_from(synthetic_chorale(1));
  std::vector<Place> places;
  for (int step = 0; step < 100; ++step) places.push_back({step, step % voice_count});
  Network used(model);
  used.predict(grid, places);
  grid[{8, bass}] = 41;  // This changes some of the questions.
  Network fresh(model);
  CHECK(std::ranges::equal(used.predict(grid, places), fresh.predict(grid, places)));
}

TEST_CASE("every network learns, writes, and cannot see its own target") {
  const auto [training, held_out] = train::split(synthetic_corpus(20));
  const Grid piece = Grid::from(held_out.samples[0].x);
  for (const std::string_view variant : {"", "deepbach", "skip", "mlp", "maxent"}) {
    INFO(std::string(variant));
    const Recipe& recipe = variant.empty() ? best_recipe() : deepbach_recipe();
    const Run run = small_run(recipe, variant);
    const nn::ModelFile model = nn::ModelFile::parse(recipe.learn(training, run).bytes());
    Network network(model);
    check_blind(network, piece);

    const train::Dataset first = held_out.subset(std::vector<std::size_t>{0});
    const double nll = recipe.evaluate(first, recipe.score(model, first, run), run)["nll"];
    double sum = 0;
    for (int n = 0; n < voice_count * piece.steps(); ++n) {
      const Place place{n / voice_count, n % voice_count};
      sum -= network.predict(piece, {&place, 1})[0][piece[place]];
    }
    CHECK(nll == doctest::Approx(sum / voice_count / piece.steps()));
    CHECK(nll < 0.7);  // The symbols' frequencies alone give about 1.
    CHECK(voices_of(compose(network, 2, {{.sweeps = 1, .iterations = 640}}).score).size() == 4);
  }
  check_blind(shipped_network(), piece);
}

TEST_CASE("training gives the same bits on any number of threads") {
  const train::Dataset pieces = synthetic_corpus(3);
  Run run = small_run(best_recipe(), "");
  run.settings.set("batch", "200").set("samples", "4000");
  std::string bytes[2];
  test::with_threads(1, [&] { bytes[0] = best_recipe().learn(pieces, run).bytes(); });
  test::with_threads(3, [&] { bytes[1] = best_recipe().learn(pieces, run).bytes(); });
  CHECK(bytes[0] == bytes[1]);
}

TEST_CASE("a tune comes back as it was, above three voices without parallels") {
  midi::Score tune{.notes = voices_of(synthetic_chorale(3))[soprano], .tempos = {{{}, 654'321}}};
  for (const int semitones : {0, -4, 25}) {
    const midi::Score moved = midi::transpose(tune, semitones);
    const midi::Score result =
        midi::parse(midi::encode(harmonize(shipped_network(), moved, quick()).score));
    CHECK(line_of(voices_of(result)[soprano]) == line_of(moved.notes));
    CHECK(result.tempos == tune.tempos);
    const Grid grid = grid_from(result);
    int faults = 0;
    for (int step = 1; step < grid.steps(); ++step) {
      const auto at = [&](int back, int voice) { return grid.sounding({step - back, voice}); };
      CHECK(at(0, bass) < at(0, soprano));
      for (int upper = 0; upper < voice_count; ++upper) {
        for (int lower = upper + 1; lower < voice_count; ++lower)
          faults += are_parallel(at(1, upper), at(0, upper), at(1, lower), at(0, lower)) ? 1 : 0;
      }
    }
    CHECK(faults <= 1);
  }
  const auto with_seed = [&](int seed) {
    return harmonize(shipped_network(), tune, quick(seed)).score.notes;
  };
  CHECK(with_seed(1) == with_seed(1));
  CHECK(with_seed(1) != with_seed(2));
  CHECK((are_parallel(67, 69, 48, 50) && are_parallel(60, 58, 48, 46)));
  CHECK((!are_parallel(67, 67, 60, 60) && !are_parallel(65, 67, 60, 62)));
}

TEST_CASE("bends and pedals stay with the kept notes, and all voices take the tune's mix") {
  using midi::Control;
  const auto move = [](int time, int number, int value, int channel, int track) {
    return Control{Ticks(time),
                   number < 0 ? Control::Kind::bend : Control::Kind::controller,
                   static_cast<std::uint8_t>(number < 0 ? 0 : number),
                   static_cast<std::int16_t>(value),
                   static_cast<std::uint8_t>(channel),
                   static_cast<std::uint16_t>(track)};
  };
  constexpr int bend = -1, pedal = 64, volume = 7;
  midi::Score tune = tune_of({4, 4, 4, 4, 4, 4, 8});
  for (midi::Note& one : tune.notes) one.channel = 5;
  tune.controls = midi::bend_range_controls(12, move(0, 0, 0, 5, 1));
  tune.controls.insert(
      tune.controls.end(),
      {move(0, volume, 30, 5, 1), move(100, pedal, 127, 5, 1), move(200, bend, 999, 2, 1),
       move(1500, bend, -4000, 5, 1), move(2500, pedal, 0, 5, 1)});
  std::vector start = midi::bend_range_controls(12, move(0, 0, 0, 0, 1));
  start.insert(start.begin(), move(0, volume, 30, 0, 1));
  start.insert(start.end(), {move(100, pedal, 127, 0, 1), move(1500, bend, -4000, 0, 1)});
  const std::vector others = {move(0, volume, 30, 1, 2), move(0, volume, 30, 2, 3),
                              move(0, volume, 30, 3, 4)};
  std::vector expected = start;
  expected.push_back(move(2500, pedal, 0, 0, 1));
  expected.insert(expected.end(), others.begin(), others.end());
  CHECK(harmonize(shipped_network(), tune, quick()).score.controls == expected);

  Options first_bar = quick();
  first_bar.keep = {parse_kept("1")};
  expected = start;
  expected.insert(expected.end(), {move(1920, bend, 0, 0, 1), move(1920, pedal, 0, 0, 1)});
  expected.insert(expected.end(), others.begin(), others.end());
  CHECK(harmonize(shipped_network(), tune, first_bar).score.controls == expected);
}

TEST_CASE("the tune of a song is found, or taken from the channel that is named") {
  const melody::SyntheticSong song = melody::synthetic_song(1);
  const midi::Score score = midi::slice(song.score, Ticks(0), Ticks(8 * 1920));
  const std::vector<midi::Part> parts = midi::parts_of(score);
  Options options{{.sweeps = 0}};
  const Harmony found = harmonize(shipped_network(), score, options);
  CHECK(line_of(voices_of(found.score)[soprano]) == line_of(parts[0].notes));
  CHECK(found.source.starts_with(cat("the tune is channel ", song.melody_channel + 1, ',')));

  options.channel = parts[3].channel;
  options.keep = {parse_kept("bass")};
  CHECK(line_of(voices_of(harmonize(shipped_network(), score, options).score)[bass]) ==
        line_of(parts[3].notes));
  options.channel = midi::drum_channel;
  CHECK(test::fails_with("channel 10 has no pitched notes",
                         [&] { harmonize(shipped_network(), score, options); }));
}

TEST_CASE("harmonize keeps a tune that changes instrument, and not the left hand in its rests") {
  midi::Score tune = tune_of({4, 4, 4, 4, 4, 4, 8, 4, 4, 4, 4, 4, 4, 8}), handed = tune;
  for (midi::Note& one : std::span(handed.notes).last(7)) one.track = one.channel = 2;
  for (int bar = 0; bar < 4; ++bar)
    handed.notes.push_back(note(1920 * bar, 1920 * bar + 1920, 43, 3));
  const Harmony followed = harmonize(shipped_network(), handed, {{.sweeps = 0}});
  CHECK(line_of(voices_of(followed.score)[soprano]) == line_of(tune.notes));
  CHECK(followed.source.ends_with("passes through 1 other part"));

  tune.notes.erase(tune.notes.begin() + 5, tune.notes.begin() + 7);
  midi::Score piano = tune;
  constexpr int alberti[] = {43, 50, 47, 50};
  for (int n = 0; n < 32; ++n) piano.notes.push_back(note(240 * n, 240 * n + 240, alberti[n % 4]));
  const Harmony lifted = harmonize(shipped_network(), piano, {{.sweeps = 0}});
  CHECK(line_of(voices_of(lifted.score)[soprano]) == line_of(tune.notes));
}

TEST_CASE("a tune with one tick a beat gets the ticks that sixteenths need") {
  const midi::Score tune{.ppq = 1,
                         .notes = {note(0, 1, 67), note(1, 2, 69), note(2, 4, 67)},
                         .controls = {{Ticks(3), midi::Control::Kind::bend, 0, 100}}};
  const midi::Score result = harmonize(shipped_network(), tune, quick()).score;
  CHECK(result.ppq == 4);
  CHECK(line_of(voices_of(result)[soprano]) ==
        std::vector<std::int64_t>{0, 4, 67, 4, 8, 69, 8, 16, 67});
  CHECK(result.controls.at(0).time == Ticks(12));
}

TEST_CASE("the top line of chords is the tune, and legato loses no note") {
  const Voice chords = {note(0, 480, 60), note(5, 960, 72), note(480, 960, 62), note(960, 1500, 71),
                        note(1440, 1920, 69)};
  CHECK(line_of(melody::top_line(chords, 480)) == line_of({chords[1], chords[3], chords[4]}));
}

TEST_CASE("kept voices and bars stay, and the rest is new") {
  const midi::Score piece = synthetic_chorale(5);
  const std::vector<Voice> old = voices_of(piece);
  Options options = quick();
  options.keep = {parse_kept("Bass"), parse_kept("3-4"), parse_kept("alto:8")};
  const midi::Score result = harmonize(shipped_network(), piece, options).score;
  const std::vector<Voice> now = voices_of(result);
  CHECK(line_of(now[bass]) == line_of(old[bass]));
  CHECK(line_of(now[soprano]) != line_of(old[soprano]));
  const auto bars = [](const midi::Score& score, int first, int last) {
    return voices_of(midi::slice(score, Ticks(1920 * (first - 1)), Ticks(1920 * last)));
  };
  CHECK(bars(result, 3, 4) == bars(piece, 3, 4));
  CHECK(bars(result, 8, 8)[alto] == bars(piece, 8, 8)[alto]);

  options.keep = {parse_kept("9")};
  CHECK(test::fails_with("the last is 8", [&] { harmonize(shipped_network(), piece, options); }));
  for (const char* wrong : {"viola", "0", "4-2", "bass:", "1-2-3"})
    CHECK(test::fails_with("expected soprano", [&] { parse_kept(wrong); }));
}

TEST_CASE("harmonize writes a new chorale, and refuses what it cannot use") {
  const test::TemporaryFolder folder;
  const std::string out = folder / "out.mid";
  REQUIRE(test::run_command({"harmonize", "--bars", "3", "--sweeps", "2", "-o", out}).status == 0);
  CHECK(grid_from(midi::read(out)).steps() == 48);

  const std::string empty = folder.write("empty.mid", midi::encode({}));
  CHECK(test::run_command({"harmonize", empty, "-o", out}).says("no pitched notes"));
  const std::string endless =
      folder.write("endless.mid", midi::encode({.notes = {note(0, 100'000'000, 60)}}));
  CHECK(test::run_command({"harmonize", endless, "-o", out}).says("limit of 16384 beats"));
  CHECK(test::run_command({"harmonize", "--model", "melody", "-o", out}).says("recipe chorale"));
  CHECK(test::run_command({"harmonize", "--keep", "bass", "-o", out}).status == 2);
  CHECK(test::run_command({"harmonize", out, "-o", out}).status == 2);
}

TEST_CASE("corpora mix, only the test part is scored, and a duet is named and skipped") {
  const test::TemporaryFolder folder;
  int seed = 0;
  for (const char* name : {"a/train/1.mid", "a/validation/2.mid", "a/test/3.mid", "b/4.mid"})
    folder.write(name, midi::encode(synthetic_chorale(++seed)));
  folder.write("b/duet.mid", midi::encode({.notes = {note(0, 480, 60), note(0, 480, 50, 2)}}));
  for (const std::string& data : {folder.path(), cat(folder / "a", ',', folder / "b")}) {
    const test::CommandResult result =
        test::run_command({"train", "chorale", data, "--epochs", "1", "--samples", "512", "--width",
                           "16", "--validation-samples", "1", "--json", "-o", folder / "model"});
    CHECK(result.lines()[0]["error"].string().find("found 2") != std::string::npos);
    CHECK(result.lines().back()["protocol"].string() == "1 of 4 held out, as the data is divided");
    const Json scored =
        test::run_command({"eval", folder / "model", data, "--json"}).lines().back();
    CHECK(scored["nll"] == result.lines().back()["nll"]);
  }
  const auto verdict_on = [&](const char* part) {
    return test::run_command({"eval", folder / "model", folder / part}).out;
  };
  CHECK(verdict_on("a/validation").find("this is the validation part") != std::string::npos);
  CHECK(verdict_on("a/train").find("this is the training data") != std::string::npos);
}
