#include <neuma/nn/layers.h>
#include <neuma/tasks/chorale/context.h>
#include <neuma/tasks/chorale/corpus.h>
#include <neuma/tasks/chorale/deepbach.h>
#include <neuma/tasks/chorale/feed.h>
#include <neuma/tasks/chorale/recipes.h>
#include <neuma/tasks/chorale/variations.h>
#include <neuma/tasks/precision.h>
#include <neuma/train/fit.h>

namespace neuma::chorale {
namespace {

/// The validation part only draws the curve of the loss: the last epoch's weights are kept.
void fit_places(nn::Model& model, const Corpus& corpus, const Design& design,
                const PlaceFeed::Options& feeding, train::FitOptions options, const Run& run) {
  PlaceFeed training(corpus.training, design, feeding);
  PlaceFeed validation(corpus.validation, design,
                       {feeding.batch, run.settings.count("validation-samples"), feeding.voice});
  options.epochs = run.settings.count("epochs");
  options.seed = feeding.seed;
  options.monitor = run.monitor;
  options.precision = precision_of(run.settings);
  train::fit(model, training, corpus.validation.empty() ? nullptr : &validation, options);
}

class Best final : public CorpusRecipe {
 public:
  std::string_view name() const override { return "chorale"; }
  std::string_view summary() const override {
    return "four-part harmony from MIDI: one residual network on intervals, trained to fill gaps";
  }
  std::vector<Setting> settings() const override {
    return {
        Setting::count("epochs", 30, "rounds of training"),
        Setting::count("samples", 256'000, "places to train on in an epoch"),
        Setting::count("validation-samples", 20'480, "places to validate on after each"),
        Setting::count("batch", 512, "places in a step", 1, 1 << 16),
        Setting::count("width", 192, "the size of the embedding", 1, 4096),
        Setting::count("blocks", 2, "residual blocks", 0, 64),
        Setting::real("dropout", 0.1, "in each block", 0, 0.9),
        Setting::real("forget", 0.3, "the share of the context that training leaves out", 0, 0.9),
        Setting::real("gaps", 0.5, "the share of samples with a gap after the place", 0, 1),
        Setting::real("rate", 0.005, "the highest learning rate"),
        Setting::real("decay", 0.2, "weight decay"),
        precision_setting};
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const Settings& settings = run.settings;
    Corpus corpus(training);
    constexpr std::size_t variations = 2;  // Of each piece: about a quarter of the samples.
    Random random(run.seed(), 1);
    const std::size_t pieces = corpus.training.size();
    for (std::size_t n = 0; n < variations * pieces; ++n) {
      if (std::optional<Grid> more =
              variation_of(corpus.training[n % pieces], corpus.ranges, random))
        corpus.training.push_back(std::move(*more));
    }
    const ContextDesign design;
    nn::Model model(graph_for(design, settings), run.seed());
    fit_places(model, corpus, design,
               {.batch = settings.count("batch"),
                .samples = settings.count("samples"),
                .seed = run.seed(),
                .ranges = &corpus.ranges,
                .gaps = settings.real("gaps"),
                .forget = settings.real("forget"),
                .favour_eighths = true},
               {.optimizer = nn::AdamW(settings.real("rate"), settings.real("decay")),
                .schedule = {.kind = train::Schedule::Kind::linear, .warm_up = 100}},
               run);
    nn::ModelFile file(model);
    file.info.set("ranges", to_json(corpus.ranges));
    return file;
  }

 private:
  static nn::Graph graph_for(const ContextDesign& design, const Settings& settings) {
    const std::size_t width = settings.count("width");
    nn::Graph graph;
    nn::Graph::Value x =
        graph.add(nn::Embedding(design.symbols(), width), {graph.input(design.inputs()[0])});
    for (std::size_t block = 0; block < settings.count("blocks"); ++block) {
      const nn::Graph::Value branch =
          graph.chain({nn::LayerNorm(), nn::Dense(2 * width), nn::Relu(),
                       nn::Dropout(settings.real("dropout")), nn::Dense(width)},
                      x);
      x = graph.add(nn::Add(), {x, branch});
    }
    graph.chain({nn::LayerNorm(), nn::Dense(symbol_count)}, x);
    return graph;
  }
};

class DeepBach final : public CorpusRecipe {
 public:
  std::string_view name() const override { return "deepbach"; }
  std::string_view summary() const override {
    return "four-part harmony from MIDI, as published: LSTMs over the past and future of each "
           "voice";
  }
  std::vector<Setting> settings() const override {
    return {Setting::choice("variant", "deepbach|skip|mlp|maxent", "the network"),
            Setting::count("timesteps", 16, "sixteenths seen on each side", 1, Excerpt::reach),
            Setting::text("lstm", "N,N", "the units of each LSTM in a stack", "200,200"),
            Setting::count("dense", 0, "the units of other layers; by default 200, and for mlp 500",
                           0, 4096),
            Setting::count("epochs", 15, "rounds of training, for each voice"),
            Setting::count("samples", 89'600, "places to train on in an epoch"),
            Setting::count("validation-samples", 1280, "places to validate on after each"),
            Setting::count("batch", 128, "places in a step", 1, 4096),
            Setting::real("rate", 0.001, "Adam's learning rate"),
            Setting::flag("anneal", "lower the rate along a line to zero, which suits short runs"),
            precision_setting};
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const Settings& settings = run.settings;
    const WindowNetwork network = network_for(settings);
    const Corpus corpus(training);
    const WindowDesign design(corpus.ranges, static_cast<int>(settings.count("timesteps")));
    using Decay = train::Schedule::Kind;
    const Decay decay = settings.flag("anneal") ? Decay::linear : Decay::constant;
    nn::ModelFile file;
    for (int voice = 0; voice < voice_count; ++voice) {
      const std::uint64_t seed = voice_count * run.seed() + voice;
      nn::Model model(window_graph(design, voice, network), seed);
      fit_places(model, corpus, design,
                 {settings.count("batch"), settings.count("samples"), voice, seed, &corpus.ranges},
                 {.optimizer = nn::Adam(settings.real("rate")), .schedule = {decay}}, run);
      file.add(std::string(voice_names[voice]), std::move(model));
    }
    file.info.set("ranges", to_json(corpus.ranges));
    file.info.set("window", settings.count("timesteps"));
    return file;
  }

 private:
  static WindowNetwork network_for(const Settings& settings) {
    using Variant = WindowNetwork::Variant;
    const std::string variant = settings.text("variant");
    WindowNetwork network{variant == "skip"     ? Variant::skip
                          : variant == "mlp"    ? Variant::mlp
                          : variant == "maxent" ? Variant::maxent
                                                : Variant::deepbach,
                          {},
                          settings.count("dense")};
    if (network.dense == 0) network.dense = network.variant == Variant::mlp ? 500 : 200;
    for (const std::string& word : settings.list("lstm")) {
      const std::size_t units = Setting::count("lstm", 0, "", 1, 4096).parse(word).count();
      if (network.variant == Variant::skip && units != network.dense)
        fail("skip adds its layers' outputs, so `lstm=", units, "` must equal `dense` ",
             network.dense);
      network.lstm.push_back(units);
    }
    if (network.lstm.empty()) fail("`lstm` needs the units of at least one layer");
    return network;
  }
};

}  // namespace

const Recipe& best_recipe() {
  static const Best recipe;
  return recipe;
}

const Recipe& deepbach_recipe() {
  static const DeepBach recipe;
  return recipe;
}

}  // namespace neuma::chorale
