#include <neuma/audio/reader.h>
#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/pool.h>
#include <neuma/nn/layers/reshape.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/embed/tally.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/precision.h>
#include <neuma/tasks/recording_copies.h>
#include <neuma/tasks/sound/clips.h>
#include <neuma/tasks/sound/feed.h>
#include <neuma/tasks/sound/recipe.h>
#include <neuma/tasks/sound/scorer.h>
#include <neuma/tasks/targets.h>
#include <neuma/train/fit.h>
#include <neuma/train/target_units.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>

namespace neuma::sound {
namespace {

/// In seconds. Shorter windows get the defaults that suit words, and others those that suit noises.
constexpr double long_window = 1.2;

/// Textures such as rain need fine frames, whose features are pooled before they cost much.
std::string usual_layers(std::size_t frames) {
  return cat("conv2d 16 3 stride=2, batchnorm, relu, ", frames >= 128 ? "maxpool2d 2x1, " : "",
             "conv2d 32 3 stride=2, batchnorm, relu, conv2d 32 3 stride=1x2, batchnorm, relu, "
             "reshape 0 -1, conv 48 1, batchnorm, relu, conv 48 3, batchnorm, relu, "
             "add(globalavg | globalmax)");
}

FrontEnd front_end_for(const Settings& settings) {
  const auto or_else = [&](std::string_view name, double usual) {
    return settings.real(name) > 0 ? settings.real(name) : usual;
  };
  const double window = or_else("window", Survey().window);
  const bool is_short = window < long_window;
  FrontEnd front_end;
  front_end.frames = static_cast<std::size_t>(or_else("frames", is_short ? 64 : 128));
  front_end.level = LogLevel(static_cast<float>(or_else("decibels", is_short ? 36 : 60)));
  MelBands::Settings& mel = front_end.mel.settings;
  mel.rate = static_cast<std::size_t>(or_else("sample-rate", Survey().rate));
  if (mel.rate < audio::lowest_rate) fail("`sample-rate` must be at least ", audio::lowest_rate);
  mel.bands = static_cast<std::size_t>(or_else("bands", is_short ? 32 : 48));
  if (mel.bands < 2) fail("`bands` must be at least 2");
  mel.hop = std::max(std::lround(window * mel.rate / front_end.frames), 1L);

  // Frames overlap, and the narrowest band is no narrower than a bin.
  const auto bins_in_first_band = [&] {
    const std::vector<double> corners = front_end.mel.corners();
    return (corners[1] - corners[0]) * mel.frame / mel.rate;
  };
  mel.frame = std::bit_ceil(std::max<std::size_t>(3 * mel.hop / 2, 32));
  while (bins_in_first_band() < 1) mel.frame *= 2;
  return FrontEnd(front_end.features());  // That checks it.
}

/// Adds what the text may leave out: a channel for 2-D layers, a mean over time, and the outputs.
nn::Graph network_for(const nn::Shape& input, std::string_view text, const Objective& objective) {
  nn::Layers layers = nn::parse_layers(text);
  if (layers.front()->kind().ends_with("2d")) layers.insert(layers.begin(), nn::Reshape({0, 0, 1}));
  if (!objective.ending.empty() && layers.back()->kind() == objective.ending[0]->kind())
    layers.pop_back();
  nn::Graph graph(input, layers);
  const auto output = [&] { return graph.value_count() - 1; };
  const bool ends_in_dense = !layers.empty() && layers.back().is<nn::Dense>();
  if (ends_in_dense && graph.shape(output()).back() != objective.outputs) {
    fail("they end in ", counted(graph.shape(output()).back(), "output"), ", but the data needs ",
         objective.outputs, "; leave the last layer out, or make it \"dense ", objective.outputs,
         '"');
  }
  if (graph.shape(output()).is_sequence()) graph.add(nn::GlobalAveragePool(), {output()});
  if (!ends_in_dense) graph.add(nn::Dense(objective.outputs), {output()});
  graph.chain(objective.ending, output());
  return graph;
}

Augmentation augmentation_of(const Settings& settings, const FrontEnd& front_end,
                             const Objective& objective) {
  const auto most = [&](std::string_view name, double usual) {
    if (settings.real(name) >= 0) return settings.real(name);
    return objective.units.empty() ? usual
                                   : 0;  // A number may be a pitch, a tempo or a brightness.
  };
  // Noise, masks and mixup blur the textures that tell noises apart.
  const MelBands::Settings& mel = front_end.mel.settings;
  const double blur = front_end.frames * mel.hop < long_window * mel.rate ? 1 : 0.5;
  return {settings.real("shift"), most("gain", 5),           most("noise", 0.4 * blur),
          most("speed", 0.25),    most("masks", 0.1 * blur), most("mixup", 0.2 * blur)};
}

std::size_t usual_epochs(const train::Feed& feed) {
  const std::size_t steps = std::clamp<std::size_t>(40 * feed.batches, 200, 2000);
  return std::max<std::size_t>(nn::divide_up(steps, feed.batches), 8);
}

/// The windows of one recording, as a stream would sum them up.
class Verdict {
 public:
  Verdict(Scorer& scorer, std::size_t scores)
      : scorer_(scorer), sums_(scores), latest_(scores), mean_(scores) {
    embed::check_outputs(scorer.outputs(), scores);
  }

