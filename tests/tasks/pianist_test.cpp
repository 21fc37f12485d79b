#include <neuma/base/files.h>
#include <neuma/midi/exclusives.h>
#include <neuma/midi/file.h>
#include <neuma/midi/instrument.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/pianist/continuation.h>
#include <neuma/tasks/pianist/feeds.h>
#include <neuma/tasks/pianist/recipe.h>
#include <neuma/tasks/pianist/synthetic.h>
#include <neuma/tests/support/command.h>

#include <algorithm>
#include <cmath>
#include <limits>

using namespace neuma;
using namespace neuma::pianist;
using midi::Ticks;

namespace {

midi::Note note(int start, int end, std::uint8_t pitch, std::uint8_t velocity = 80,
                std::uint8_t channel = 0) {
  return {Ticks(start), Ticks(end), pitch, velocity, channel};
}

midi::Control pedal(int time, std::int16_t value) {
  return {.time = Ticks(time), .number = midi::Control::sustain, .value = value};
}

/// A tick is a millisecond.
midi::Score score_of(std::vector<midi::Note> notes, std::vector<midi::Control> controls = {}) {
  return {.ppq = 500, .tracks = {{}}, .notes = std::move(notes), .controls = std::move(controls)};
}

std::vector<float> numbers(const midi::Score& score) { return numbers_of(to_events(score)); }

std::vector<float> input_of(const Listener& listener, int semitones = 0) {
  std::vector<float> input(fact_width + pointer_width);
  listener.describe(semitones, input.data(), input.data() + fact_width);
  return input;
}

/// An untrained model. With `favourites`, it all but insists on those outputs.
nn::ModelFile model_of(Encoding encoding, const std::vector<int>& favourites = {}) {
  const nn::Graph graph = network({.encoding = encoding, .layers = 1, .units = 8});
  nn::Model model(graph);
  // The bias of the first head: the last parameter or, before the roles' two, the third last.
  const std::size_t bias = graph.parameters().size() - (encoding == Encoding::roll ? 1 : 3);
  for (const int output : favourites) model.weights()[graph.offset(bias) + output] = 30;
  nn::ModelFile file(model);
  file.info.set("recipe", "pianist");
  file.info.set("features",
                Json::object({{"encoding", encoding == Encoding::roll ? "roll" : "events"},
                              {"frame-rate", 10}}));
  return file;
}

}  // namespace

TEST_CASE("events come in the defined order, with halves of a tick rounding up") {
  // Leading silence; a chord by rising pitch; a gap of 2.3 s; ends before starts.
  CHECK(numbers(score_of({note(15, 2320, 64, 83), note(24, 2320, 60), note(2320, 2321, 55, 40)})) ==
        std::vector<float>{257, 376, 60, 64, 355, 355, 285, 188, 192, 366, 55, 256, 183});
  // Of two notes on one tick the later stays, a new strike ends the old note, and drums are no
  // keys.
  CHECK(numbers(score_of({note(0, 2, 60, 20), note(3, 500, 60), note(100, 200, 60, 80, 1),
                          note(0, 900, 36, 80, midi::drum_channel)})) ==
        std::vector<float>{376, 60, 265, 188, 60, 265, 188});
  // A press on the tick of a release catches the note, unless another starts there.
  CHECK(numbers(score_of({note(0, 100, 60)}, {pedal(100, 127), pedal(300, 0)})) ==
        std::vector<float>{376, 60, 285, 188});
  CHECK(
      numbers(score_of({note(0, 100, 60), note(100, 200, 62)}, {pedal(100, 127), pedal(300, 0)})) ==
      std::vector<float>{376, 60, 265, 188, 62, 275, 190});
  // The pedal holds a released key, and its rise does not end one that is down.
  CHECK(numbers(score_of({note(0, 100, 60), note(0, 500, 62)}, {pedal(50, 64), pedal(300, 63)})) ==
        std::vector<float>{376, 60, 62, 285, 188, 275, 190});
}

TEST_CASE("decoding gives back the events' music, and the listener allows each event") {
  const std::vector<Event> events = to_events(synthetic_performance(1));
  CHECK(to_events(to_score(events)) == events);
  CHECK(to_score(events).notes.size() == synthetic_performance(1).notes.size());
  Memory memory;
  Listener listener(memory);
  for (const Event event : events) {
    REQUIRE(listener.allows(event));
    memory.add(event);
    listener.hear(event);
    REQUIRE((event.kind() == Event::Kind::wait || !listener.allows(event)));
  }
}

