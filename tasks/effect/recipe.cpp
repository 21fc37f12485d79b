#include <neuma/audio/reader.h>
#include <neuma/base/math.h>
#include <neuma/base/threads.h>
#include <neuma/base/without_workers.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/tasks/effect/feed.h>
#include <neuma/tasks/effect/page.h>
#include <neuma/tasks/effect/pair.h>
#include <neuma/tasks/effect/recipe.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/illustrator.h>
#include <neuma/tasks/parts.h>
#include <neuma/train/fit.h>

#include <algorithm>
#include <cmath>

namespace neuma::effect {
namespace {

nn::Graph graph_for(const Settings& settings) {
  const bool is_lstm = settings.text("network") == "lstm";
  if (settings.is_given(is_lstm ? "channels" : "units"))
    fail("`units` is for `network=lstm`, and `channels` for `network=wavenet`");
  if (is_lstm) return nn::lstm_graph(settings.count("units"));
  const std::vector<std::size_t> dilations = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512};
  const std::size_t channels = settings.count("channels");
  return nn::wavenet_graph({{channels, dilations}, {channels / 2, dilations}});
}

/// Makes the network one for `input` times its input, and multiplies its output by `output`.
void fold_gains(nn::Model& model, float input, float output) {
  const nn::Graph& graph = model.graph();
  const std::span<float> weights = model.weights();
  const auto scale = [&](std::size_t first, std::size_t count, float gain) {
    for (std::size_t i = graph.offset(first); i < graph.offset(first + count); ++i)
      weights[i] *= gain;
  };
  for (const nn::Graph::Node& node : graph.nodes()) {
    if (node.inputs[0] == 0) scale(node.first_parameter, 1, input);
  }
  scale(graph.nodes().back().first_parameter, 2, output);
}

class EffectRecipe final : public Recipe, public Explainer, public Illustrator {
 public:
  std::string_view name() const override { return "effect"; }
  std::string_view summary() const override {
    return "captures an amplifier or pedal from a recording before and after it";
  }
  std::vector<Setting> settings() const override {
    return {
        Setting::text("target", "FILE", "DATA as it comes out of the effect").for_scoring(),
        Setting::choice("network", "wavenet|lstm", "a WaveNet is closer, an LSTM lighter"),
        Setting::count("channels", 16, "of the WaveNet's first half; the second has half", 2, 32),
        Setting::count("units", 32, "of the LSTM", 1, 128),
        Setting::text("delay", "SAMPLES", "how far the target lags; by default it is found"),
        Setting::count("epochs", 50, "each has so many steps"),
        Setting::count("steps", 1000, "batches in an epoch"),
        Setting::real("rate", 0, "the highest learning rate; 0 is 0.003, or for an LSTM 0.01", 0,
                      1),
        Setting::real("emphasis", 1, "the weight of the error's highs in the loss", 0, 1000)};
  }
  std::span<const std::string_view> endings() const override { return audio::endings; }
  /// Only what the settings decide: `load` finds the rest in the recordings.
  Json features(const Settings& settings) const override {
    return Json::object({{"delay", settings.value("delay")}});
  }
  nn::Shape shape(const Json& /*features*/) const override { return {nn::any_length, 1}; }

  std::vector<train::Clip> read(const std::string& /*path*/, const Json& /*features*/,
                                bool /*augment*/) const override {
    fail("an effect learns from a pair of recordings, and not from one");
  }
  LazyVector<Prediction> predict(const nn::ModelFile& /*model*/, const Content& /*input*/,
                                 const Run& /*run*/) const override {
    fail("an effect gives no labels; use it with neuma run");
  }
  train::Dataset load(const DataRequest& request, const Run& run) const override {
    refuse_labels(*this, request, run);
    return load_pair(request, run);
  }

  /// The end. Where that is mostly silence, it starts earlier.
  train::Folds test_part(const train::Dataset& data, const Run& run) const override {
    std::vector<double> energies;
    for (const train::Sample& sample : data.samples)
      energies.push_back(energy_of(sample.x.last(sample.y.size())));
    const double quiet = std::ranges::max(energies) / 1000, share = run.settings.real("test-share");
    const auto sounds = [&](double energy) { return energy > quiet; };
    const auto sounding = static_cast<double>(std::ranges::count_if(energies, sounds));
    train::Folds folds(energies.size(), train::always_trained);
    double held = 0, heard = 0;
    for (std::size_t n = folds.size(); n-- > 0; ++held) {
      const bool has_enough = held + 0.5 > share * stretches && 2 * heard >= share * sounding;
      if (has_enough || (sounds(energies[n]) && ++heard == sounding)) break;
      folds[n] = 0;
    }
    return folds;
  }

