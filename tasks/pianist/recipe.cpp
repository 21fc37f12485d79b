#include <neuma/base/error.h>
#include <neuma/tasks/pianist/next_step.h>
#include <neuma/tasks/pianist/recipe.h>

namespace neuma::pianist {
namespace {

constexpr std::string_view kind_names[] = {"on", "off", "wait", "velocity"};

class PianistRecipe final : public NextStepRecipe {
 public:
  std::string_view name() const override { return "pianist"; }
  std::string_view summary() const override { return "predicts how a piano performance goes on"; }
  std::vector<Setting> settings() const override {
    return with_network_settings(
        {Setting::choice("encoding", "events|roll", "388 events, or frames of the piano roll"),
         Setting::real("frame-rate", 10, "the roll's frames a second", 1, 100),
         Setting::count("transpose", 3, "the most semitones to move a stretch by", 0, 12)});
  }

  Json features(const Settings& settings) const override {
    return Json::object(
        {{"encoding", settings.value("encoding")}, {"frame-rate", settings.value("frame-rate")}});
  }
  std::vector<train::Clip> read(const std::string& path, const Json& /*features*/,
                                bool /*augment*/) const override {
    return {{event_numbers(path)}};
  }

  nn::ModelFile learn(const train::Dataset& data, const Run& run) const override {
    const Settings& settings = run.settings;
    return fit(data, run, vocabulary(), make_feed,
               {.encoding = encoding_named(settings.text("encoding")),
                .frame_rate = settings.real("frame-rate"),
                .transposition = static_cast<int>(settings.count("transpose"))});
  }

  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& /*run*/) const override {
    const Pianist pianist(model);
    return surprises(
        data, [&](const train::Sample& piece) { return surprise_of(pianist, events_of(piece)); });
  }

  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& /*run*/) const override {
    const bool roll = encoding_named(data.features["encoding"].string()) == Encoding::roll;
    return mean_surprise(data, scores, roll ? std::span<const std::string_view>() : kind_names);
  }
};

}  // namespace

std::vector<float> event_numbers(const Content& input) {
  const midi::Score score = notes_of(input);
  const std::vector<Event> events = at_place(input.name, [&] { return to_events(score); });
  if (events.empty()) fail(input.name, ": it has no pitched notes");
  return numbers_of(events);
}

const Recipe& recipe() {
  static const PianistRecipe instance;
  return instance;
}

}  // namespace neuma::pianist