  void add(const Window& window) {
    tally_.add(scorer_.score(window.powers), window.weight);
    if (scorer_.is_strange()) strange_ += window.weight;
  }
  void add(std::span<const float> block) {
    for (const Window& window : windows_in(scorer_.tables(), block)) add(window);
  }
  const std::vector<float>& latest() const { return latest_; }
  const std::vector<float>& scores() const { return mean_; }
  Json unfamiliar() const {
    return scorer_.knows_familiarity() ? Json(2 * strange_ > tally_.weights) : Json();
  }

 private:
  Scorer& scorer_;
  std::vector<double> sums_;
  std::vector<float> latest_, mean_;
  embed::Tally tally_{sums_, latest_, mean_};
  double strange_ = 0;
};

class SoundRecipe final : public Recipe, public Explainer {
 public:
  std::string_view name() const override { return "sound"; }
  std::string_view summary() const override {
    return "a small network on log-mel frames, for words, noises and other clips of any length";
  }
  std::span<const std::string_view> endings() const override { return audio::endings; }

  std::vector<Setting> settings() const override {
    return {
        Setting::text("layers", "TEXT",
                      "such as \"conv 32 5, relu, gru 32 last\" or \"conv2d 16 3, relu, maxpool2d "
                      "2\"; the default is a small 2-D network"),
        Setting::count("epochs", 0, "passes over the data's windows; 0 goes by its size", 0),
        Setting::count("batch", 32, "windows in a step", 1, 4096),
        Setting::real("rate", 0.01, "AdamW's highest learning rate", 1e-9, 10),
        precision_setting,
        task_setting,
        target_setting,
        Setting::count("sample-rate", 0, "the model's, in Hz; 0 is the files', up to 22050", 0,
                       384000),
        Setting::real("window", 0, "the seconds that it hears at once; 0 goes by the clips", 0, 30),
        Setting::count("frames", 0, "in a window, a multiple of 8; 0 is 64, or 128 from 1.2 s on",
                       0, 1024),
        Setting::count("bands", 0, "mel bands; 0 is 32, or 48 from 1.2 s on", 0, 256),
        Setting::count(
            "decibels", 0,
            "the range under a window's peak that it hears; 0 is 36, or 60 from 1.2 s on", 0, 150),
        Setting::real("shift", 0.2, "move each window by up to this share of it", 0, 0.5),
        Setting::real("gain", -1, "change each band's gain by up to about so many dB; -1 is 5", -1,
                      40),
        Setting::real("noise", -1,
                      "add noise to this share of the windows; -1 is 0.4, or 0.2 from 1.2 s on", -1,
                      1),
        Setting::real("speed", -1,
                      "change the tempo by up to this share, the pitch by half of it; -1 is 0.25",
                      -1, 1),
        Setting::real(
            "masks", -1,
            "silence up to this share of frames and bands; -1 is 0.1, or 0.05 from 1.2 s on", -1,
            0.5),
        Setting::real(
            "mixup", -1,
            "blend in up to this share of another window; -1 is 0.2, or 0.1 from 1.2 s on", -1,
            0.5)};
  }

  Json features(const Settings& settings) const override {
    return front_end_for(settings).features();
  }
  nn::Shape shape(const Json& features) const override { return FrontEnd(features).shape(); }

  /// What the network behind the front end is given: the log levels of each window.
  std::vector<train::Clip> read(const std::string& path, const Json& features,
                                bool /*augment*/) const override {
    const FrontEnd front_end(features);
    std::vector<train::Clip> clips;
    hear(path, front_end, [&](const Window& window, double start) {
      std::vector<float> x(window.powers.size());
      log_level(x.data(), window.powers.data(), x.size(), peak_of(window.powers),
                front_end.level.range());
      clips.push_back({std::move(x), start, false, window.weight});
    });
    return clips;
  }

