#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/midi/file.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/parts.h>
#include <neuma/tasks/pianist/feeds.h>
#include <neuma/tasks/pianist/player.h>
#include <neuma/tasks/pianist/recipe.h>
#include <neuma/tasks/precision.h>
#include <neuma/train/fit.h>

namespace neuma::pianist {
namespace {

constexpr std::string_view kind_names[] = {"on", "off", "wait", "velocity"};

class PianistRecipe final : public Recipe {
 public:
  std::string_view name() const override { return "pianist"; }
  std::string_view summary() const override { return "predicts how a piano performance goes on"; }
  std::vector<Setting> settings() const override {
    return {Setting::choice("encoding", "events|roll", "388 events, or frames of the piano roll"),
            Setting::real("frame-rate", 10, "the roll's frames a second", 1, 100),
            Setting::choice("cell", "gru|lstm|attention", "the kind of layer"),
            Setting::count("layers", 2, "how many of them", 1, 16),
            Setting::count("attention", 0, "layers of self-attention after those", 0, 16),
            Setting::count("units", 192, "the width of each layer", 4, 2048),
            Setting::count("window", 64, "the steps that attention sees", 1, 2048),
            Setting::count("epochs", 4, "passes through the data"),
            Setting::count("steps", 0, "batches in an epoch; 0 covers the data once", 0),
            Setting::count("batch", 16, "stretches in a batch", 1, 256),
            Setting::count("crop", 128, "steps in a stretch", 2, 4096),
            Setting::count("transpose", 3, "the most semitones to move a stretch by", 0, 12),
            Setting::real("rate", 0.002, "the highest learning rate", 1e-6, 1),
            Setting::real("decay", 0.05, "the weight decay", 0, 1),
            precision_setting};
  }

  std::span<const std::string_view> endings() const override { return midi::file_endings; }
  Json features(const Settings& settings) const override {
    return Json::object(
        {{"encoding", settings.value("encoding")}, {"frame-rate", settings.value("frame-rate")}});
  }
  nn::Shape shape(const Json& /*features*/) const override { return {nn::any_length, 1}; }
  std::vector<train::Clip> read(const std::string& path, const Json& /*features*/,
                                bool /*augment*/) const override {
    return {{event_numbers(path)}};
  }

  train::Dataset load(const DataRequest& request, const Run& run) const override {
    return load_parts(*this, request, run);
  }

  nn::ModelFile learn(const train::Dataset& data, const Run& run) const override {
    const Settings& settings = run.settings;
    const Encoding encoding = encoding_named(settings.text("encoding"));
    const std::string cell = settings.text("cell");
    nn::Model model(network({encoding, cell, settings.count("layers"), settings.count("units"),
                             settings.count("attention"), settings.count("window")}),
                    run.seed());
    const train::Split parts = split_off_validation(data);
    const double frame_rate = settings.real("frame-rate");
    const auto training =
        make_feed(parts.training, {encoding, frame_rate, settings.count("batch"),
                                   settings.count("crop"), settings.count("steps"),
                                   static_cast<int>(settings.count("transpose")), run.seed()});
    // The same 192 stretches of the validation part draw the curve. The last weights are kept.
    const auto validation = make_feed(
        parts.test, {.encoding = encoding, .frame_rate = frame_rate, .crop = 512, .batches = 12});
    const std::size_t epochs = settings.count("epochs");
    nn::AdamW optimizer(settings.real("rate"), settings.real("decay"));
    optimizer.beta2 = 0.99;
    train::fit(model, *training, parts.test.size() > 0 ? validation.get() : nullptr,
               {.loss = encoding == Encoding::roll ? nn::AnyLoss(nn::BinaryCrossEntropy())
                                                   : nn::CrossEntropy(),
                .optimizer = optimizer,
                .epochs = epochs,
                .seed = run.seed(),
                .clip = 1,
                .schedule = {.kind = train::Schedule::Kind::linear,
                             .warm_up = std::min<std::size_t>(epochs * training->batches / 10, 300),
                             .hold = 0.6},
                .monitor = run.monitor,
                .precision = precision_of(settings)});
    return model;
  }

  /// For each piece, the nats and the count of each kind of event.
  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& /*run*/) const override {
    const Pianist pianist(model);
    nn::Tensor scores({data.size(), 2 * std::size(kind_names)});
    parallel_job(data.size(), [&](std::size_t n) {
      float* cell = scores.row(n).data();
      for (const Surprise& kind : surprise_of(pianist, events_of(data.samples[n]))) {
        *cell++ = static_cast<float>(kind.nats);
        *cell++ = static_cast<float>(kind.count);
      }
    });
    return scores;
  }

  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& /*run*/) const override {
    Surprise all;
    Json kinds = Json::object();
    std::string table = "\nevent         count     nll\n";
    for (std::size_t k = 0; k < std::size(kind_names); ++k) {
      Surprise kind;
      for (std::size_t n = 0; n < data.size(); ++n)
        kind = {kind.nats + scores(n, 2 * k), kind.count + scores(n, 2 * k + 1)};
      if (kind.count == 0) continue;
      all = {all.nats + kind.nats, all.count + kind.count};
      kinds.set(kind_names[k], Json::object({{"count", kind.count}, {"nll", kind.mean()}}));
      table += cat(pad_right(kind_names[k], 9), pad_left(fixed(kind.count, 0), 10),
                   pad_left(fixed(kind.mean(), 3), 8), '\n');
    }
    if (all.count == 0) fail("the pieces are too short to score: each has a single frame");
    const bool roll = encoding_named(data.features["encoding"].string()) == Encoding::roll;
    const auto count = static_cast<std::size_t>(all.count);
    Json figures = Json::object(
        {{"nll", all.mean()}, {roll ? "frames" : "events", count}, {"pieces", data.size()}});
    if (!roll) figures.set("kinds", kinds);
    return {figures, cat("nll ", fixed(all.mean(), 4), " nats, the mean over ",
                         counted(count, roll ? "frame" : "event"), " of ",
                         counted(data.size(), "piece"), '\n', roll ? "" : table)};
  }

  LazyVector<Prediction> predict(const nn::ModelFile& /*model*/, const Input& /*input*/,
                                 const Run& /*run*/) const override {
    fail("a pianist model gives no labels; use it with neuma continue");
  }
};

}  // namespace

std::vector<float> event_numbers(const Input& input) {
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
