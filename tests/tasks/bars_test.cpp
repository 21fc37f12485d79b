#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/bars/continuation.h>
#include <neuma/tasks/bars/recipe.h>
#include <neuma/tasks/bars/transcription.h>
#include <neuma/tasks/pianist/synthetic.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tests/support/command.h>

#include <algorithm>

using namespace neuma;
using namespace neuma::bars;
using midi::Ticks;

namespace {

/// In twelfths of a quarter note.
midi::Score score_of(const std::vector<Note>& notes, int beats) {
  midi::Score score{.tracks = {{}}, .time_signatures = {{Ticks(0), beats, 4}}};
  for (const Note& note : notes) {
    score.notes.push_back({Ticks(40 * note.start), Ticks(40 * note.end()),
                           static_cast<std::uint8_t>(note.pitch), 70});
  }
  return score;
}

/// Every fourth bar has the dominant, and the next the tonic in both outer voices.
midi::Score waltz(int bars = 16, int semitones = 2, int tune = 0) {
  struct Bar {
    int bass, low, high, first, second;
  };
  constexpr Bar phrase[] = {
      {48, 55, 64, 72, 76}, {41, 57, 60, 77, 81}, {48, 55, 64, 79, 76}, {43, 59, 65, 74, 71}};
  std::vector<Note> notes;
  for (int n = 0; n < bars; ++n) {
    const Bar& bar = phrase[n % 4];
    notes.push_back({36 * n, 24, bar.first});
    notes.push_back({36 * n + 24, 12, bar.second + (n % 4 == 3 ? 0 : tune * (n % 5))});
    notes.push_back({36 * n, 12, bar.bass});
    for (const int beat : {12, 24}) {
      for (const int pitch : {bar.low, bar.high}) notes.push_back({36 * n + beat, 6, pitch});
    }
  }
  for (Note& note : notes) note.pitch += semitones;
  return score_of(notes, 3);
}

std::vector<Note> transcribed(const midi::Score& score) {
  std::vector<Note> notes =
      transcribe(score, midi::pitched_notes(score), score.time_signatures[0], {}).piece.notes;
  for (Note& note : notes) note.velocity = 0;
  return notes;
}

Memory memory_of(const bars::Piece& piece) {
  Memory memory(piece.heading);
  for (const int event : to_events(piece.notes)) memory.add(event);
  return memory;
}

std::vector<midi::Note> new_notes(const pianist::Continuation& made) {
  std::vector<midi::Note> notes = made.score.notes;
  std::erase_if(notes, [&](const midi::Note& note) { return !made.is_new(note); });
  return notes;
}

}  // namespace

TEST_CASE("a chord goes from the top down, each pitch with its length, and long waits add up") {
  CHECK(to_events(std::vector<Note>{{0, 12, 64}, {0, 6, 48}, {100, 4, 60}}) ==
        std::vector{64, 235, 48, 229, 223, 131, 60, 227});
}

TEST_CASE("triplets and sixteenths keep their places, and a grace note is left out") {
  const std::vector<Note> notes = {{0, 4, 72},  {0, 6, 48},  {4, 4, 74},  {6, 6, 55},  {8, 4, 76},
                                   {12, 3, 77}, {15, 3, 76}, {18, 6, 74}, {24, 24, 72}};
  midi::Score score = score_of(notes, 4);
  for (midi::Note& note : score.notes) note.end.count -= note.duration().count / 10;
  score.notes.push_back({Ticks(930), Ticks(955), 71});
  CHECK(transcribed(score) == notes);
}

TEST_CASE("two hands leave out inner notes, and let go of keys that they cannot hold") {
  const std::vector<Note> notes = {
      {0, 24, 84}, {0, 24, 60}, {0, 24, 43}, {0, 24, 36}, {12, 12, 62}};
  CHECK(for_two_hands(notes) ==
        std::vector<Note>{{0, 24, 84}, {0, 12, 43}, {0, 12, 36}, {12, 12, 62}});
}

