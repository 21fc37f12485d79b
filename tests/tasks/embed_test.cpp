#include <neuma/audio/descriptors.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/midi/file.h>
#include <neuma/neuma.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/nn/description.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/embed/firmware.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tests/support/command.h>

#include <atomic>
#include <cmath>
#include <thread>

using namespace neuma;
using namespace neuma::embed;

namespace {

using Floats = std::vector<float>;
using Handle = std::unique_ptr<neuma_model, void (*)(neuma_model*)>;

/// An untrained network that says it is from a recipe.
nn::ModelFile model_like(const char* recipe, const char* kind, const nn::Shape& shape,
                         const char* layers) {
  nn::Model network(shape, nn::parse_layers(layers));
  network.info = Json::parse(R"({"labels": ["a", "b"]})");
  network.info.set("features", Json::object({{"recipe", recipe}, {"kind", kind}}));
  return network;
}

nn::ModelFile mlp() {
  return model_like("genre-mlp", "beat", {768}, "dense 20, tanh, dense 1, sigmoid");
}
nn::ModelFile elman() {
  return model_like("genre-elman", "spectrum", {nn::any_length, 70}, "elman 9, dense 2, softmax");
}
nn::ModelFile on_descriptors() {
  return model_like("genre", "descriptors", {audio::descriptor_count(1)}, "dense 2");
}

Handle loaded(const nn::ModelFile& file) {
  const std::string bytes = ' ' + file.bytes();
  neuma_model* model = nullptr;
  REQUIRE(neuma_load_bytes(&bytes[1], bytes.size() - 1, &model) == NEUMA_OK);
  return {model, neuma_model_free};
}

Floats scores_of_file(const nn::ModelFile& file, const std::string& path) {
  Floats scores(2);
  REQUIRE(neuma_label_file(loaded(file).get(), path.c_str(), scores.data(), 2, nullptr) ==
          NEUMA_OK);
  return scores;
}

bool error_says(std::string_view words) {
  return std::string_view(neuma_error()).find(words) != std::string_view::npos;
}

TEST_CASE("audio in blocks of any size gives the file's scores, and allocates nothing") {
  const test::TemporaryFolder folder;
  struct Clip {
    int rate, channels;
    std::size_t seconds, blocks;
  };
  for (const Clip clip : {Clip{8000, 1, 46, 2}, {8000, 1, 31, 1}, {48000, 2, 2, 1}}) {
    const Floats samples = test::random_floats(clip.seconds * clip.rate * clip.channels, 1);
    audio::write_wav(folder / "a.wav", samples,
                     {clip.rate, clip.channels, audio::WavEncoding::float32});
    for (const nn::ModelFile& model : {mlp(), with_int8(mlp()), elman()}) {
      const Floats expected = scores_of_file(model, folder / "a.wav");
      AudioStream stream(model, {clip.rate, clip.channels});
      for (const std::size_t frames : {1, 64, 4096}) {
        const std::size_t size = frames * clip.channels;
        CHECK(test::allocations_in([&] {
                for (std::size_t i = 0; i < samples.size(); i += size)
                  stream.push({&samples[i], std::min(size, samples.size() - i)});
                stream.flush();
              }) == 0);
        CHECK(stream.blocks() == clip.blocks);
        CHECK(test::largest_difference(stream.scores(), expected) == 0);
      }
    }
  }
}

TEST_CASE("a model that allocates streams only where it may block") {
  const test::TemporaryFolder folder;
  const Floats samples = test::random_floats(60000, 2);
  audio::write_wav(folder / "a.wav", samples, {16000, 1, audio::WavEncoding::float32});
  const Handle model = loaded(on_descriptors());
  neuma_audio_stream* stream = nullptr;
  CHECK(neuma_audio_stream_new(model.get(), 16000, 1, NEUMA_REAL_TIME, &stream) ==
        NEUMA_UNSUPPORTED);
  CHECK(error_says("allocates"));
  CHECK(neuma_audio_stream_new(model.get(), 16000, 0, NEUMA_MAY_BLOCK, &stream) ==
        NEUMA_BAD_ARGUMENT);
  REQUIRE(neuma_audio_stream_new(model.get(), 16000, 1, NEUMA_MAY_BLOCK, &stream) == NEUMA_OK);
  CHECK(neuma_audio_push(stream, samples.data(), samples.size()) == NEUMA_OK);
  CHECK(neuma_audio_read(stream).blocks == 0);
  CHECK(neuma_audio_flush(stream) == NEUMA_OK);
  CHECK(neuma_audio_push(stream, nullptr, 0) == NEUMA_OK);  // This starts no new recording.
  CHECK(test::largest_difference({neuma_audio_read(stream).mean, 2},
                                 scores_of_file(on_descriptors(), folder / "a.wav")) == 0);
  neuma_audio_stream_free(stream);
}

TEST_CASE("a deferred stream listens without allocating, and scores what waits") {
  const test::TemporaryFolder folder;
  const Floats samples = test::random_floats(46 * 8000, 6);
  audio::write_wav(folder / "a.wav", samples, {8000, 1, audio::WavEncoding::float32});
  for (const nn::ModelFile& model : {on_descriptors(), elman()}) {
    AudioStream stream(model, {8000, 1, Timing::deferred});
    CHECK(test::allocations_in([&] {
            stream.push(std::span(samples).first(4000));
            stream.flush();
            stream.push(std::span(samples).first(4000));
            stream.flush();
          }) == 0);
    CHECK((stream.blocks() == 0 && stream.missed() == 1));
    CHECK(stream.score());
    CHECK_FALSE(stream.score());

    CHECK(test::allocations_in([&] { stream.push(samples); }) == 0);
    CHECK(stream.score());
    CHECK(test::allocations_in([&] { stream.flush(); }) == 0);
    CHECK(stream.score());
    CHECK(stream.blocks() == 2);
    CHECK(test::largest_difference(stream.scores(), scores_of_file(model, folder / "a.wav")) == 0);
  }
}

TEST_CASE("one thread scores a deferred stream while another feeds it") {
  const Floats samples = test::random_floats(3000, 7);
  AudioStream direct(on_descriptors(), {22050, 1, Timing::may_block});
  direct.push(samples);
  direct.flush();

  neuma_audio_stream* stream = nullptr;
  REQUIRE(neuma_audio_stream_new(loaded(on_descriptors()).get(), 22050, 1, NEUMA_DEFERRED,
                                 &stream) == NEUMA_OK);
  std::atomic<bool> enough = false;
  std::thread callback([&] {
    while (!enough) {
      neuma_audio_push(stream, samples.data(), samples.size());
      neuma_audio_flush(stream);
      std::this_thread::yield();
    }
  });
  for (int read = 0; read < 3; std::this_thread::yield()) {
    CHECK(neuma_audio_score(stream) == NEUMA_OK);
    const neuma_audio_scores scores = neuma_audio_read(stream);
    if (scores.blocks == 0) continue;
    CHECK(test::largest_difference({scores.mean, 2}, direct.scores()) == 0);
    ++read;
  }
  enough = true;
  callback.join();
  neuma_audio_stream_free(stream);
}

TEST_CASE("streams share a model, forget on reset, and take NaN as silence") {
  const nn::ModelFile model = elman();
  Floats clean = test::random_floats(30000, 3);
  Floats spoiled = clean;
  clean[500] = clean[900] = 0;
  spoiled[500] = NAN;
  spoiled[900] = -INFINITY;
  std::vector<Floats> results(4);
  test::with_threads(4, [&] {
    parallel_job(results.size(), [&](std::size_t n) {
      AudioStream stream(model, {44100});
      stream.push(std::span(clean).first(n * 3000));
      stream.reset();
      stream.push(n % 2 == 0 ? clean : spoiled);
      stream.flush();
      results[n].assign(stream.scores().begin(), stream.scores().end());
    });
  });
  CHECK(results[0][0] > 0);
  for (const Floats& result : results) CHECK(test::largest_difference(result, results[0]) == 0);
}

TEST_CASE("pushed notes give the scores of their file") {
  const test::TemporaryFolder folder;
  const nn::ModelFile file = model_like("composer-svm", "", {26}, "dense 2");
  midi::Score score{.tempos = {{midi::Ticks(0), 1'000'000}}};
  std::vector<neuma_note> notes;
  for (int n = 0; n < 40; ++n) {
    const int pitch = 40 + n * n * 7 % 41;
    score.notes.push_back({midi::Ticks(240 * n), midi::Ticks(240 * n + 600), std::uint8_t(pitch)});
    notes.insert(notes.begin(), {0.5 * n, 0.5 * n + 1.25, pitch, 80, 0, 0});
  }
  midi::write(folder / "a.mid", score);

  neuma_note_stream* stream = nullptr;
  CHECK(neuma_note_stream_new(loaded(mlp()).get(), 60, 40, &stream) == NEUMA_UNSUPPORTED);
  REQUIRE(neuma_note_stream_new(loaded(file).get(), 60, 40, &stream) == NEUMA_OK);
  Floats scores(2);
  CHECK(neuma_notes_score(stream, scores.data(), 2, nullptr) == NEUMA_BAD_ARGUMENT);
  const neuma_note backwards = {2, 1, 60, 80, 0, 0};
  CHECK(neuma_notes_push(stream, &backwards, 1) == NEUMA_BAD_ARGUMENT);
  CHECK(test::allocations_in([&] { neuma_notes_push(stream, notes.data(), 40); }) == 0);
  CHECK(neuma_notes_push(stream, notes.data(), 1) == NEUMA_NO_MEMORY);
  neuma_notes_reset(stream);
  std::thread callback([&] { neuma_notes_push(stream, notes.data(), 40); });
  neuma_notes_score(stream, scores.data(), 2, nullptr);  // Of however many there are by now.
  callback.join();
  CHECK(neuma_notes_score(stream, scores.data(), 1, nullptr) == NEUMA_BAD_ARGUMENT);
  CHECK(neuma_notes_score(stream, scores.data(), 2, nullptr) == NEUMA_OK);
  CHECK(test::largest_difference(scores, scores_of_file(file, folder / "a.mid")) == 0);
  neuma_note_stream_free(stream);
}

TEST_CASE("C runs, steps and resets a network, even after the model is freed") {
  const nn::Tensor x({1, 3, 70}, test::random_floats(210, 4));
  const nn::Tensor y = elman().part("network").predict(x);
  Handle model = loaded(elman());
  neuma_part part;
  REQUIRE(neuma_describe_part(model.get(), 0, &part) == NEUMA_OK);
  CHECK(cat(part.name, part.input_steps, part.input_channels, part.output_channels,
            part.can_step) == "network07021");
  CHECK(std::string(neuma_label(model.get(), 1)) == "b");
  CHECK(neuma_label(model.get(), 2) == nullptr);
  neuma_runner* runner = nullptr;
  CHECK(neuma_runner_new(model.get(), 1, 3, &runner) == NEUMA_BAD_ARGUMENT);
  REQUIRE(neuma_runner_new(model.get(), 0, 3, &runner) == NEUMA_OK);
  model.reset();

  const float* output = nullptr;
  std::size_t count = 0;
  CHECK(test::allocations_in([&] { neuma_run(runner, x.data(), 210, &output, &count); }) == 0);
  CHECK(test::largest_difference({output, count}, y) == 0);
  CHECK(test::allocations_in([&] {
          neuma_step(runner, x.data(), 70, &output, &count);
          neuma_reset(runner);
          for (std::size_t t = 0; t < 3; ++t)
            neuma_step(runner, x.data() + 70 * t, 70, &output, &count);
        }) == 0);
  CHECK(test::largest_difference({output, count}, y.row(0).last(2)) == 0);

  float blocks[6] = {};
  CHECK(test::allocations_in([&] {
          neuma_reset(runner);
          neuma_process(runner, x.data(), 140, blocks, 6, &count);
          neuma_process(runner, x.data() + 140, 70, blocks + count, 2, &count);
        }) == 0);
  CHECK(test::largest_difference(blocks, y) == 0);
  CHECK(neuma_process(runner, x.data(), 210, blocks, 5, &count) == NEUMA_BAD_ARGUMENT);

  CHECK(neuma_run(runner, x.data(), 71, &output, &count) == NEUMA_BAD_ARGUMENT);
  CHECK((error_says("70 values") && count == 0));
  CHECK(neuma_run(runner, Floats(280).data(), 280, &output, &count) == NEUMA_BAD_ARGUMENT);
  CHECK(neuma_step(runner, nullptr, 70, &output, &count) == NEUMA_BAD_ARGUMENT);
  neuma_runner_free(runner);
}

TEST_CASE("C reports bad models and files") {
  std::string bytes = mlp().bytes();
  bytes.back() ^= 1;
  neuma_model* model = nullptr;
  CHECK(neuma_load_bytes(bytes.data(), bytes.size(), &model) == NEUMA_BAD_MODEL);
  CHECK((error_says("damaged") && model == nullptr));
  CHECK(neuma_load("absent.safetensors", &model) == NEUMA_BAD_MODEL);
  CHECK(neuma_load_shipped("absent", &model) == NEUMA_BAD_MODEL);
  CHECK(neuma_load(nullptr, &model) == NEUMA_BAD_ARGUMENT);
  CHECK(neuma_label_file(loaded(mlp()).get(), "absent.wav", nullptr, 0, nullptr) == NEUMA_BAD_FILE);
  CHECK(error_says("absent.wav"));
}

TEST_CASE("a discriminant is exported as a network with its scores") {
  const nn::Tensor x({30, 4}, test::random_floats(120, 5));
  std::vector<int> labels(30);
  for (int i = 0; i < 30; ++i) labels[i] = i % 3;
  nn::ModelFile file;
  file.add("lda", nn::Lda::classifier(x, labels, 3));
  CHECK(test::largest_difference(network_of(file).predict(x), file.part("lda").predict(x)) < 1e-6);
  CHECK(test::fails_with("only networks", [&] { with_int8(file); }));
  file.add("other", nn::Model({4}, nn::parse_layers("dense 1")));
  CHECK(test::fails_with("`part`", [&] { network_of(file); }));
}

TEST_CASE("a header keeps names as text, and refuses what firmware cannot run") {
  nn::ModelFile model = mlp();
  model.info.set("labels", Json::array(std::vector<std::string>{"\"};\n", "é"}));
  const Firmware firmware = firmware_for(model, {.name = "2 Int"});
  CHECK(firmware.type == "int_model::Listener");
  CHECK(firmware.header.find(R"({"\042};\012", "\303\251"})") != std::string::npos);

