// Every recipe for genres answers to the music alone, from files, streams and firmware.
#include <neuma/audio/beat_matrix.h>
#include <neuma/base/math.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/embed/runtime.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/map/piece_features.h>
#include <neuma/tests/support/audio_transformations.h>
#include <neuma/tests/support/command.h>

#include <algorithm>

using namespace neuma;
using namespace neuma::genre;

namespace {

using Sound = std::vector<float>;
using test::largest_difference;
using test::Recording;
using test::run_command;

constexpr std::size_t second = synthetic_rate;

std::string write(const std::string& path, const Recording& recording) {
  audio::write_wav(path, recording.samples, recording.format);
  return path;
}

Sound joined(std::initializer_list<Sound> parts) {
  Sound all;
  for (const Sound& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Sound tone(double hertz, std::size_t samples, double decay = 0) {
  Sound x(samples);
  for (std::size_t n = 0; n < samples; ++n)
    x[n] = math::sin_pi(2 * hertz * n / second) * math::exp(-decay * n / second) / 2;
  return x;
}

/// A model of synthetic house and jungle from each recipe for genres.
const std::vector<nn::ModelFile>& models() {
  static const std::vector<nn::ModelFile> all = [] {
    const test::TemporaryFolder folder;
    const std::string music = write_synthetic_tracks(folder / "music", Style::jungle, 8, 5);
    std::vector<nn::ModelFile> trained;
    for (const Recipe* recipe : all_recipes()) {
      if (!recipe->name().starts_with("genre")) continue;
      const std::string name(recipe->name()), path = folder / (name + ".safetensors");
      REQUIRE(run_command({"train", name, music, "--test-share", "0", "-o", path}).status == 0);
      trained.push_back(nn::ModelFile::load(path));
    }
    return trained;
  }();
  REQUIRE(all.size() >= 3);
  return all;
}

Prediction predict(const nn::ModelFile& model, const std::string& path) {
  return recipe_of(model).predict(model, path, {settings_for(recipe_of(model))}).at(0);
}

// What `neuma export` writes as constants, but filled in when the test runs.
struct {
  std::uint8_t radices[16];
  float roots[1024], split_roots[514], windows[2][900], weights[2][1024];
  std::uint32_t places[512], first_bins[2][32], starts[2][33];
} flash;

constexpr audio::SpectrumTables spectrum_in_flash(int n, std::size_t frame, std::size_t bands) {
  return {{1024, 512, 512, flash.radices, flash.roots, flash.places, flash.split_roots},
          frame,
          flash.windows[n],
          audio::Keep::power,
          {bands, flash.first_bins[n], flash.starts[n], flash.weights[n]},
          bands};
}

constexpr audio::beat::Tables firmware_tables = {
    {1, 1}, spectrum_in_flash(0, 735, 24), spectrum_in_flash(1, 900, 32), {.needs_music = true}};

void fill_flash() {
  const audio::BeatAnalyzer analyzer(synthetic_rate);
  for (const int n : {0, 1}) {
    const audio::SpectrumTables& from =
        n == 0 ? analyzer.tables().spectrum : analyzer.tables().rhythm;
    std::copy_n(from.window, from.frame_size, flash.windows[n]);
    std::copy_n(from.bands.first_bins, from.bands.count, flash.first_bins[n]);
    std::copy_n(from.bands.starts, from.bands.count + 1, flash.starts[n]);
    REQUIRE(flash.starts[n][from.bands.count] <= std::size(flash.weights[n]));
    std::copy_n(from.bands.weights, flash.starts[n][from.bands.count], flash.weights[n]);
  }
  const audio::FftTables& fft = analyzer.tables().spectrum.fft;
  for (std::size_t i = 0, product = 1; product < fft.length; product *= fft.radices[i++])
    flash.radices[i] = fft.radices[i];
  std::copy_n(fft.roots, std::size(flash.roots), flash.roots);
  std::copy_n(fft.places, std::size(flash.places), flash.places);
  std::copy_n(fft.split_roots, std::size(flash.split_roots), flash.split_roots);
}

struct Network {
  static inline const nn::Predictor* model = nullptr;
  static nn::Tensor run(const float* x) {
    return model->predict({{1, audio::beat::size}, {x, audio::beat::size}});
  }
};

template <class Stream>
void push_in_pieces(Stream& stream, const Recording& recording, Random& random) {
  for (std::span<const float> rest = recording.samples; !rest.empty();) {
    const std::size_t size = std::min(rest.size(), recording.format.channels * random.below(3000));
    stream.push(rest.first(size));
    rest = rest.subspan(size);
  }
  stream.flush();
}

/// The file's prediction, once samples in memory, a stream and, where it can, firmware have given
/// the same bits.
Prediction answer(const nn::ModelFile& model, const Recording& recording, const std::string& path) {
  Prediction file = predict(model, path);
  if (recording.format.encoding != audio::WavEncoding::float32) return file;
  Random random(recording.samples.size());
  const auto agrees = [&](const auto& stream) {
    return stream.has_label()
               ? largest_difference(stream.scores(), file.scores) == 0 && !file.label.empty()
               : file.label.empty();
  };
  const audio::WavFormat& format = recording.format;
  const Recipe& recipe = recipe_of(model);
  const Prediction from_memory =
      recipe
          .predict(model, {recording.samples, format.rate, format.channels}, {settings_for(recipe)})
          .at(0);
  CHECK((from_memory.scores == file.scores && from_memory.label == file.label &&
         from_memory.more == file.more));

  embed::AudioStream stream(model, {format.rate, format.channels, embed::Timing::may_block});
  push_in_pieces(stream, recording, random);
  CHECK(agrees(stream));
  CHECK(stream.unfamiliar() == file.is_unfamiliar());

  if (model.info["features"]["kind"].string() == "beat" && format.rate == synthetic_rate &&
      format.channels == 1) {
    fill_flash();
    Network::model = &model.part("network");
    const auto listener = std::make_unique<embed::Listener<Network, firmware_tables, 2>>();
    push_in_pieces(*listener, recording, random);
    CHECK(agrees(*listener));
  }
  return file;
}

/// Calls `check` with each model and its answer.
void for_each_answer(const Recording& recording,
                     FunctionRef<void(std::size_t model, const Prediction&)> check) {
  const test::TemporaryFolder folder;
  const std::string path = write(folder / "a.wav", recording);
  for (std::size_t m = 0; m < models().size(); ++m) {
    CAPTURE(recipe_of(models()[m]).name());
    check(m, answer(models()[m], recording, path));
  }
}

std::vector<Prediction> answers(const Recording& recording) {
  std::vector<Prediction> all;
  for_each_answer(recording, [&](std::size_t /*model*/, const Prediction& p) { all.push_back(p); });
  return all;
}

TEST_CASE("no transformation of a recording changes its label") {
  for (const Style style : {Style::house, Style::jungle}) {
    const Sound music = synthesize(style, 6.21, 100);
    const std::vector<Prediction> plain = answers({music});
    Random random(static_cast<std::uint64_t>(style));
    for (const test::AudioTransformation& transformation : test::audio_transformations()) {
      CAPTURE(transformation.name);
      for_each_answer(transformation.apply(music, random), [&](std::size_t m, const Prediction& p) {
        CHECK((!p.label.empty() && p.label == plain[m].label));
        CHECK(largest_difference(p.scores, plain[m].scores) <
              (transformation.is_reversible ? 1e-4 : 0.03));
      });
    }
  }
}

TEST_CASE("too little evidence gets no label") {
  Random random(1);
  const std::pair<std::string_view, Sound> sounds[] = {
      {"silence", Sound(3 * second)},
      {"quiet hiss", test::hiss(3 * second, -60, random)},
      {"loud hiss", test::hiss(3 * second, -15, random)},
      {"DC", Sound(3 * second, 0.3F)},
      {"hum", tone(50, 3 * second)},
      {"a note", joined({Sound(second), tone(440, 3 * second, 1), Sound(second)})},
      {"a click", joined({test::hiss(second, -60, random), {1}, test::hiss(second, -60, random)})},
      {"half a second", joined({synthesize(Style::house, 0.5, 1), Sound(3 * second)})},
      {"a few samples", synthesize(Style::house, 0.01, 1)}};
  for (const auto& sound : sounds) {
    CAPTURE(sound.first);
    for_each_answer({sound.second}, [](std::size_t /*model*/, const Prediction& p) {
      CHECK((p.label.empty() && p.is_unfamiliar()));
    });
  }
}

TEST_CASE("a short recording gets less confident scores") {
  for_each_answer({synthesize(Style::house, 1.5, 100)},
                  [](std::size_t /*model*/, const Prediction& p) {
                    CHECK(!p.label.empty());
                    CHECK(std::ranges::max(p.scores) < 0.66);
                  });
}

TEST_CASE("blocks keep their times in the file, and count by their lengths") {
  const Sound set =
      joined({Sound(40 * second + 100), synthesize(Style::house, 30, 100), Sound(7 * second),
              synthesize(Style::jungle, 16, 100), Sound(16 * second)});
  for_each_answer({set}, [](std::size_t /*model*/, const Prediction& p) {
    REQUIRE(p.timeline.size() == 2);
    CHECK(std::abs(p.timeline[0].start - 40.0045) < 1e-3);
    CHECK(std::abs(p.timeline[1].start - 77.0045) < 1e-3);
    CHECK(std::abs(p.scores[0] -
                   (30 * p.timeline[0].scores[0] + 16 * p.timeline[1].scores[0]) / 46) < 1e-5);
  });
}

TEST_CASE("a deferred stream drops its label after a recording of silence") {
  embed::AudioStream stream(models()[0], {synthetic_rate, 1, embed::Timing::deferred});
  for (const bool is_music : {true, false, true}) {
    stream.push(is_music ? synthesize(Style::house, 3, 1) : Sound(second));
    stream.flush();
    CHECK(stream.score() == is_music);
    CHECK(stream.has_label() == is_music);
  }
}

TEST_CASE("a map places a recording by its music, and silence nowhere") {
  const test::TemporaryFolder folder;
  const auto place = [&](const Recording& recording) {
    return map::features_of(write(folder / "a.wav", recording), map::Kind::audio);
  };
  const Sound music = synthesize(Style::house, 4.01, 1), plain = place({music});
  Random random(1);
  for (const test::AudioTransformation& transformation : test::audio_transformations()) {
    CAPTURE(transformation.name);
    if (transformation.is_reversible)
      CHECK(largest_difference(place(transformation.apply(music, random)), plain) < 1e-2);
  }
  CHECK(place({Sound(second)}).empty());
}

TEST_CASE("training leaves out what is not music, unless the data is about such sounds") {
  const test::TemporaryFolder folder;
  const std::string model = folder / "model.safetensors";
  const auto train = [&](const std::string& data) {
    return run_command({"train", "genre-mlp", data, "--test-share", "0", "-o", model});
  };
  const std::string music = write_synthetic_tracks(folder / "music", Style::jungle, 3, 3);
  const std::string stray = write(music + "/house/tone.wav", {tone(440, 2 * second)});
  CHECK(train(music).says("tone.wav: too little evidence"));
  CHECK(predict(nn::ModelFile::load(model), stray).label.empty());

  for (const int hertz : {100, 110, 2000, 2200}) {
    const std::string name = cat(hertz < 1000 ? "hits/low/" : "hits/high/", hertz, ".wav");
    write(folder.write(name, ""), {tone(hertz, second / 2, 8)});
  }
  CHECK(!train(folder / "hits").says("too little evidence"));
  const nn::ModelFile hits = nn::ModelFile::load(model);
  CHECK(predict(hits, write(folder / "a.wav", {tone(105, second / 2, 8)})).label == "low");
  CHECK(predict(hits, write(folder / "a.wav", {Sound(second)})).label.empty());
}

}  // namespace
