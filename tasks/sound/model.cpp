#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/tasks/sound/model.h>

namespace neuma::sound {
namespace {

constexpr std::string_view feature_kind = "log-mel";
constexpr std::size_t front_layers = 2;

/// Ends `graph` with the layers of `from` after the first `skipped`, and with their weights.
nn::Model continued(nn::Graph graph, const nn::Model& from, std::size_t skipped) {
  const std::size_t joint = graph.value_count() - 1;
  const auto moved = [&](nn::Graph::Value value) {
    if (value < skipped) fail("a layer of the network reads past its front end");
    return value - skipped + joint;
  };
  const std::vector<nn::Graph::Node>& nodes = from.graph().nodes();
  for (std::size_t n = skipped; n < nodes.size(); ++n) {
    std::vector<nn::Graph::Value> inputs = nodes[n].inputs;
    for (nn::Graph::Value& value : inputs) value = moved(value);
    nodes[n].owner == n ? graph.add(nodes[n].layer, inputs)
                        : graph.share(moved(nodes[n].owner + 1), inputs);
  }
  nn::Arrays weights;
  for (std::size_t p = 0; p < graph.parameters().size(); ++p) {
    weights.add(graph.parameters()[p].name,
                from.graph().parameters()[p].fetch(from.weights().data() + from.graph().offset(p)));
  }
  nn::Model model(from.graph().is_int8() ? graph.with_int8() : graph, weights);
  model.info = from.info;
  return model;
}

}  // namespace

bool is_model_of_sounds(const nn::ModelFile& model) {
  const Json* features = model.info.find("features");
  const Json* kind = features != nullptr ? features->find("kind") : nullptr;
  return kind != nullptr && *kind == Json(feature_kind);
}

FrontEnd::FrontEnd(const Json& features)
    : mel({features["bands"].count(), features["rate"].count(), features["frame"].count(),
           features["hop"].count()}),
      level(static_cast<float>(features["decibels"].count(150))),
      frames(features["frames"].count(1024)),
      background(features["background"].number()) {
  if (frames == 0 || frames % 8 != 0) fail("`frames` must be a multiple of 8, not ", frames);
  mel.tables();  // Now, so that copies and threads share them.
}

Json FrontEnd::features() const {
  return Json::object({{"recipe", "sound"},
                       {"kind", feature_kind},
                       {"rate", mel.settings.rate},
                       {"bands", mel.settings.bands},
                       {"frame", mel.settings.frame},
                       {"hop", mel.settings.hop},
                       {"frames", frames},
                       {"decibels", level.settings.decibels},
                       {"background", background}});
}

Tables FrontEnd::tables() const {
  return {{1, 1}, mel.tables(),  mel.settings.hop,
          frames, level.range(), static_cast<float>(math::pow(10, background / 10))};
}

nn::Model with_front_end(const FrontEnd& front_end, const nn::Model& network) {
  const MelBands::Settings& mel = front_end.mel.settings;
  const std::size_t samples = mel.frame + (front_end.frames - 1) * mel.hop;
  return continued(nn::Graph({samples, 1}, {front_end.mel, front_end.level}), network, 0);
}

nn::Model without_front_end(const nn::Model& model) {
  const nn::Graph& graph = model.graph();
  if (graph.input_count() != 1 || graph.nodes().size() <= front_layers ||
      !graph.nodes()[0].layer.is<MelBands>() || !graph.nodes()[1].layer.is<LogLevel>())
    fail("expected a network that starts with the layers melbands and loglevel");
  return continued(nn::Graph(graph.shape(front_layers), {}), model, front_layers);
}

Windows::Windows(FrontEnd front_end, int rate)
    : front_end_(std::move(front_end)),
      rate_(rate),
      resampler_(rate, static_cast<int>(front_end_.mel.settings.rate), audio::highest_rate),
      tables_(front_end_.tables()) {
  tables_.resampler = resampler_.tables();
  memory_.resize(memory_size(tables_));
  state_ = start(tables_, memory_);
}

double Windows::seconds_before(const Window& window) const {
  return static_cast<double>(state_.skipped) / rate_ +
         static_cast<double>(window.number * tables_.stride() * tables_.hop) /
             static_cast<double>(front_end_.mel.settings.rate);
}

}  // namespace neuma::sound
