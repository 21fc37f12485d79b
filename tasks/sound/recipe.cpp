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

namespace neuma::sound {
namespace {

constexpr std::string_view usual_layers =
    "conv2d 16 3 stride=2, batchnorm, relu, conv2d 32 3 stride=2, batchnorm, relu, "
    "conv2d 32 3 stride=1x2, batchnorm, relu, reshape 0 -1, conv 48 1, batchnorm, relu, "
    "conv 48 3, batchnorm, relu, add(globalavg | globalmax)";

/// Where no label is a steady sound, one that is quieter than this is a room's noise.
constexpr double loudest_room = -40;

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

Augmentation augmentation_of(const Settings& settings, const Objective& objective) {
  // A number may be a pitch, a tempo, a brightness or a level of noise.
  const auto most = [&](std::string_view name) {
    return objective.units.empty() || settings.is_given(name) ? settings.real(name) : 0;
  };
  return {settings.real("shift"), most("gain"),  most("noise"),
          most("speed"),          most("masks"), most("mixup")};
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
        Setting::count("frames", 64, "spectra in a window; a multiple of 8", 8, 1024),
        Setting::count("bands", 0, "mel bands; 0 is 32, or 40 from 16000 Hz on", 0, 256),
        Setting::real("shift", 0.2, "move each window by up to this share of it", 0, 0.5),
        Setting::real("gain", 10, "change the gain of the bands by up to about so many dB", 0, 40),
        Setting::real("noise", 0.5, "add noise to this share of the windows", 0, 1),
        Setting::real("speed", 0.25,
                      "change the tempo by up to this share, the pitch by half of it", 0, 1),
        Setting::real("masks", 0.15, "silence up to this share of the frames and of the bands", 0,
                      0.5),
        Setting::real("mixup", 0.5, "blend in up to this share of another window and its target", 0,
                      0.5)};
  }

  Json features(const Settings& settings) const override {
    const auto or_else = [&](std::string_view setting, double usual) {
      return settings.real(setting) > 0 ? settings.real(setting) : usual;
    };
    FrontEnd front_end;
    front_end.frames = settings.count("frames");
    front_end.level.settings.decibels = 60;
    auto& [bands, rate, frame, hop] = front_end.mel.settings;
    rate = static_cast<std::size_t>(or_else("sample-rate", Survey().rate));
    if (rate < audio::lowest_rate) fail("`sample-rate` must be at least ", audio::lowest_rate);
    bands = static_cast<std::size_t>(or_else("bands", rate < 16000 ? 32 : 40));
    if (bands < 2) fail("`bands` must be at least 2");
    hop = std::max(std::lround(or_else("window", Survey().window) * rate / front_end.frames), 1L);
    // Frames overlap, and the narrowest band is no narrower than a bin.
    frame = std::bit_ceil(std::max<std::size_t>(3 * hop / 2, 32));
    const auto is_too_coarse = [&] {
      const std::vector<double> corners = front_end.mel.corners();
      return (corners[1] - corners[0]) * static_cast<double>(front_end.mel.settings.frame) <
             static_cast<double>(front_end.mel.settings.rate);
    };
    while (is_too_coarse()) frame *= 2;
    return FrontEnd(front_end.features()).features();  // That checks them.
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
    FrontEnd front_end(to_train ? features(suited.settings) : request.model->info["features"]);
    train::Dataset data = load_with(request, suited, [&](const std::string& path, const Json&) {
      return blocks_of(path, front_end);
    });
    data.shape = data.shape.with(0, nn::any_length);
    if (!to_train || has_steady_label(front_end.tables(), data)) return data;

    // The blocks become what this front end would have made of the files.
    front_end.background = loudest_room;
    data.features.set("background", loudest_room);
    std::vector<train::Sample> sounding;
    const Tables tables = front_end.tables();
    for (train::Sample block : data.samples) {
      block.weight = 0;
      for (const Window& window : windows_in(tables, block.x)) block.weight += window.weight;
      if (block.weight > 0) sounding.push_back(block);
    }
    data.samples = std::move(sounding);
    return data;
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const Settings& settings = run.settings;
    const FrontEnd front_end(training.features);
    const Objective objective = objective_for(training);
    const std::string layers = settings.text("layers");
    nn::Model network(at_place("`layers`",
                               [&] {
                                 return network_for(front_end.shape(),
                                                    layers.empty() ? usual_layers : layers,
                                                    objective);
                               }),
                      run.seed());
    WindowFeed feed(training, front_end, objective, augmentation_of(settings, objective),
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
    learn_familiarity(model, front_end.tables(), training, run.seed());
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