  nn::ModelFile learn(const train::Dataset& data, const Run& run) const override {
    const Settings& settings = run.settings;
    const bool is_lstm = settings.text("network") == "lstm";
    nn::Model model(graph_for(settings), run.seed());
    // Many small steps learn more than a few large ones. A WaveNet's lines are an odd multiple of
    // 64 long, so that they fall on different parts of the cache.
    ChunkFeed feed(data, {.batch = is_lstm ? 8U : 2U,
                          .chunk = is_lstm ? 256U : 17U * 64,
                          .steps = settings.count("steps"),
                          .input_level = is_lstm ? 10.0 : 3.0,
                          .seed = run.seed()});
    if (!is_lstm) fold_gains(model, 1, 0.1F);  // Its twenty layers would start loud.
    const double rate = settings.real("rate");
    nn::Adam optimizer(rate > 0 ? rate : is_lstm ? 0.01 : 0.003);
    optimizer.beta1 = 0.8;
    optimizer.beta2 = 0.99;
    const std::size_t steps = settings.count("epochs") * feed.batches;
    const train::FitOptions options = {
        .loss = EmphasizedError(settings.real("emphasis")),
        .optimizer = optimizer,
        .epochs = settings.count("epochs"),
        .seed = run.seed(),
        .clip = 1,
        .schedule = {.kind = train::Schedule::Kind::linear, .warm_up = steps / 50},
        .monitor = run.monitor};
    // A layer takes microseconds here, so threads would only slow it down.
    without_workers([&] { train::fit(model, feed, nullptr, options); });
    fold_gains(model, feed.input_gain, 1 / feed.target_gain);
    model = nn::start_from_silence(model, std::size_t{10} * rate_of(data));
    model.info.set("sample_rate", rate_of(data));
    return model;
  }

  /// The energy of the error.
  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& /*run*/) const override {
    nn::Tensor scores({data.size(), 1});
    parallel_job(data.size(), [&](std::size_t n) {
      std::vector<float> error = play(network_of(model), data.samples[n]);
      nn::add(error.data(), error.data(), data.samples[n].y.data(), error.size(), -1);
      scores[n] = static_cast<float>(energy_of(error));
    });
    return scores;
  }

  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& /*run*/) const override {
    double error = 0, signal = 0, seconds = 0, start = INFINITY;
    for (std::size_t n = 0; n < data.size(); ++n) {
      error += scores[n];
      start = std::min(start, data.samples[n].start);
      signal += energy_of(data.samples[n].y);
      seconds += static_cast<double>(data.samples[n].y.size()) / rate_of(data);
    }
    const double esr = error / signal;
    const Json sound =
        Json::object({{"start", start}, {"seconds", seconds}, {"delay", data.features["delay"]}});
    return {Json::object({{"esr", esr}, {"sound", sound}}),
            cat("error-to-signal ratio (ESR) ", fixed(esr, 4), ", or ",
                fixed(10 * math::log(esr) / math::log(10), 1), " dB, over ", fixed(seconds, 1),
                " s", start >= 0.05 ? cat(" from second ", fixed(start, 1)) : "", '\n')};
  }

  std::string describe(const nn::ModelFile& model) const override {
    const Json& features = model.info["features"];
    const double delay = features["delay"].number(), rate = features["sample_rate"].number();
    if (delay == 0) return cat("at ", rate, " Hz; the recordings were aligned\n");
    return cat("at ", rate, " Hz; the target ", delay > 0 ? "lagged" : "led", " by ",
               counted(static_cast<std::size_t>(std::abs(delay)), "sample"), " (",
               fixed(1000 * std::abs(delay) / rate, 1), " ms), which the model leaves out\n");
  }

  void illustrate(train::Page& page, const nn::ModelFile& model,
                  const train::Dataset& test) const override {
    add_comparison(page, network_of(model), test);
  }
};

}  // namespace

const Recipe& recipe() {
  static const EffectRecipe instance;
  return instance;
}

void adopt_capture(nn::ModelFile& model) {
  const Json* rate = model.info.find("sample_rate");
  if (rate == nullptr || model.info.find("recipe") != nullptr || model.parts().size() != 1) return;
  const auto* network = dynamic_cast<const nn::Model*>(model.parts()[0].predictor.get());
  const nn::Shape mono = {nn::any_length, 1};
  if (network == nullptr || network->input_shape() != mono || network->output_shape() != mono)
    return;
  model.info.set("features", Json::object({{"sample_rate", *rate}, {"delay", 0}}));
  model.info.set("recipe", recipe().name());
}

}  // namespace neuma::effect