  /// The samples are blocks; see clips.h.
  train::Dataset load(const DataRequest& request, const Run& run) const override {
    const bool to_train = request.model == nullptr;
    const Run suited = to_train ? suited_to(request, run) : run;
    const FrontEnd front_end(to_train ? features(suited.settings)
                                      : request.model->info["features"]);
    const bool finds_copies = to_train || run.settings.is_given("test");
    std::mutex mutex;
    std::map<std::string, audio::Fingerprint> by_path;
    train::Dataset data = load_with(request, suited, [&](const std::string& path, const Json&) {
      audio::Fingerprint fingerprint;
      std::vector<train::Clip> blocks =
          blocks_of(path, front_end, finds_copies ? &fingerprint : nullptr);
      const std::lock_guard lock(mutex);
      by_path[path] = std::move(fingerprint);
      return blocks;
    });
    std::vector<audio::Fingerprint> all;
    for (const train::Source& source : data.sources) all.push_back(std::move(by_path[source.path]));
    give_fingerprints(data, std::move(all));
    data.shape = data.shape.with(0, nn::any_length);
    if (!to_train) return data;
    group_recordings(data, *run.monitor);
    if (!has_steady_label(front_end.tables(), data)) ignore_room_noise(data, *run.monitor);
    return data;
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const Settings& settings = run.settings;
    const FrontEnd front_end(training.features);
    const Objective objective = objective_for(training);
    std::string layers = settings.text("layers");
    if (layers.empty()) layers = usual_layers(front_end.frames);
    nn::Model network(
        at_place("`layers`", [&] { return network_for(front_end.shape(), layers, objective); }),
        run.seed());
    WindowFeed feed(training, front_end, objective, augmentation_of(settings, front_end, objective),
                    settings.count("batch"), run.seed());
    const std::size_t epochs =
        settings.count("epochs") > 0 ? settings.count("epochs") : usual_epochs(feed);
    train::fit(network, feed, nullptr,
               {.loss = objective.loss,
                .optimizer = nn::AdamW(settings.real("rate"), 0.05),
                .epochs = epochs,
                .seed = run.seed(),
                .schedule = {train::Schedule::Kind::cosine, epochs * feed.batches / 20},
                .monitor = run.monitor,
                .precision = precision_of(settings)});
    if (!objective.units.empty()) network = train::in_target_units(network, objective.units);
    nn::ModelFile model(with_front_end(front_end, network));
    learn_familiarity(model, training, objective, run.seed());
    return model;
  }

  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& /*run*/) const override {
    nn::Tensor scores({data.size(), train::output_names(data).size()});
    parallel_ranges(data.size(), 64, [&](std::size_t begin, std::size_t end) {
      Scorer scorer(model);
      for (std::size_t i = begin; i < end; ++i) {
        Verdict verdict(scorer, scores.columns());
        verdict.add(data.samples[i].x);
        std::ranges::copy(verdict.scores(), scores.row(i).begin());
      }
    });
    return scores;
  }

  /// It keeps no frames, so a recording's length costs only its timeline.
  LazyVector<Prediction> predict(const nn::ModelFile& model, const Content& input,
                                 const Run& run) const override {
    const std::vector<std::string> labels = embed::score_names(model);
    Scorer scorer(model);
    Verdict verdict(scorer, labels.size());
    Prediction prediction{input.name};
    hear(input, scorer.front_end(), [&](const Window& window, double start) {
      verdict.add(window);
      prediction.timeline.push_back({start, verdict.latest()});
    });
    if (prediction.timeline.empty()) return {predict_clips(model, input.name, {}, run)};
    prediction.scores = verdict.scores();
    if (train::task_of(model.info["features"]) == train::Task::classes)
      prediction.label = labels[nn::argmax(prediction.scores)];
    if (!verdict.unfamiliar().is_null()) prediction.more.set("unfamiliar", verdict.unfamiliar());
    return {std::move(prediction)};
  }

  Json is_unfamiliar(const nn::ModelFile& model, Samples file) const override {
    Scorer scorer(model);
    Verdict verdict(scorer, scorer.outputs());
    for (const std::span<const float> block : file) verdict.add(block);
    return verdict.unfamiliar();
  }

 private:
  /// The run with a rate and a window for the files, where the user has given none.
  Run suited_to(const DataRequest& request, Run run) const {
    Settings& settings = run.settings;
    if (settings.count("sample-rate") > 0 && settings.real("window") > 0) return run;
    const Survey found = survey(load_with(
        request, {settings}, [](const auto&, const auto&) { return std::vector<train::Clip>(1); }));
    if (settings.count("sample-rate") == 0) settings.set("sample-rate", cat(found.rate));
    if (settings.real("window") == 0) settings.set("window", cat(found.window));
    return run;
  }
};

}  // namespace

const Recipe& recipe() {
  static const SoundRecipe recipe;
  return recipe;
}

}  // namespace neuma::sound