TEST_CASE("a piece is moved to C, and its form has its cadences and copies") {
  const bars::Piece piece = piano_pieces(waltz()).at(0);
  CHECK(to_events(piece.notes) == to_events(piano_pieces(waltz(16, -3)).at(0).notes));
  const std::vector<Cue> form = form_of(memory_of(piece));
  REQUIRE(form.size() == 16);
  for (int bar = 0; bar < 16; ++bar) {
    INFO(bar);
    CHECK((form[bar].bars_to_close == 0) == (bar > 0 && bar % 4 == 0));
    CHECK(form[bar].is_copy == (bar >= 4 ? 1 : 0));
    if (bar > 4) CHECK(form[bar].recalls == 4);
  }
}

TEST_CASE("the network's input in bars knows nothing of later events") {
  const bars::Piece piece = piano_pieces(waltz(16, 0, 1)).at(0);
  const Memory whole = memory_of(piece);
  Memory so_far(piece.heading);
  for (std::size_t step = 0; step < whole.steps().size(); ++step) {
    so_far.add(whole.steps()[step].event);
    const auto input_of = [&](const Memory& memory) {
      std::vector<float> input(pianist::fact_width + pianist::pointer_width);
      describe(memory, step, {1, 0, 2}, input.data(), input.data() + pianist::fact_width);
      return input;
    };
    REQUIRE(input_of(so_far) == input_of(whole));
  }
}

TEST_CASE("whatever the model wants, the prompt stays and the new notes fill their bars") {
  nn::ModelFile model(nn::Model(pianist::network({.layers = 1, .units = 8}, vocabulary())));
  model.info.set("features", Json::object({{"encoding", "bars"}}));
  const midi::Score piece = waltz(8);
  const Prompt prompt = prompt_in_bars(piece, 8.2).value();
  CHECK(prompt.score.key_signatures == std::vector<midi::KeySignature>{{Ticks(0), 2, false}});
  const pianist::Continuation made = play_on(Writer(model), prompt, {.bars = 3, .ending = true});
  for (const midi::Note& old : piece.notes)
    CHECK(std::ranges::count(made.score.notes, old) == (old.start < prompt.cut));
  for (const midi::Note& note : new_notes(made)) {
    REQUIRE(note.start >= prompt.cut);
    REQUIRE((note.start.count % 120 == 0 || note.start.count % 160 == 0));
    REQUIRE(note.velocity == 70);
  }
  CHECK(new_notes(made).back().start == Ticks(8 * 1440));
  CHECK(made.score.end() == Ticks(9 * 1440));
  CHECK(midi::parse(midi::encode(made.score)).repairs.empty());
}

TEST_CASE("after a change of key signature, the new key is home") {
  midi::Score piece = waltz(24);
  for (midi::Note& note : piece.notes) note.pitch -= note.start >= Ticks(20 * 1440) ? 2 : 0;
  piece.key_signatures = {{Ticks(0), 2}, {Ticks(20 * 1440), 0}};
  CHECK(prompt_in_bars(piece)->key == midi::Key{0, false});
  CHECK(prompt_in_bars(piece)->score.key_signatures == piece.key_signatures);
}

TEST_CASE("the shipped model carries a waltz on, and closes it on the tonic") {
  const nn::ModelFile model = load_shipped("bars");
  const std::vector<midi::Note> notes = new_notes(
      play_on(Writer(model), prompt_in_bars(waltz(8)).value(), {.bars = 8, .ending = true}));
  const auto has_bass = [&](int bar) {
    return std::ranges::any_of(
        notes, [&](auto& n) { return n.start.count == 1440 * bar && n.pitch < 57; });
  };
  for (int bar = 8; bar < 16; ++bar) CHECK(has_bass(bar));
  CHECK(notes.back().pitch % 12 == 2);
}

TEST_CASE("a prompt's last notes keep their lengths, so that the new ones come on the beat") {
  const midi::Score score = score_of({{0, 48, 67}, {0, 24, 48}, {24, 24, 55}}, 4);
  const Transcription made =
      transcribe(score, midi::pitched_notes(score), score.time_signatures[0], {}, true);
  CHECK(made.piece.notes == std::vector<Note>{{0, 48, 67, 70}, {0, 24, 48, 70}, {24, 24, 55, 70}});
}