  const nn::Model longer({nn::any_length, 4}, nn::parse_layers("unflatten 2"));
  CHECK(firmware_for(longer, {.steps = 3}).header.find("Timing{1, 2, 1, 2}(v0.time)") !=
        std::string::npos);

  const auto refuses = [](const char* layers, std::string_view words) {
    const nn::Model network({nn::any_length, 4}, nn::parse_layers(layers));
    return test::fails_with(words, [&] { firmware_for(network); });
  };
  CHECK(refuses("lstm 3 both", "`steps`"));
}

TEST_CASE("export writes smaller model files and headers") {
  const test::TemporaryFolder folder;
  const std::string path = folder / "m.safetensors";
  mlp().save(path);
  const auto size_with = [&](const char* weights) {
    const std::string out = folder / "out.safetensors";
    REQUIRE(test::run_command({"export", path, "--weights", weights, "-o", out}).status == 0);
    CHECK(score_names(nn::ModelFile::load(out)).size() == 2);
    return static_cast<double>(read_file(out, 1 << 20).size());
  };
  CHECK(size_with("f16") < 0.55 * size_with("same"));
  CHECK(size_with("int8") < 0.3 * size_with("same"));
  const test::CommandResult header =
      test::run_command({"export", path, "-o", folder / "m.h", "--json"});
  CHECK(header.lines().at(0)["flash"].count() > std::size_t{4} * 768 * 20);
  CHECK(test::run_command({"export", path, "-o", path}).status == 2);
  CHECK(test::run_command({"export", path, "--weights", "f16", "-o", folder / "m.h"}).status == 2);
  CHECK(test::run_command({"export", path, "--stream", "-o", folder / "m.h"}).says("--stream"));
}

}  // namespace
