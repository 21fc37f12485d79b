#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/reader.h>
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/beats/bars.h>
#include <neuma/tasks/beats/feed.h>
#include <neuma/tasks/beats/follower.h>
#include <neuma/tasks/beats/grid.h>
#include <neuma/tasks/beats/recipe.h>
#include <neuma/tasks/beats/rendering.h>
#include <neuma/tasks/beats/synthetic.h>
#include <neuma/tasks/parts.h>
#include <neuma/tasks/piece_copies.h>
#include <neuma/tasks/precision.h>
#include <neuma/tasks/recording_copies.h>
#include <neuma/train/fit.h>

#include <algorithm>
#include <cmath>

namespace neuma::beats {
namespace {

constexpr double excerpt_seconds = 22;

bool is_midi(const std::string& path) { return has_ending(path, midi::file_endings); }

audio::Fingerprint fingerprint_of_recording(const std::string& path) {
  audio::Reader reader(path);
  audio::Fingerprinter fingerprinter;
  audio::stream_mono(reader, audio::beat::rate, audio::highest_band,
                     [&](std::span<const float> mono) { fingerprinter.push(mono); });
  return fingerprinter.finish();
}

std::vector<Tick> ticks_of(const nn::Model& model, const Example& example,
                           const DecoderOptions& options = {}) {
  Follower follower(model, options);
  follower.push(example.mix());
  return follower.finish();
}

/// Self-training: the network's own beats for a recording, if it is sure of nearly all of them.
/// They have positions if it is sure of those too.
std::vector<Beat> model_labels(const nn::Model& model, const Example& example) {
  // Its own constants, so that a change to the decoder's leaves trainings reproducible.
  std::vector<Tick> ticks = ticks_of(model, example, {80, 15, 0.5F, 1.4F, 0.5F});
  const double end = static_cast<double>(example.sound.size()) / frame_rate;
  std::erase_if(ticks, [&](const Tick& tick) { return tick.time < 0 || tick.time > end; });
  if (ticks.size() < 8) return {};
  const std::vector<Count> counts = count_bars(ticks, 12);
  double weak = 0, accent = 0, downbeats = 1e-9, slips = 0, faint = 0;
  for (std::size_t n = 0; n < ticks.size(); ++n) {
    weak += ticks[n].strength < 0.4F;
    faint += ticks[n].loudness < 0.05F;
    downbeats += counts[n].position == 1;
    accent += counts[n].position == 1 ? ticks[n].downbeat : 0;
    if (n < 2) continue;
    const double ratio =
        (ticks[n].time - ticks[n - 1].time) / (ticks[n - 1].time - ticks[n - 2].time);
    slips += std::abs(ratio - 1) > 0.2;
  }
  const auto count = static_cast<double>(ticks.size());
  if (weak > 0.3 * count || slips + faint > 0.03 * count) return {};
  std::vector<Beat> beats;
  for (std::size_t n = 0; n < ticks.size(); ++n)
    beats.push_back({ticks[n].time, accent > 0.6 * downbeats ? counts[n].position : 0});
  return beats;
}

/// A column of `score`, which is negative for a file that cannot be judged by it.
struct Figure {
  std::string_view key, text;
};
constexpr Figure beat_figures[] = {{"beat_f", "beats, F-measure"},
                                   {"downbeat_f", "downbeats, F-measure"},
                                   {"tempo_accuracy", "tempo within 4%"},
                                   {"pulseless_accuracy", "no pulse, rightly"}};

std::array<double, std::size(beat_figures)> judge(const Grid& grid, std::span<const Beat> truth) {
  if (truth.size() < 2) return {-1, -1, -1, !truth.empty() ? -1.0 : grid.has_pulse() ? 0 : 1};
  std::vector<double> beats, downbeats;
  for (const Beat& beat : truth) {
    beats.push_back(beat.time);
    if (beat.position == 1) downbeats.push_back(beat.time);
  }
  return {f_measure(beats, grid.beats), f_measure(downbeats, grid.downbeats),
          std::abs(grid.tempo / annotated_tempo(beats) - 1) <= 0.04 ? 1.0 : 0, -1};
}

class BeatsRecipe final : public Recipe {
 public:
  std::string_view name() const override { return "beats"; }
  std::string_view summary() const override {
    return "finds beats and bars in audio; learns from MIDI and recordings";
  }
  std::vector<Setting> settings() const override {
    return {Setting::count("channels", 64, "the width of each layer", 4, 512),
            Setting::count("epochs", 20, "each has so many steps"),
            Setting::count("steps", 200, "batches in an epoch"),
            Setting::count("batch", 8, "stretches of 12 s in a batch", 1, 256),
            Setting::real("rate", 0.004, "the highest learning rate", 1e-6, 1),
            Setting::count("synthetic", 1200, "metronomes, loops and noises to add", 0, 100'000),
            precision_setting};
  }
  std::span<const std::string_view> endings() const override { return music_endings(); }
  Json features(const Settings& /*settings*/) const override {
    return Json::object({{"encoding", "beats"}});
  }
  /// The numbers of an `Example`.
  nn::Shape shape(const Json& /*features*/) const override { return {nn::any_length, 1}; }

  std::vector<train::Clip> read(const std::string& path, const Json& /*features*/,
                                bool /*augment*/) const override {
    std::vector<train::Clip> clips(1);
    clips[0].x =
        is_midi(path) ? render_excerpt(midi::read(path), excerpt_seconds) : read_recording(path);
    if (clips[0].x.empty()) clips.clear();
    return clips;
  }

  train::Dataset load(const DataRequest& request, const Run& run) const override {
    train::Dataset data = load_parts(*this, request, run);
    const auto is_labelled = [](const train::Sample& sample) {
      return Example(sample.x).kind != Example::Kind::unlabelled;
    };
    if (std::none_of(data.samples.begin(), data.samples.end(), is_labelled))
      fail(request.path, ": it has no MIDI file, and no recording with a .beats file of its name");
    std::vector<midi::Fingerprint> prints(data.sources.size());
    std::vector<const midi::Fingerprint*> each(prints.size());
    std::vector<audio::Fingerprint> sounds(prints.size());
    parallel_job(prints.size(), [&](std::size_t n) {
      const std::string path = data.sources[n].path;
      if (is_midi(path)) {
        prints[n] = midi::fingerprint_of(midi::read(path));
      } else if (request.model == nullptr) {
        sounds[n] = fingerprint_of_recording(path);
      }
      each[n] = &prints[n];
    });
    group_piece_copies(data, each);
    const std::vector<std::size_t> originals = find_copies(sounds);
    for (std::size_t n = 0; n < originals.size(); ++n) data.join(n, originals[n]);
    return data;
  }

  nn::ModelFile learn(const train::Dataset& data, const Run& run) const override {
    const Settings& settings = run.settings;
    std::vector<std::vector<float>> made(settings.count("synthetic"));
    parallel_job(made.size(), [&](std::size_t n) {
      Random random(run.seed(), n);
      made[n] = synthetic_example(random);
    });
    std::vector<Example> labelled, unlabelled;
    for (const train::Sample& sample : data.samples) {
      Example example(sample.x);
      (example.kind == Example::Kind::unlabelled ? unlabelled : labelled).push_back(example);
    }
    if (std::ranges::all_of(labelled, [](const Example& one) { return one.beats.empty(); }))
      fail("none of the files to train on has beats");

    nn::Model model(network(settings.count("channels")), run.seed());
    // Before each round but the first, the network labels the recordings that have no beats.
    const std::size_t epochs = settings.count("epochs");
    const std::size_t rounds = unlabelled.empty() ? 1 : std::min<std::size_t>(epochs, 3);
    for (std::size_t round = 0; round < rounds; ++round) {
      BeatFeed feed(settings.count("batch"), settings.count("steps"),
                    run.seed() + (std::uint64_t{round} << 32));
      for (const Example& example : labelled)
        feed.add(example,
                 example.kind == Example::Kind::rendered ? BeatFeed::songs : BeatFeed::recordings);
      for (const std::vector<float>& numbers : made)
        feed.add(Example(numbers), BeatFeed::synthetic);
      if (round > 0) add_model_labelled(model, unlabelled, feed, *run.monitor);

      nn::AdamW optimizer(settings.real("rate") * (round == 0 ? 1 : 0.7), 0.03);
      optimizer.beta2 = 0.99;
      const bool is_last = round + 1 == rounds;
      train::fit(model, feed, nullptr,
                 {.loss = BeatLoss(),
                  .optimizer = optimizer,
                  .epochs = (epochs + rounds - 1 - round) / rounds,
                  .seed = run.seed(),
                  .clip = 1,
                  .schedule = {.kind = train::Schedule::Kind::linear,
                               .warm_up = feed.batches / 2,
                               .floor = is_last ? 0 : 0.1,
                               .hold = is_last ? 0.1 : 0.6},
                  .monitor = run.monitor,
                  .precision = precision_of(settings)});
    }
    return model;
  }

  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& /*run*/) const override {
    const nn::Model& network = network_of(model);
    nn::Tensor scores({data.size(), std::size(beat_figures)});
    parallel_job(data.size(), [&](std::size_t n) {
      const Example example(data.samples[n].x);
      std::ranges::fill(scores.row(n), -1);
      if (example.kind == Example::Kind::unlabelled) return;
      std::ranges::copy(judge(grid_of(ticks_of(network, example)), example.beats),
                        scores.row(n).begin());
    });
    return scores;
  }

  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& /*run*/) const override {
    train::Evaluation result{Json::object()};
    Json files = Json::object();
    for (std::size_t k = 0; k < std::size(beat_figures); ++k) {
      double sum = 0;
      std::size_t count = 0;
      for (std::size_t n = 0; n < data.size(); ++n) {
        if (scores(n, k) < 0) continue;
        sum += scores(n, k);
        ++count;
      }
      if (count == 0) continue;
      const double mean = sum / static_cast<double>(count);
      result.figures.set(beat_figures[k].key, mean);
      files.set(beat_figures[k].key, count);
      result.text += cat(pad_right(beat_figures[k].text, 22), fixed(mean, 3), " over ",
                         counted(count, "file"), '\n');
    }
    if (result.text.empty()) result.text = "none of these files has beats to compare with\n";
    result.figures.set("files", files);
    return result;
  }

  LazyVector<Prediction> predict(const nn::ModelFile& /*model*/, const Content& /*input*/,
                                 const Run& /*run*/) const override {
    fail("a beats model gives no labels; use it with neuma beats");
  }

 private:
  static void add_model_labelled(const nn::Model& model, std::vector<Example> recordings,
                                 BeatFeed& feed, train::Monitor& monitor) {
    parallel_job(recordings.size(),
                 [&](std::size_t n) { recordings[n].beats = model_labels(model, recordings[n]); });
    const std::size_t all = recordings.size();
    std::erase_if(recordings, [](const Example& example) { return example.beats.empty(); });
    for (const Example& example : recordings) feed.add(example, BeatFeed::recordings);
    monitor.note(cat("the network is sure of the beats in ", recordings.size(), " of ",
                     counted(all, "recording"), " without a .beats file, and learns from those"));
  }
};

}  // namespace

const Recipe& recipe() {
  static const BeatsRecipe instance;
  return instance;
}

}  // namespace neuma::beats