TEST_CASE("the network's input knows nothing of later events, and transposes with the piece") {
  const std::vector<Event> events = to_events(synthetic_performance(2));
  Memory whole, so_far, moved;
  for (const Event event : events) whole.add(event);
  Listener in_training(whole), in_playing(so_far), higher(moved);
  for (const Event event : events) {
    so_far.add(event);
    moved.add(event.transposed(3));
    in_training.hear(event);
    in_playing.hear(event);
    higher.hear(event.transposed(3));
    REQUIRE(input_of(in_training) == input_of(in_playing));
    if (so_far.notes().size() < 12) continue;  // Until then, middle C stands in for earlier notes.
    // The pitch classes are listed from C, so the facts may come in another order.
    std::vector<float> a = input_of(in_training, 3), b = input_of(higher);
    REQUIRE(std::is_permutation(a.begin(), a.begin() + fact_width, b.begin()));
    REQUIRE(std::equal(a.begin() + fact_width, a.end(), b.begin() + fact_width));
  }
}

TEST_CASE("memory finds where a passage came before, in its own key or another") {
  const std::vector<int> theme = {60, 67, 64, 72, 71, 62, 65, 69, 55, 59};
  Memory memory;
  for (const int semitones : {0, 0, 13}) {
    for (const int pitch : theme) memory.add(Event::on(pitch + semitones));
  }
  CHECK(memory.notes()[18].echoes[0].note == 8);
  CHECK(memory.notes()[28].echoes[literal_echoes].note % 10 == 8);
  CHECK(memory.notes()[8].echoes[0].note == no_note);
}

TEST_CASE("a draw follows the temperature and top-p") {
  std::vector<float> logits(event_count, -std::numeric_limits<float>::infinity());
  logits[7] = std::log(0.6F);
  logits[3] = std::log(0.3F);
  logits[300] = std::log(0.1F);
  CHECK(draw_event(logits, {1, 1}, 0.59) == 7);
  CHECK(draw_event(logits, {1, 1}, 0.61) == 3);
  CHECK(draw_event(logits, {1, 1}, 0.9999) == 300);
  CHECK(draw_event(logits, {1, 0.8}, 0.9999) == 3);
  CHECK(draw_event(logits, {1, 0}, 0.9999) == 7);
  CHECK(draw_event(logits, {0.5, 1}, 0.78) == 7);  // 36 of 46.
  CHECK(draw_event(logits, {0.5, 1}, 0.79) == 3);
}

TEST_CASE("nll counts every event but the first, and is ln 388 for a model that knows nothing") {
  nn::Model blank(network({.layers = 1, .units = 8}));
  std::fill(blank.weights().begin(), blank.weights().end(), 0.0F);
  nn::ModelFile file(blank);
  file.info = model_of(Encoding::events).info;
  const auto kinds = surprise_of(Pianist(file), to_events(score_of({note(0, 1500, 60)})));
  CHECK(std::vector{kinds[0].count, kinds[1].count, kinds[2].count, kinds[3].count} ==
        std::vector<double>{1, 1, 2, 0});
  CHECK(kinds[2].mean() == doctest::Approx(std::log(388)));
}

TEST_CASE("whatever the model wants, the prompt stays and nothing hangs, stalls or loops") {
  midi::Score piece = synthetic_performance(3, 8);
  piece.tempos = {{Ticks(0), 400'000}, {Ticks(2000), 6'000'000}, {Ticks(2300), 500'000}};
  const Ticks cut(2200);
  const double at = midi::TempoMap(piece).seconds(cut).count;
  const std::vector<int> waiting = {Event::wait(100).id};
  const std::vector<int> hammering = {Event::on(90).id, Event::off(90).id, Event::wait(9).id};
  for (const nn::ModelFile& model :
       {model_of(Encoding::events, waiting), model_of(Encoding::events, hammering),
        model_of(Encoding::roll, {60})}) {
    const Continuation made = play_on(Pianist(model), piece, {.at = at, .seconds = 20});
    const midi::Score score = midi::parse(midi::encode(made.score));
    const midi::TempoMap map(score);
    CHECK(score.repairs.empty());
    CHECK(map.seconds(score.end()).count == doctest::Approx(at + 20).epsilon(0.001));
    for (const midi::Note& old : piece.notes) {
      const auto same = [&](midi::Note found) {
        if (old.end > cut && found.end >= cut) found.end = old.end;
        return found == old;
      };
      CHECK(std::count_if(score.notes.begin(), score.notes.end(), same) == (old.start < cut));
    }
    CHECK(std::count(score.controls.begin(), score.controls.end(), piece.controls.front()) == 1);
    const auto last_pedal = std::find_if(score.controls.rbegin(), score.controls.rend(),
                                         [](auto& c) { return c.is(midi::Control::sustain); });
    CHECK(last_pedal->value == 0);

    double last_start = at;
    int last_pitch = 0, repeats = 0;
    for (const midi::Note& played : score.notes) {
      if (!made.is_new(played)) continue;
      const double start = map.seconds(played.start).count;
      repeats = played.pitch == last_pitch ? repeats + 1 : 0;
      REQUIRE(played.start >= cut);
      REQUIRE(start - last_start < 2.52);
      REQUIRE(map.seconds(played.end).count - start < 8.02);
      REQUIRE(repeats <= 24);
      last_start = start;
      last_pitch = played.pitch;
    }
    CHECK(at + 20 - last_start < 2.52);
  }
}