TEST_CASE("no note starts just as the time is up") {
  const nn::ModelFile model = load_shipped("bars");
  const auto made = play_on(Writer(model), prompt_in_bars(waltz(8)).value(), {.seconds = 1.505});
  CHECK(new_notes(made).back().start < Ticks(9 * 1440));
}

TEST_CASE("the pedal goes on if the prompt has one") {
  const nn::ModelFile model = load_shipped("bars");
  midi::Score piece = waltz(8);
  const auto presses = [&] {
    const auto made = play_on(Writer(model), prompt_in_bars(piece).value(), {.bars = 4});
    return std::ranges::count_if(made.score.controls, [](auto& c) {
      return c.is(midi::Control::sustain) && c.value > 0 && c.track == 1;
    });
  };
  CHECK(presses() == 0);
  for (int bar = 0; bar < 8; ++bar)
    piece.controls.push_back(
        {.time = Ticks(1440 * bar), .number = midi::Control::sustain, .value = 127});
  CHECK(presses() >= 4);
}

TEST_CASE("continue chooses its model by the beat, says which, and names what does not fit") {
  const test::TemporaryFolder folder;
  const std::string typed = folder.write("typed.mid", midi::encode(waltz()));
  midi::Score rubato = pianist::synthetic_performance(1, 8);
  for (midi::Note& note : rubato.notes) {
    for (Ticks* time : {&note.start, &note.end}) time->count += time->count * time->count / 30'000;
  }
  const std::string free = folder.write("free.mid", midi::encode(rubato));
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"continue", "-o", folder / "on.mid", "--json"});
    return test::run_command(words);
  };
  const Json record = run({typed, "--bars", "2"}).lines().at(0);
  CHECK(record["model"].string() == "bars");
  CHECK(record["metre"].string() == "3/4");
  CHECK(record["key"].string() == "D:maj");
  CHECK(record["seconds"].number() == doctest::Approx(27));
  CHECK(run({free, "--seconds", "1"}).lines().at(0)["model"].string() == "pianist");
  CHECK(run({typed, "--seconds", "1", "--model", "pianist"}).lines().at(0)["model"].string() ==
        "pianist");
  CHECK(run({free, "--ending"}).says("no steady beat, which --ending needs"));
  CHECK(run({free, "--model", "bars"}).says("no steady beat"));
  CHECK(run({typed, "--bars", "2", "--model", "pianist"}).says("--bars does not apply"));
  CHECK(run({typed, "--bars", "2", "--seconds", "3"}).status == 2);
}

TEST_CASE("the recipe bars keeps copies together, learns, and plays") {
  const test::TemporaryFolder folder;
  folder.write("data/train/a.mid", midi::encode(waltz(40, 0, 1)));
  folder.write("data/train/b.mid", midi::encode(waltz(44, 3, 1)));
  const std::string piece = folder.write("data/test/c.mid", midi::encode(waltz()));
  const std::string data = folder / "data", model = folder / "m.safetensors";
  CHECK(recipe().load({data}, {settings_for(recipe())}).groups() ==
        std::vector<std::size_t>{0, 1, 1});
  const auto train = [&](const char* threads) {
    return test::run_command({"train", "bars",      data,    "-o",       model, "--units",
                              "16",    "--layers",  "1",     "--epochs", "1",   "--steps",
                              "40",    "--crop",    "32",    "--batch",  "4",   "--rate",
                              "0.02",  "--threads", threads, "--json"})
        .lines()
        .at(0);
  };
  const Json trained = train("1");
  CHECK(trained["nll"].number() < 3);  // Chance is 5.77.
  CHECK(trained["events"].count() == to_events(piano_pieces(waltz()).at(0).notes).size() - 1);
  const std::string bytes = read_file(model, 1 << 24);
  train("3");
  CHECK(read_file(model, 1 << 24) == bytes);
  CHECK(test::run_command({"eval", model, data, "--json"}).lines().at(0)["nll"] == trained["nll"]);
  CHECK(test::run_command({"continue", piece, "--model", model, "-o", folder / "on.mid", "--json"})
            .lines()
            .at(0)["notes"]
            .count() > 0);
}
