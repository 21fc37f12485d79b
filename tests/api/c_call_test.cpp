// Every command through C, with its inputs and outputs in memory.
#include <neuma/api/c_api.h>
#include <neuma/api/command.h>
#include <neuma/api/neuma.h>
#include <neuma/audio/mel.h>
#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/midi/file.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tests/support/support.h>

#include <cmath>
#include <map>
#include <utility>

using namespace neuma;

namespace {

struct Reply {
  explicit Reply(const std::string& request, std::vector<neuma_memory> memory = {},
                 neuma_listener listener = nullptr, void* user = nullptr)
      : status(neuma_call(request.c_str(), memory.data(), memory.size(), listener, user, &result)) {
  }
  Reply(const Reply&) = delete;
  ~Reply() { neuma_result_free(result); }

  Json json() const {
    REQUIRE_MESSAGE(status == NEUMA_OK, neuma_error());
    return Json::parse(result->json);
  }
  std::span<const float> floats() const {
    const std::vector<float> shape = json()["values"]["shape"].floats();
    return {static_cast<const float*>(result->values),
            static_cast<std::size_t>(shape[0] * shape[1])};
  }
  std::string file(const char* name) const {
    std::size_t size = 0;
    const void* bytes = neuma_result_file(result, name, &size);
    return bytes != nullptr ? std::string(static_cast<const char*>(bytes), size) : "";
  }