TEST_CASE(
    "each cell and encoding learns from a divided folder, is scored on its test part, and plays") {
  const test::TemporaryFolder folder;
  int seed = 0;
  for (const char* name : {"train/a", "train/b", "Validation/c", "test/d"})
    folder.write(cat("data/", name, ".mid"), midi::encode(synthetic_performance(++seed, 8)));
  const std::string data = folder / "data", model = folder / "m.safetensors";
  const std::string piece = folder / "data/test/d.mid";
  const auto train = [&](const std::string& flags) {
    std::vector<std::string> words = split(
        "--units 16 --layers 1 --epochs 1 --steps 40 --crop 32 "
        "--batch 4 --rate 0.02 --json " +
            flags,
        ' ');
    words.insert(words.begin(), {"train", "pianist", data, "-o", model});
    const test::CommandResult result = test::run_command(words);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return result.lines().at(0);
  };
  for (const std::string flags :
       {"--cell gru", "--cell lstm", "--cell attention", "--attention 1", "--encoding roll"}) {
    INFO(flags);
    const Json trained = train(flags);
    const bool roll = flags.ends_with("roll");
    CHECK(trained["nll"].number() < (roll ? 30 : 4.5));  // Chance is 88.7 and 5.96.
    if (!roll) CHECK(trained["events"].count() == to_events(midi::read(piece)).size() - 1);
    for (const std::string& scored : {data, folder / "data/test"})
      CHECK(test::run_command({"eval", model, scored, "--json"}).lines().at(0)["nll"] ==
            trained["nll"]);
    const auto played = test::run_command(
        {"continue", piece, "--model", model, "--seconds", "3", "-o", folder / "on.mid", "--json"});
    CHECK(played.lines().at(0)["notes"].count() > 0);
  }
  train("--threads 1");
  const std::string bytes = read_file(model, 1 << 24);
  train("--threads 3");
  CHECK(read_file(model, 1 << 24) == bytes);
}

TEST_CASE("the anchor draws even an untrained model towards the prompt's pace and pitch classes") {
  std::vector<midi::Note> notes;
  for (int n = 0; n < 60; ++n) notes.push_back(note(100 * n, 100 * n + 90, 48 + 12 * (n % 3)));
  const nn::ModelFile model = model_of(Encoding::events);
  const auto count_of_c = [&](double anchor) {
    const Continuation made =
        play_on(Pianist(model), score_of(notes), {.sampling = {.anchor = anchor}});
    return std::count_if(made.score.notes.begin(), made.score.notes.end(),
                         [&](auto& n) { return made.is_new(n) && n.pitch % 12 == 0; });
  };
  CHECK(count_of_c(1) > 3 * count_of_c(0));
}

TEST_CASE("MAESTRO's table decides the parts") {
  const test::TemporaryFolder folder;
  for (const int n : {1, 2, 3})
    folder.write(cat("data/2004/", n, ".midi"), midi::encode(synthetic_performance(n, n)));
  folder.write("data/maestro-v3.0.0.csv",
               "title,split,midi_filename\n\"A, B\",train,2004/1.midi\nC,test,2004/2.midi\n");
  model_of(Encoding::events).save(folder / "m.safetensors");
  const auto result =
      test::run_command({"eval", folder / "m.safetensors", folder / "data", "--json"});
  CHECK(result.lines().at(0)["events"].count() ==
        to_events(synthetic_performance(2, 2)).size() - 1);
  CHECK(result.says("skipped 1 file: in none of"));
}

TEST_CASE("a folder called test does not divide a collection that has no training part") {
  const test::TemporaryFolder folder;
  folder.write("data/test/1.mid", midi::encode(synthetic_performance(1, 1)));
  folder.write("data/bach/2.mid", midi::encode(synthetic_performance(2, 2)));
  CHECK(recipe().load({folder / "data"}, {settings_for(recipe())}).sources.size() == 2);
}

