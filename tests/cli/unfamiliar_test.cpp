// "No label" and "unfamiliar" reach every face.
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/midi/file.h>
#include <neuma/neuma.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tests/support/command.h>

#include <algorithm>

using namespace neuma;

namespace {

using test::run_command;
using Model = std::unique_ptr<neuma_model, void (*)(neuma_model*)>;

Model shipped(const char* name) {
  neuma_model* model = nullptr;
  REQUIRE(neuma_load_shipped(name, &model) == NEUMA_OK);
  return {model, neuma_model_free};
}

bool holds_text(const std::string& path, std::string_view text) {
  return read_file(path, 1 << 24).find(text) != std::string::npos;
}

/// A label's folder in which the first file has too little evidence, and the second has enough.
struct Pair : test::TemporaryFolder {
  std::string model, data = *this / "data", blank, music;

  explicit Pair(const std::string& name) : model(name) {
    if (name == "genre") {
      audio::write_wav(blank = write("data/house/a.wav", ""), std::vector<float>(40'000), {8000});
      audio::write_wav(music = write("data/house/b.wav", ""),
                       genre::synthesize(genre::Style::house, 6, 1), {genre::synthetic_rate});
    } else {
      blank = write("data/Bach/a.mid",
                    midi::encode({.notes = {{midi::Ticks(0), midi::Ticks(480), 60, 80}}}));
      music = write("data/Bach/b.mid",
                    midi::encode(composer::synthetic_piece(composer::Style::waltz, 1)));
    }
  }
};

void check_commands(const Pair& pair) {
  const test::CommandResult json =
      run_command({"predict", pair.model, pair.data, "--json", "--timeline"});
  REQUIRE(json.status == 0);
  const Json none = json.lines().at(0), some = json.lines().at(1);
  CHECK(none["label"].is_null());
  CHECK(none["unfamiliar"] == Json(true));
  CHECK(none["timeline"].items().empty());
  CHECK(
      run_command({"predict", pair.model, pair.blank}).out.starts_with(pair.blank + ": no label"));

  run_command({"predict", pair.model, pair.data, "-o", pair / "out.csv", "--timeline"});
  const Table table = Table::read(pair / "out.csv");
  CHECK(table.cell(0, table.column("label")).empty());
  CHECK(table.cell(0, table.column("unfamiliar")) == "true");
  CHECK(table.cell(1, table.column("label")) == some["label"].string());

  run_command({"predict", pair.model, pair.data, "-o", pair / "lists"});
  CHECK(holds_text(pair / "lists/unfamiliar.m3u", "/a."));
  CHECK(holds_text(pair / "lists/unfamiliar.m3u", "/b.") == (some["unfamiliar"] == Json(true)));

  const std::string report = pair / "report.html";
  const std::vector<Json> why =
      run_command({"explain", pair.model, pair.data, "--json", "--orders", "1"}).lines();
  CHECK(why.at(0)["unfamiliar"] == some["unfamiliar"]);
  CHECK(why.at(1)["label"].is_null());
  CHECK(run_command({"explain", pair.model, pair.blank, "--report", report}).status == 0);
  CHECK(holds_text(report, "no label"));
  CHECK(run_command({"eval", pair.model, pair.data, "--report", report}).status == 0);
  CHECK(holds_text(report, "too little evidence: counted as wrong"));
  CHECK(holds_text(report, "unlike the training data") == (some["unfamiliar"] == Json(true)));

  const Model model = shipped(pair.model.c_str());
  std::vector<float> scores(neuma_label_count(model.get()));
  neuma_answer answer;
  REQUIRE(neuma_answer_file(model.get(), pair.music.c_str(), nullptr, 0, &answer) == NEUMA_OK);
  CHECK(neuma_label(model.get(), answer.label) == some["label"].string());
  CHECK(Json(answer.unfamiliar != 0) == some["unfamiliar"]);
  REQUIRE(neuma_answer_file(model.get(), pair.blank.c_str(), scores.data(), scores.size(),
                            &answer) == NEUMA_OK);
  CHECK((answer.has_label == 0 && answer.unfamiliar == 1));
  CHECK(scores == std::vector(scores.size(), 1.0F / scores.size()));
  std::size_t label = 99;
  CHECK(neuma_label_file(model.get(), pair.blank.c_str(), nullptr, 0, &label) == NEUMA_BAD_FILE);
  CHECK(label == 0);
}

TEST_CASE("silence gets no label in any face") { check_commands(Pair("genre")); }
TEST_CASE("one note gets no label in any face") { check_commands(Pair("composer")); }

TEST_CASE("the shipped genre model is scored by an ordinary table of labels") {
  const Pair pair("genre");
  const std::string table = pair.write("labels.csv", "file,label\nhouse/b.wav,house\n");
  const auto result = run_command({"eval", "genre", pair.data, "--labels", table, "--json"});
  CHECK(result.lines().at(0)["tested"].count() == 1);
}

TEST_CASE("text shows the best three of many scores") {
  const Pair pair("genre");
  const Json row = run_command({"predict", "genre", pair.music, "--json"}).lines().at(0);
  std::vector<Json::Member> scores(row["scores"].members().begin(), row["scores"].members().end());
  CHECK(scores.size() == 15);
  std::ranges::sort(scores, std::greater(), [](auto& score) { return score.value.number(); });
  std::string expected = cat(pair.music, ": ", row["label"].string(), "  (");
  for (std::size_t i = 0; i < 3; ++i)
    expected += cat(scores[i].key, ' ', fixed(scores[i].value.number(), 3), ", ");
  CHECK(run_command({"predict", "genre", pair.music}).out.starts_with(expected + "...)"));
}

TEST_CASE("an audio stream has no label until it hears music") {
  neuma_audio_stream* stream = nullptr;
  REQUIRE(neuma_audio_stream_new(shipped("genre").get(), genre::synthetic_rate, 1, NEUMA_MAY_BLOCK,
                                 &stream) == NEUMA_OK);
  const auto answer_to = [&](const std::vector<float>& samples) {
    neuma_audio_push(stream, samples.data(), samples.size());
    neuma_audio_flush(stream);
    return neuma_audio_answer(stream);
  };
  const neuma_answer none = answer_to(std::vector<float>(100'000));
  CHECK((none.has_label == 0 && none.unfamiliar == 1));
  CHECK(answer_to(genre::synthesize(genre::Style::house, 6, 1)).has_label == 1);
  neuma_audio_stream_free(stream);
}

TEST_CASE("a note stream has no label for one note, and finds random notes unfamiliar") {
  neuma_note_stream* stream = nullptr;
  REQUIRE(neuma_note_stream_new(shipped("composer").get(), 120, 999, &stream) == NEUMA_OK);
  std::vector<neuma_note> notes;
  for (const float x : test::random_floats(600, 1)) {
    const double start = 0.2 * notes.size() + 0.09 * (1 + x);
    notes.push_back({start, start + 0.5, 64 + static_cast<int>(x * 4000) % 40, 80, 0, 0});
  }
  neuma_answer answer;
  neuma_notes_push(stream, notes.data(), 1);
  REQUIRE(neuma_notes_answer(stream, nullptr, 0, &answer) == NEUMA_OK);
  CHECK((answer.has_label == 0 && answer.unfamiliar == 1));
  CHECK(neuma_notes_score(stream, nullptr, 0, nullptr) == NEUMA_BAD_ARGUMENT);
  neuma_notes_push(stream, &notes[1], notes.size() - 1);
  REQUIRE(neuma_notes_answer(stream, nullptr, 0, &answer) == NEUMA_OK);
  CHECK((answer.has_label == 1 && answer.unfamiliar == 1));
  neuma_note_stream_free(stream);
}

}  // namespace