  neuma_result* result = nullptr;
  neuma_status status;
};

std::string request(const char* command, const std::vector<std::string>& arguments,
                    const char* settings = "{}") {
  return Json::object({{"command", command},
                       {"arguments", Json::array(arguments)},
                       {"settings", Json::parse(settings)}})
      .dump();
}

neuma_memory array(const char* name, std::span<const float> x, std::span<const std::size_t> shape) {
  return {NEUMA_ARRAY, name, x.data(), x.size_bytes(), 0, 0, "<f4", shape.data(), shape.size()};
}

neuma_memory sound(const char* name, std::span<const float> x, int channels = 1) {
  return {NEUMA_SAMPLES, name, x.data(), x.size_bytes(), 22050, channels};
}

struct Rows {
  static constexpr std::size_t shape[] = {40, 3};
  std::vector<float> x = test::random_floats(120, 1), y = std::vector<float>(40);
  Rows() {
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = x[3 * i] > 0 ? 1 : 0;
  }
  std::vector<neuma_memory> memory() const {
    return {array("x.npy", x, shape), array("y.npy", y, {shape, 1})};
  }
};

TEST_CASE("arrays in memory train the model of their files, which runs on a batch") {
  const Rows rows;
  const test::TemporaryFolder folder;
  write_npy(folder / "x.npy", Rows::shape, rows.x);
  write_npy(folder / "y.npy", {Rows::shape, 1}, rows.y);
  const api::Result expected =
      api::run("train", {"table", folder / "x.npy"},
               Json::object({{"labels", folder / "y.npy"}, {"epochs", 2}}));

  const Reply trained(
      request("train", {"table", "x.npy"}, R"({"labels": "y.npy", "epochs": 2, "threads": 2})"),
      rows.memory());
  CHECK(trained.json()["history"]["epoch"].dump() == "[1,2]");
  CHECK(trained.json()["predictions"]["truth"].items().size() == 8);
  const neuma_memory model{NEUMA_MODEL, "m", trained.result->model}, x = rows.memory()[0];
  const Reply saved(request("save", {"m"}, R"({"output": "m.safetensors"})"),
                    {model, {NEUMA_OUTPUT, "m.safetensors"}});
  const std::string bytes = saved.file("m.safetensors");
  CHECK((bytes == expected.model->bytes()));
  CHECK(!exists("m.safetensors"));
  const Reply loaded(request("load", {"m"}), {{NEUMA_FILE, "m", bytes.data(), bytes.size()}});
  CHECK(neuma_label_count(loaded.result->model) == 2);
  CHECK(
      Reply(request("describe", {"m"}), {model}).json()["records"].items()[0]["medium"].string() ==
      "rows");

  const nn::Tensor scores = expected.model->parts()[0].predictor->predict({{40, 3}, rows.x});
  CHECK(test::largest_difference(Reply(request("forward", {"m", "x.npy"}), {model, x}).floats(),
                                 scores) == 0);
  const Reply predicted(R"({"command": "predict", "arguments": ["m", "x.npy"], "scores": true})",
                        {model, x});
  CHECK(predicted.json()["values"]["shape"].dump() == "[40,2]");
  CHECK(static_cast<const double*>(predicted.result->values)[79] == scores[79]);
}

TEST_CASE("samples in memory stand for recordings, in folders too") {
  const std::vector<float> x = test::random_floats(6000, 2);
  const std::vector<neuma_memory> memory = {sound("a/b/1.wav", x), sound("a/b/2.wav", x),
                                            sound("a/c.wav", x, 2)};
  CHECK(test::largest_difference(Reply(request("features", {"mel", "a/b/1.wav"}), memory).floats(),
                                 audio::mel_spectrogram(x, {})) == 0);
  const Json records =
      Reply(request("features", {"mel", "a"}, R"({"threads": 2})"), memory).json()["records"];
  REQUIRE(records.items().size() == 3);
  CHECK(records.items()[2]["file"].string() == "a/c.wav");
  CHECK(test::largest_difference(Reply(request("decode", {"a/c.wav"}), memory).floats(), x) == 0);
  CHECK(Reply(request("decode", {"a/c.wav"}, R"({"rate": 44100})"), memory).floats().size() ==
        12000);
}

TEST_CASE("a score lists its notes, and is played into memory") {
  midi::Score score;
  score.notes = {{midi::Ticks(480), midi::Ticks(720), 64},
                 {midi::Ticks(0), midi::Ticks(240), 40, 90, 9}};
  const std::string bytes = midi::encode(score);
  neuma_score* read = nullptr;
  REQUIRE(neuma_read_midi_bytes(bytes.data(), bytes.size(), 1, &read) == NEUMA_OK);
  neuma_score_note notes[2];
  CHECK(neuma_score_notes(read, 0, notes, 1) == NEUMA_BAD_ARGUMENT);
  CHECK(neuma_score_notes(read, 0, notes, neuma_score_size(read)) == NEUMA_OK);
  CHECK((notes[0].channel == 10 && notes[0].is_drum == 1 && notes[1].start == 0.5 &&
         notes[1].pitch == 64));
  neuma_score_free(read);
  CHECK(neuma_read_midi("no such.mid", 0, &read) == NEUMA_BAD_FILE);

  const neuma_memory file{NEUMA_FILE, "a.mid", bytes.data(), bytes.size()};
  const test::TemporaryFolder folder;
  api::run("render", {folder.write("a.mid", bytes)},
           Json::object({{"output", folder / "a.wav"}, {"rate", 8000}}));
  const Reply rendered(request("render", {"a.mid"}, R"({"output": "a.wav", "rate": 8000})"),
                       {file, {NEUMA_OUTPUT, "a.wav"}});
  CHECK((rendered.file("a.wav") == read_file(folder / "a.wav", 1 << 20)));
}

TEST_CASE("a listener hears of the progress, and stops the call") {
  const auto stop = [](const neuma_progress* progress) {
    *static_cast<std::string*>(progress->user) = progress->stage;
    return *progress->stage != '\0' ? 1 : 0;
  };
  std::string stage;
  const Rows rows;
  const Reply reply(request("train", {"table", "x.npy"}, R"({"labels": "y.npy", "epochs": 1e9})"),
                    rows.memory(), stop, &stage);
  CHECK((reply.status == NEUMA_STOPPED && reply.result == nullptr));
  CHECK(stage == "training");
}

TEST_CASE("a listener hears of each epoch once, also of a fit that stops early") {
  const auto gather = [](const neuma_progress* progress) {
    if (progress->history == nullptr) return 0;
    const Json news = Json::parse(progress->history);
    for (const Json::Member& column : news.members()) {
      auto& all = (*static_cast<std::map<std::string, Json>*>(progress->user))
                      .try_emplace(column.key, Json::array())
                      .first->second;
      for (const Json& cell : column.value.items()) all.push(cell);
    }
    return 0;
  };
  std::map<std::string, Json> heard;
  constexpr std::size_t shape[] = {420, 3};
  const std::vector<float> x = test::random_floats(3 * shape[0], 1);
  std::vector<float> y(shape[0]);  // There is nothing to learn.
  for (std::size_t i = 0; i < y.size(); i += 2) y[i] = 1;
  const char* const settings = R"({"labels": "y.npy", "folds": 2, "epochs": 99, "patience": 1})";
  const Json history =
      Reply(request("train", {"table", "x.npy"}, settings),
            {array("x.npy", x, shape), array("y.npy", y, {shape, 1})}, gather, &heard)
          .json()["history"];
  CHECK(history["epoch"].items().back().count() < 99);
  CHECK(history["fit"].items().back().count() == 3);
  for (const Json::Member& column : history.members()) CHECK(heard[column.key] == column.value);
}

TEST_CASE("synthetic tracks train a genre MLP of any size") {
  std::vector<std::vector<float>> tracks;
  std::vector<std::string> names;
  for (const char* style : {"house", "jungle"}) {
    for (const char* settings : {R"({"seconds": 8})", R"({"seconds": 8, "seed": 5})"}) {
      const Reply made(request("synthesize", {style}, settings));
      CHECK(made.json()["records"].items()[0]["rate"].count() == 22050);
      tracks.emplace_back(made.floats().begin(), made.floats().end());
      names.push_back(cat("music/", style, '/', tracks.size(), ".wav"));
    }
  }
  CHECK((tracks[3] == genre::synthesize(genre::Style::jungle, 8, 5)));
  CHECK(Reply(request("synthesize", {"polka"})).status == NEUMA_BAD_ARGUMENT);

  std::vector<neuma_memory> memory;
  for (std::size_t n = 0; n < tracks.size(); ++n)
    memory.push_back(sound(names[n].c_str(), tracks[n]));
  const Reply trained(
      request("train", {"genre-mlp", "music"}, R"({"units": 7, "epochs": 1, "test-share": 0})"),
      memory);
  REQUIRE(trained.status == NEUMA_OK);
  CHECK(trained.result->model->file.part_as<nn::Model>("network").parameter_count() ==
        768 * 7 + 7 + 7 + 1);
}

TEST_CASE("rows of numbers become a score") {
  std::vector<float> rows = {1, 0.5F, 67, 1.5F, 2, 60};
  constexpr std::size_t shape[] = {2, 3}, turned[] = {3, 2};
  const auto score_of = [&](const char* settings) {
    return Reply(request("score", {"a.npy"}, settings), {array("a.npy", rows, shape)});
  };
  const Reply made = score_of(R"({"tempo": 60, "metre": "6/8"})");
  REQUIRE(made.status == NEUMA_OK);
  std::size_t size = 0;
  const void* bytes = neuma_score_bytes(made.result->score, &size);
  const Json notes =
      Reply(request("notes", {"a.mid"}), {{NEUMA_FILE, "a.mid", bytes, size}}).json();
  REQUIRE(notes["records"].items().size() == 2);
  const Json& last = notes["records"].items()[1];
  CHECK((last["start"].number() == 1.5 && last["end"].number() == 3.5 &&
         last["pitch"].count() == 60));
  const midi::Score read = midi::parse({static_cast<const char*>(bytes), size});
  CHECK((read.time_signatures == std::vector<midi::TimeSignature>{{{}, 6, 8}}));

  for (const char* metre : {R"({"metre": "3"})", R"({"metre": "3/5"})", R"({"metre": "0/4"})"})
    CHECK(score_of(metre).status == NEUMA_BAD_ARGUMENT);
  CHECK(Reply(request("score", {"a.npy"}), {array("a.npy", rows, turned)}).status ==
        NEUMA_BAD_ARGUMENT);
  for (const auto& [place, wrong] :
       {std::pair(3, -1.0F), {4, 0.0F}, {4, NAN}, {4, 1e9F}, {5, 128.0F}, {5, 60.5F}}) {
    const float right = std::exchange(rows[place], wrong);
    CHECK(score_of("{}").status == NEUMA_BAD_ARGUMENT);
    CHECK(std::string(neuma_error()).starts_with("a.npy: note 2 must"));
    rows[place] = right;
  }
}

TEST_CASE("a wrong request is refused") {
  for (const std::string& wrong :
       {std::string("{"), std::string(R"({"command": "commands", "setings": {}})"),
        request("trian", {}), request("load", {std::string("a\0b", 3)}),
        request("decode", {"a"}, R"({"rate": true})"), request("forward", {"melody", "x.npy"})})
    CHECK_MESSAGE(Reply(wrong).status == NEUMA_BAD_ARGUMENT, wrong);
  CHECK(Reply(request("commands", {}), {{NEUMA_FILE, "a", nullptr, 1}}).status ==
        NEUMA_BAD_ARGUMENT);
  CHECK(Reply(request("commands", {}), {{NEUMA_ARRAY, "a"}}).status == NEUMA_BAD_ARGUMENT);
  CHECK(Reply(request("commands", {})).json()["records"].items()[0]["name"].string() == "inspect");

  Rows rows;
  std::vector<neuma_memory> memory = rows.memory();
  memory[0].size -= 4;
  CHECK(Reply(request("train", {"table", "x.npy"}, R"({"labels": "y.npy"})"), memory).status ==
        NEUMA_BAD_FILE);
  CHECK(std::string(neuma_error()) == "x.npy: cut off: expected 120 values, found 119");
}

}  // namespace