TEST_CASE("continue writes sound and a page, follows its seed, and names what is wrong") {
  const test::TemporaryFolder folder;
  const std::string piece = folder.write("a.mid", midi::encode(score_of({note(1000, 2000, 60)})));
  model_of(Encoding::events).save(folder / "m.safetensors");
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.begin(),
                 {"continue", "--model", folder / "m.safetensors", "--seconds", "1"});
    return test::run_command(words);
  };
  const std::string out = folder / "b.mid";
  const auto music = [&](const std::string& seed) {
    CHECK(run({piece, "-o", out, "--seed", seed}).status == 0);
    return read_file(out, 1 << 20);
  };
  const std::string first = music("1");
  CHECK(music("2") != first);
  CHECK(music("1") == first);
  CHECK(run({piece, "-o", folder / "b.wav", "--report", folder / "b.html"}).status == 0);
  CHECK(read_file(folder / "b.wav", 1 << 24).starts_with("RIFF"));
  CHECK(read_file(folder / "b.html", 1 << 24).find("From 2.00 s on") != std::string::npos);

  CHECK(run({piece, "-o", out, "--at", "9"}).says("--at is 9 s, but the piece ends at 2.00"));
  CHECK(run({piece, "-o", out, "--at", "1"}).says("the first note comes at 1.00"));
  CHECK(run({folder.write("empty.mid", midi::encode(score_of({}))), "-o", out})
            .says("no pitched notes"));
  CHECK(run({piece, "-o", piece}).status == 2);
  CHECK(run({piece}).status == 2);
  CHECK(read_file(out, 1 << 20) == first);
}

TEST_CASE("the new notes are as loud as the prompt was before it faded, and in its place") {
  using midi::Control;
  const auto set = [](int time, std::uint8_t number, std::int16_t value) {
    return Control{.time = Ticks(time), .number = number, .value = value};
  };
  const midi::Score piece = score_of(
      {note(0, 900, 60)},
      {set(0, Control::volume, 60), set(0, Control::pan, 20), set(800, Control::volume, 5)});
  const nn::ModelFile model = model_of(Encoding::events);
  std::vector<Control> mix = play_on(Pianist(model), piece, {.seconds = 1}).score.controls;
  std::erase_if(mix, [](const Control& control) { return control.channel == 0; });
  const auto kind = Control::Kind::controller;
  CHECK(mix == std::vector<Control>{{Ticks(900), kind, Control::volume, 60, 1, 1},
                                    {Ticks(900), kind, Control::pan, 20, 1, 1}});
}

TEST_CASE("the new notes sound, at their pitch, on a channel that was faded and bent") {
  using midi::Control;
  midi::Score piece = score_of({});
  for (std::uint8_t channel = 0; channel < midi::channel_count; ++channel) {
    piece.notes.push_back(note(50 * channel, 900, 48 + channel, 80, channel));
    for (const std::uint8_t number : {Control::volume, Control::expression})
      piece.controls.push_back({.time = Ticks(800), .number = number, .channel = channel});
    piece.controls.push_back({Ticks(800), Control::Kind::bend, 0, -8192, channel});
  }
  piece.exclusives = {{Ticks(800), std::string("\x7F\x7F\x04\x01\0\0", 6)}};  // No master volume.
  const nn::ModelFile model = model_of(Encoding::events);
  const Continuation played = play_on(Pianist(model), piece, {.seconds = 3});
  REQUIRE(played.new_notes > 0);
  const midi::Score score = midi::parse(midi::encode(played.score));
  const midi::Note last = score.notes.back();
  midi::Instruments instruments(score);
  instruments.advance(Ticks(900));
  CHECK(instruments.channel(last.address()).controllers == midi::ChannelState().controllers);
  CHECK(instruments.detuning(last.address()) == 0);
  CHECK(score.exclusives.empty());
}

TEST_CASE("the new notes keep off a channel that is set to drums") {
  midi::Score piece = score_of({note(0, 900, 60)});
  piece.exclusives = {{Ticks(0), midi::gs_drums_message(1, true)}};
  const nn::ModelFile model = model_of(Encoding::events);
  CHECK(play_on(Pianist(model), piece, {.seconds = 3}).score.notes.back().channel == 2);
}

TEST_CASE("the pedal holds no note of another port, and none after a reset") {
  midi::Score piece = score_of({note(0, 100, 60), note(2000, 2100, 62)}, {pedal(0, 127)});
  const std::vector<float> plain = numbers(score_of(piece.notes));
  CHECK(numbers(piece) != plain);
  piece.controls[0].port = 1;
  CHECK(numbers(piece) == plain);
  piece.controls = {pedal(0, 127), {.time = Ticks(50), .number = midi::Control::reset_controllers}};
  CHECK(numbers(piece) == plain);
}
