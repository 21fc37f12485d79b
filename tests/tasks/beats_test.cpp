#include <neuma/audio/resampler.h>
#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/tasks/beats/example.h>
#include <neuma/tasks/beats/grid.h>
#include <neuma/tasks/beats/harmony.h>
#include <neuma/tasks/beats/recipe.h>
#include <neuma/tasks/beats/rendering.h>
#include <neuma/tasks/beats/sounds.h>
#include <neuma/tasks/beats/synthetic.h>
#include <neuma/tasks/content.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tests/support/audio_transformations.h>
#include <neuma/tests/support/command.h>

#include <algorithm>
#include <cmath>

using namespace neuma;
using namespace neuma::beats;

namespace {

using Sound = std::vector<float>;
using Times = std::vector<double>;
using test::run_command;

const nn::ModelFile& shipped() {
  static const nn::ModelFile model = load_shipped("beats");
  return model;
}

Grid grid_for(const Sound& sound) { return track(shipped(), Content(sound, sample_rate)); }

Times even_times(double start, double end, double tempo) {
  Times times;
  for (int n = 0; start + n * 60 / tempo < end; ++n) times.push_back(start + n * 60 / tempo);
  return times;
}

Sound clicks_at(const Times& times, double seconds) {
  Sound sound(static_cast<std::size_t>(seconds * sample_rate));
  for (const double time : times)
    add_click(sound, sample_rate, time * sample_rate, 1000, 0.5, 0.01);
  return sound;
}

Sound played(const midi::Score& score, double seconds) {
  Sound sound;
  midi::synthesise(score, sample_rate, [&](std::span<const float> block) {
    for (std::size_t n = 0; n < block.size(); n += 2) sound.push_back(block[n]);
  });
  sound.resize(static_cast<std::size_t>(seconds * sample_rate));
  return sound;
}

Sound loop(Groove style, double tempo, double seconds) {
  Random random(1);
  return played(groove(style, tempo, seconds, random), seconds);
}

double largest_error(const Times& a, const Times& b) {
  return test::largest_difference(Sound(a.begin(), a.end()), Sound(b.begin(), b.end()));
}

TEST_CASE("a metronome gives its tempo, and a beat on each click and nowhere else") {
  for (const double tempo : {60, 97, 128, 200}) {
    const Times times = even_times(tempo == 60 ? 0 : 1.234, 7, tempo);
    const Grid grid = grid_for(clicks_at(times, 9));
    INFO(tempo);
    CHECK(std::abs(grid.tempo - tempo) < 0.1);
    CHECK(largest_error(grid.beats, times) < 0.001);
    CHECK(grid.positions.at(0) == 1);
  }
  CHECK(std::abs(grid_for(clicks_at(even_times(0, 3, 120), 3)).tempo - 120) < 0.05);
}

TEST_CASE("a metronome's higher click is the downbeat") {
  Sound sound(std::size_t{7} * sample_rate);
  for (int n = 0; n < 14; ++n)
    add_click(sound, sample_rate, n * sample_rate / 2.0, n % 3 == 1 ? 1500 : 1000, 0.5, 0.01);
  const Grid grid = grid_for(sound);
  CHECK(grid.beats_per_bar == 3);
  CHECK(largest_error(grid.downbeats, even_times(0.5, 7, 40)) < 0.008);
}

TEST_CASE("loops give their tempo and their bars") {
  struct Case {
    Groove style;
    double tempo;
    int beats_per_bar;
  };
  for (const Case& each : {Case{Groove::house, 128, 4}, Case{Groove::drum_and_bass, 174, 4},
                           Case{Groove::waltz, 150, 3}}) {
    const Grid grid = grid_for(loop(each.style, each.tempo, 7.9));
    INFO(each.tempo);
    CHECK(std::abs(grid.tempo - each.tempo) < 0.15);
    CHECK(grid.beats_per_bar == each.beats_per_bar);
    CHECK(largest_error(grid.downbeats, even_times(0, 7.9, each.tempo / each.beats_per_bar)) <
          0.015);
  }
}

TEST_CASE("a scale is counted in fours from its first note") {
  midi::Score score;
  for (const std::uint8_t pitch : {60, 62, 64, 65, 67, 69, 71, 72}) {
    const midi::Ticks start = score.notes_end();
    score.notes.push_back({start, start + midi::Ticks(score.ppq), pitch, 80});
  }
  CHECK(grid_for(played(score, 5)).positions == std::vector{1, 2, 3, 4, 1, 2, 3, 4});
}

TEST_CASE("silence, noise, a drone, babble and a single click have no pulse") {
  Random random(99);
  for (const auto add : {add_coloured_noise, add_drone, add_babble}) {
    Sound sound(std::size_t{6} * sample_rate);
    add(sound, random);
    CHECK_FALSE(grid_for(sound).has_pulse());
  }
  CHECK_FALSE(grid_for(clicks_at({}, 4)).has_pulse());
  CHECK_FALSE(grid_for(clicks_at({1}, 4)).has_pulse());
  CHECK_FALSE(grid_for({0.5F}).has_pulse());
  CHECK_FALSE(Tracker(shipped(), 44100).finish().has_pulse());
}

TEST_CASE("the same music in another form has the same beats") {
  const Sound music = loop(Groove::house, 120, 5.9);
  const Grid plain = grid_for(music);
  REQUIRE(plain.beats.size() == 12);
  Random random(1);
  for (const test::AudioTransformation& change : test::audio_transformations()) {
    if (change.name.ends_with("inside")) continue;  // Each half would be too short to count on.
    const auto [samples, format] = change.apply(music, random);
    Grid grid = track(shipped(), Content(samples, format.rate, format.channels));
    INFO(change.name);
    CHECK(std::abs(grid.tempo - plain.tempo) < 0.15);
    const double delay = grid.beats.at(0) - plain.beats[0];
    for (double& time : grid.beats) time -= delay;
    CHECK(largest_error(grid.beats, plain.beats) < 0.008);
  }
}

TEST_CASE(
    "a change of tempo and a silence are followed, across windows and in blocks of any size") {
  Times times = even_times(0, 39.9, 120);
  for (const Times& more : {even_times(40, 70, 126), even_times(76.1, 99.9, 90)})
    times.insert(times.end(), more.begin(), more.end());
  const Sound sound = clicks_at(times, 100);
  Tracker tracker(shipped(), sample_rate);
  for (std::size_t n = 0; n < sound.size(); n += 777)
    tracker.push(std::span(sound).subspan(n, std::min<std::size_t>(777, sound.size() - n)));
  const Grid grid = tracker.finish();
  CHECK(largest_error(grid.beats, times) < 0.015);
  Times tempos;
  for (const Section& section : grid.sections) tempos.push_back(section.tempo);
  CHECK(largest_error(tempos, {120, 126, 90}) < 0.05);
}

TEST_CASE("a set has the tempo that lasts longest, and not that of most beats") {
  std::vector<Tick> ticks;
  for (const Times& part : {even_times(0, 39.9, 174), even_times(40, 100, 90)}) {
    for (const double time : part) ticks.push_back({time, 1, 1, 0, 1});
  }
  CHECK(grid_of(ticks).tempo == doctest::Approx(90));
}

TEST_CASE("a sample that is not a number costs no beat") {
  const Times times = even_times(0, 4, 120);
  Sound sound = clicks_at(times, 4);
  sound[sample_rate * 5 / 4] = NAN;
  Tracker tracker(shipped(), sample_rate);
  tracker.push(sound);
  CHECK(largest_error(tracker.finish().beats, times) < 0.01);
}

TEST_CASE("the decoder loses no beat between its windows, and counts bars of five") {
  const Times times = even_times(0.3, 259.9, 141);
  std::vector<Activation> frames(std::size_t{260} * frame_rate);
  for (std::size_t n = 0; n < times.size(); ++n) {
    const double centre = times[n] * frame_rate;
    for (int t = static_cast<int>(centre) - 3; t <= centre + 4; ++t) {
      frames[t].beat = static_cast<float>(std::exp(-std::pow((t - centre) / beat_width, 2) / 2));
      frames[t].downbeat = n % 5 == 2 ? 0.9F : 0.1F;
    }
  }
  Decoder decoder;
  for (std::size_t t = 0; t < frames.size(); t += 1000)
    decoder.push(std::span(frames).subspan(t, 1000), Sound(1000, 1), Sound(1000));
  const Grid grid = grid_of(decoder.finish());
  CHECK(largest_error(grid.beats, times) < 0.001);
  CHECK(grid.beats_per_bar == 5);
  CHECK(grid.positions.at(0) == 4);
  CHECK(grid.sections.size() == 1);
}

TEST_CASE("the harmony's cues peak where the chord changes, in any key") {
  const auto cues_in = [](std::size_t key) {
    std::vector<Frame> x(40 * harmony_hop);
    for (std::size_t t = 0; t < x.size(); ++t) {
      const std::size_t root = key + (t < 20 * harmony_hop ? 0 : 5);
      for (const std::size_t note : {0, 24, 28, 31}) x[t][bands + root + note] = 3;
    }
    return harmony_cues(x);
  };
  const std::vector<HarmonyCues> cues = cues_in(5), higher = cues_in(6);
  for (std::size_t n = 0; n < 9; ++n) {
    CHECK(cues[10][n] == doctest::Approx(-2).epsilon(0.001));  // No change.
    CHECK(cues[20][n] > std::max(cues[19][n], cues[21][n]));
  }
  CHECK(cues[20].back() > 1.5);  // The bass goes up a fourth.
  CHECK(test::largest_difference(cues[20], higher[20]) < 1e-4);
}

TEST_CASE("the F-measure pairs each beat once, within 70 ms and after 5 s") {
  CHECK(f_measure(Times{1, 6, 7, 8, 9}, Times{2, 5.95, 6.05, 7.08, 9}) == 0.5);
  CHECK(f_measure(Times{6}, {}) == 0);
  CHECK(f_measure(Times{1, 2}, Times{1, 2}) < 0);
  CHECK(annotated_tempo(Times{0, 0.5, 1, 1.5, 4}) == 120);
}

TEST_CASE("annotations are read as people save them, and faults are named") {
  const test::TemporaryFolder folder;
  const auto read = [&](std::string_view text) { return read_annotation(folder.write("a", text)); };
  for (const char* text :
       {"0.5\t4\n1\t1\n", "\xEF\xBB\xBF# mine\r\n0.5  4\r\n\r\n1.0 1.0", "0.5, 4\n1.0,1"}) {
    const std::vector<Beat> beats = read(text);
    REQUIRE(beats.size() == 2);
    CHECK((beats[0].time == 0.5 && beats[0].position == 4 && beats[1].position == 1));
  }
  CHECK(read("0.5\n").at(0).position == 0);
  CHECK(test::fails_with("line 2: expected seconds", [&] { read("0.5\n1,5\n"); }));
  CHECK(test::fails_with("line 2: the times must rise", [&] { read("2\n1\n"); }));
}

TEST_CASE("MIDI is rendered only if its notes keep to its tempo map") {
  Random random(1);
  midi::Score score = groove(Groove::ballad, 80, 7, random);
  const std::vector<float> numbers = render_excerpt(score, 9);
  REQUIRE_FALSE(numbers.empty());
  CHECK(Example(numbers).beats.at(4).time == doctest::Approx(3));
  for (midi::Note& note : score.notes) {
    note.start.count = note.start.count * 113 / 100;
    note.end.count = note.end.count * 113 / 100;
  }
  CHECK(render_excerpt(score, 9).empty());
}

TEST_CASE("the command writes beats and clicks, and spares an annotation") {
  const test::TemporaryFolder folder;
  const std::string song = folder.write("in/song.wav", ""), hush = folder / "in/hush.wav";
  audio::write_wav(song, clicks_at(even_times(0.25, 3, 120), 3), {sample_rate});
  audio::write_wav(hush, Sound(999), {sample_rate});
  const std::vector<Json> lines =
      run_command({"beats", folder / "in", "--json", "-o", folder / "out"}).lines();
  REQUIRE(lines.size() == 2);
  CHECK(lines[0]["tempo"].is_null());
  CHECK(lines[1]["beats"].items().size() == 6);
  CHECK(read_annotation(folder / "out/song.beats").at(4).position == 1);
  CHECK(read_annotation(folder / "out/hush.beats").empty());
  CHECK(run_command({"beats", hush}).out.ends_with(": no pulse\n"));

  CHECK(run_command({"beats", song, "-o", folder / "clicks.wav"}).status == 0);
  CHECK(track(shipped(), folder / "clicks.wav").beats.size() == 6);

  const std::string mine = folder.write("in/song.beats", "0.250\t1\n");
  CHECK(run_command({"beats", song, "-o", mine}).says("so it stays"));
  CHECK(run_command({"beats", folder / "in", "-o", folder / "in"}).says("so it stays"));
  CHECK(read_file(mine, 99) == "0.250\t1\n");
  CHECK(run_command({"beats", song, "--model", "melody"}).says("expected a beats model"));
}

TEST_CASE("the recipe learns from MIDI and recordings, with the same bits on any threads") {
  const test::TemporaryFolder folder;
  Random random(1);
  folder.write("data/song.mid", midi::encode(groove(Groove::ballad, 90, 5, random)));
  const Times times = even_times(0, 7, 100);
  audio::write_wav(folder / "data/marked.wav", clicks_at(times, 7), {sample_rate});
  audio::write_wav(folder / "data/plain.wav", clicks_at(times, 2), {sample_rate});
  std::string text;
  for (const double time : times) text += cat(time, '\n');
  folder.write("data/marked.beats", text);

  const std::string model = folder / "model.safetensors";
  const test::CommandResult trained = run_command(
      {"train", "beats", folder / "data", "-o", model, "--test-share", "0", "--channels", "4",
       "--epochs", "2", "--steps", "2", "--batch", "2", "--synthetic", "1", "--threads", "1"});
  REQUIRE(trained.status == 0);
  CHECK(trained.says("of 1 recording without a .beats file"));
  CHECK_FALSE(trained.says("another ending"));
  CHECK(run_command({"reproduce", model, folder / "data", "--threads", "2"}).status == 0);
  CHECK(run_command({"beats", folder / "data", "--model", model}).status == 0);

  folder.write("data/of_no_recording.beats", text);
  const test::CommandResult scored = run_command({"eval", "beats", folder / "data", "--json"});
  CHECK(scored.says("skipped 1 file: hidden, or with another ending"));
  const Json figures = scored.lines().back();
  CHECK(figures["beat_f"].number() > 0.9);
  CHECK(figures["files"]["tempo_accuracy"].count() == 2);
}

TEST_CASE("a recording and its copy in another form are on one side of a split") {
  const test::TemporaryFolder folder;
  const Sound song = genre::synthesize(genre::Style::house, 5, 1);
  folder.write("data/a.beats", "0.5\n1\n");
  audio::write_wav(folder / "data/a.wav", song, {sample_rate});
  audio::write_wav(folder / "data/b.wav", genre::synthesize(genre::Style::jungle, 5, 2),
                   {sample_rate});
  audio::write_wav(folder / "data/c.wav", audio::resample(song, sample_rate, 16000), {16000});
  const train::Dataset data = recipe().load({folder / "data"}, {settings_for(recipe())});
  CHECK((data.groups() == std::vector<std::size_t>{0, 1, 0}));
}

}  // namespace
